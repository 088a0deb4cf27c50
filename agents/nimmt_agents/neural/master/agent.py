"""The master's network as an agent, in numpy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from nimmt_agents.neural.entity.network import BULLHEADS, blocks
from nimmt_agents.neural.master.belief import holdings
from nimmt_agents.neural.master.clues import DECK
from nimmt_agents.neural.master.dossiers import Dossiers
from nimmt_agents.neural.master.features import groups
from nimmt_agents.neural.master.network import Mind, Verdict, shapes
from nimmt_agents.neural.scoring import parts
from nimmt_agents.neural.shared.reading import fits
from nimmt_agents.neural.stored import Stored, relu
from nimmt_env import Driver, Phase, Rules, View
from nimmt_env.plumbing import Array


class Master(Stored):
    """It draws from the softmax of its logits over its temperature. At 0 it plays the top move."""

    version = 3

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.width, self._temperature = weights["card"].shape[1], header["temperature"]
        if not isinstance(self._temperature, int | float) or not 0 <= self._temperature <= 100:
            raise ValueError(f"temperature must be from 0 to 100, but got {self._temperature!r}.")
        self.sample = self._temperature > 0
        if {name: array.shape for name, array in weights.items()} != shapes(self.width):
            raise ValueError("its weights are not those of a master's network")
        self._dossiers = Dossiers()

    @property
    def temperature(self) -> float:
        """A network that was saved at 0 draws at 1 if it is told to sample."""
        return (self._temperature or 1) if self.sample else 0

    @staticmethod
    def check_rules(rules: Rules) -> None:
        if not fits(rules):
            raise ValueError(
                "The master's network plays only the classic game on the standard board. For "
                "these rules use heuristic, search, or train policy='entity'."
            )

    def check(self, rules: Rules) -> None:
        self.check_rules(rules)
        super().check(rules)

    def observe(self, view: View) -> None:
        self._dossiers.note(view)

    def values(self, view: View) -> Array:
        """(N, actions): the margin that it expects from here to the round's end; inf if illegal."""
        self.check(view.rules)
        margins = np.zeros(view.legal.shape)
        for entries, part in parts(view, np.flatnonzero(view.deciding)):
            logits, by_move, values = self.judge(self.see(part))
            chances = softmax(np.where(part.legal, logits, -np.inf), axis=1)
            usual = (chances * by_move).sum(axis=1, keepdims=True)
            margins[entries] = BULLHEADS * (values[:, 1:] + by_move - usual)
        waiting = ~view.deciding & (view.phase == Phase.ROW)
        for entries, part in parts(view, np.flatnonzero(waiting)):
            margins[entries] = self._once_a_row_is_taken(part)[:, None]
        return np.where(view.legal, margins, np.inf)

    def _once_a_row_is_taken(self, view: View) -> Array:
        """The critic knows only decisions, so the seat that chooses takes the cheapest row."""
        tables = view.sample(rng := np.random.default_rng(0))
        own, before = (np.arange(len(view)), view.seat), tables.margins
        Driver(tables, "greedy", rng).step()
        later = self.judge(self.see(tables.view(view.seat))).values[:, 1]
        goes_on = view.turn < view.rules.hand_size - 1
        return (tables.margins - before)[own] + BULLHEADS * later * goes_on

    def belief(self, view: View) -> Array:
        """(N, players - 1, cards + 1): the chance that each next seat holds each card."""
        chances = np.zeros((len(view), view.rules.players - 1, len(DECK)))
        for entries, part in parts(view, np.arange(len(view))):
            suspicions = np.concatenate([mind.suspicions() for mind in self.minds(self.see(part))])
            chances[entries] = holdings(part, suspicions)
        return chances

    def see(self, view: View) -> dict[str, Array]:
        self.check(view.rules)
        return groups(view, self._dossiers)

    def minds(self, seen: dict[str, Array]) -> Iterator[Mind]:
        return (Mind(np, self.weights, some, relu) for some in blocks(seen))

    def judge(self, seen: dict[str, Array]) -> Verdict:
        verdicts = (mind.verdict() for mind in self.minds(seen))
        return Verdict(*map(np.concatenate, zip(*verdicts, strict=True)))

    def _outputs(self, view: View, moving: bool) -> Array:
        return self.judge(self.see(view)).logits / max(self.temperature or 1, 1e-9)
