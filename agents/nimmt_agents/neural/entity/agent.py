"""The entity network as an agent, in numpy."""

from typing import Any

import numpy as np

from nimmt_agents.neural.entity.network import (
    BULLHEADS,
    ENTITIES,
    Judgement,
    blocks,
    judge,
    shapes,
)
from nimmt_agents.neural.scoring import parts
from nimmt_agents.neural.stored import Stored, relu
from nimmt_env import View
from nimmt_env.plumbing import Array


class EntityAgent(Stored):
    stateless = True
    version, encoder = 2, ENTITIES

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.width = weights["card"].shape[1]
        if {name: array.shape for name, array in weights.items()} != shapes(self.width):
            raise ValueError("its weights are not those of an entity network")
        if header["margins"]:  # they were trained
            self.values = self._values

    def _values(self, view: View) -> Array:
        """(N, actions): the margin that it expects from here to the round's end; inf if illegal."""
        margins = np.full(view.legal.shape, np.inf)
        for entries, part in parts(view, np.arange(len(view))):
            margins[entries] = BULLHEADS * self._judge(part).margins
        return np.where(view.legal, margins, np.inf)

    def _outputs(self, view: View, moving: bool) -> Array:
        return self._judge(view).logits

    def _judge(self, view: View) -> Judgement:
        groups = blocks(self.encoder.groups(view))
        judged = (judge(np, self.weights, some, view.rules, relu) for some in groups)
        return Judgement(*map(np.concatenate, zip(*judged, strict=True)))
