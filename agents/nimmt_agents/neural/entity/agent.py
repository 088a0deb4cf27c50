"""The entity network as an agent, in numpy."""

from typing import Any

import numpy as np

from nimmt_agents.neural.entity.network import (
    BULLHEADS,
    ENTITIES,
    Judgement,
    Members,
    judge,
    shapes,
)
from nimmt_agents.neural.stored import Stored, relu
from nimmt_env import View
from nimmt_env.plumbing import Array

_ENCODED_AT_ONCE, _JUDGED_AT_ONCE = 4096, 256  # entries, to bound the memory and stay in the cache


class _Trimmed(Members):
    """Without the places that are empty in every entry."""

    def __init__(self, group: Array) -> None:
        self._places, self._kept = group.shape[1], np.flatnonzero(group[..., 0].any(axis=0))
        super().__init__(np, group[:, self._kept].astype(np.float32))

    def by_entry(self, values: Array) -> Array:
        whole = np.zeros((self._shape[0], self._places, values.shape[1]), np.float32)
        whole[:, self._kept] = super().by_entry(values)
        return whole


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
        for start in range(0, len(view), _ENCODED_AT_ONCE):
            run = slice(start, start + _ENCODED_AT_ONCE)
            margins[run] = BULLHEADS * self._judge(view[run]).margins
        return np.where(view.legal, margins, np.inf)

    def _outputs(self, view: View, moving: bool) -> Array:
        return self._judge(view).logits

    def _judge(self, view: View) -> Judgement:
        groups, parts = self.encoder.groups(view), []
        for start in range(0, len(view), _JUDGED_AT_ONCE):
            some = {
                g: _Trimmed(each[start : start + _JUDGED_AT_ONCE]) for g, each in groups.items()
            }
            parts.append(judge(np, self.weights, some, view.rules, relu))
        return Judgement(*map(np.concatenate, zip(*parts, strict=True)))
