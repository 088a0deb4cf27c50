"""The master's network as an agent, in numpy."""

from typing import Any

import numpy as np

from nimmt_agents.networks.agent import parts, softmax
from nimmt_agents.networks.entity import BULLHEADS, EntityAgent
from nimmt_agents.networks.master.belief import card_probs
from nimmt_agents.networks.master.belief_features import DECK, KINDS
from nimmt_agents.networks.master.features import MasterGroups
from nimmt_agents.networks.reading import is_standard
from nimmt_env import Driver, Phase, Rules, View
from nimmt_env.plumbing import Array


class Master(EntityAgent):
    """It draws from the softmax of its logits over its temperature. At 0 it plays the top move."""

    stateless, version = False, 3
    encoder: Any = MasterGroups

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.encoder, self._temperature = MasterGroups(), header["temperature"]
        if not isinstance(self._temperature, int | float) or not 0 <= self._temperature <= 100:
            raise ValueError(f"temperature must be from 0 to 100, but got {self._temperature!r}.")
        self.sample = self._temperature > 0

    @classmethod
    def shapes(cls, width: int) -> dict[str, tuple[int, int]]:
        """No action of the base game names a seat, and only wait names nothing."""
        shapes = super().shapes(width) | {"belief_head": (width // 2, sum(KINDS.values()))}
        del shapes["seat_head"], shapes["table_head"]
        return shapes

    @property
    def temperature(self) -> float:
        """A network that was saved at 0 draws at 1 if it is told to sample."""
        return (self._temperature or 1) if self.sample else 0

    @staticmethod
    def check_rules(rules: Rules) -> None:
        if not is_standard(rules):
            raise ValueError(
                "The master's network plays only the classic game on the standard board, with "
                "the standard bullheads. For these rules use heuristic, search, or train "
                "policy='entity'."
            )

    def check(self, rules: Rules) -> None:
        self.check_rules(rules)
        super().check(rules)

    def observe(self, view: View) -> None:
        self.encoder.observe(view)

    def values(self, view: View) -> Array:
        """(N, actions): the margin that it expects from here to the round's end; inf if illegal."""
        self.check(view.rules)
        margins = np.zeros(view.legal.shape)
        for entries, part in parts(view, np.flatnonzero(view.deciding)):
            logits, _, margin, by_action = self.heads(part)
            usual = (softmax(np.where(part.legal, logits, -np.inf)) * by_action).sum(axis=1)
            margins[entries] = BULLHEADS * (by_action + (margin - usual)[:, None])
        waiting = ~view.deciding & (view.phase == Phase.ROW)
        for entries, part in parts(view, np.flatnonzero(waiting)):
            margins[entries] = self._once_a_row_is_taken(part)[:, None]
        return np.where(view.legal, margins, np.inf)

    def _once_a_row_is_taken(self, view: View) -> Array:
        """The critic knows only decisions, so the seat that chooses takes the cheapest row."""
        tables = view.sample(rng := np.random.default_rng(0))
        own, before = (np.arange(len(view)), view.seat), tables.margins
        Driver(tables, "greedy", rng).step()
        later = self.heads(tables.view(view.seat)).margin
        goes_on = view.turn < view.rules.hand_size - 1
        return (tables.margins - before)[own] + BULLHEADS * later * goes_on

    def belief(self, view: View) -> Array:
        """(N, players - 1, cards + 1): the probability that each next seat holds each card."""
        probs = np.zeros((len(view), view.rules.players - 1, len(DECK)))
        for entries, part in parts(view, np.arange(len(view))):
            logits = [each.head("seat", "belief_head") for each in self.passes(part)]
            probs[entries] = card_probs(part, np.concatenate(logits))
        return probs

    def forward(self, view: View, moving: bool) -> Array:
        return self.heads(view).logits / max(self.temperature or 1, 1e-9)
