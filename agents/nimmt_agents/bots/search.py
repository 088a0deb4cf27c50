"""`search`: flat Monte Carlo on playouts."""

import numpy as np

from nimmt_env import Rules, View, playouts
from nimmt_env.backends import use_numba
from nimmt_env.engine.branchless import Array
from nimmt_env.play.playouts import MAX_SAMPLES, POLICIES
from nimmt_env.plumbing.checks import one_of, whole


class Search:
    """Makes the move, row choices included, that costs the least over `samples` sampled deals."""

    def __init__(
        self, samples: int = 1024, policy: str = "random", backend: str = "auto", threads: int = 1
    ) -> None:
        self.samples = whole("samples", samples, 1, MAX_SAMPLES)
        self.policy = one_of("playout policy", policy, POLICIES)
        self.backend, self.threads = backend, threads
        self.check(Rules())

    def check(self, rules: Rules) -> None:
        use_numba(rules, self.backend, self.threads)

    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions, open_choice = view.legal.argmax(axis=1), view.legal.sum(axis=1) > 1
        if open_choice.any():
            costs = playouts(
                view[open_choice],
                rng,
                self.samples,
                policy=self.policy,
                relative=view.rules.variant == "buffalo",
                backend=self.backend,
                threads=self.threads,
            )
            actions[open_choice] = costs.argmin(axis=1)
        return actions
