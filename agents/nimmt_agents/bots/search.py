"""`search`: flat Monte Carlo on playouts."""

from typing import Any

import numpy as np

from nimmt_env import Rules, Tables, View, playouts
from nimmt_env.plumbing import Array


class Search:
    """Makes the move, row choices included, that costs the least over `samples` sampled deals."""

    stateless = True

    def __init__(
        self, samples: int = 1024, policy: str = "random", backend: str = "auto", threads: int = 1
    ) -> None:
        self.samples = samples
        self._how: dict[str, Any] = {"policy": policy, "backend": backend, "threads": threads}
        self.values(Tables.deal(1, 0, backend="numpy").view(0)[:0])  # refuses bad options

    def check(self, rules: Rules) -> None:
        """One playout refuses what it cannot do, and compiles before any clock runs."""
        view = Tables.deal(1, 0, rules=rules, backend="numpy").view(0)
        playouts(view[view.deciding], np.random.default_rng(0), 1, **self._how)

    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions, open_choice = view.legal.argmax(axis=1), view.legal.sum(axis=1) > 1
        if open_choice.any():
            team = view.rules.cooperative
            costs = playouts(view[open_choice], rng, self.samples, relative=team, **self._how)
            actions[open_choice] = costs.argmin(axis=1)
        return actions

    def values(self, view: View) -> Array:
        """(N, actions): the margin to expect from now to the round's end; infinity if illegal."""
        return playouts(view, np.random.default_rng(0), self.samples, relative=True, **self._how)
