"""Playouts for search: what each legal move is expected to cost over the rest of the round."""

import numpy as np

from nimmt_env.backends import use_numba
from nimmt_env.engine.chance import random_keys
from nimmt_env.play import rollouts
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array, one_of, whole

POLICIES = ("random", "greedy")
MAX_SAMPLES = 1_000_000


def playouts(
    view: View,
    rng: np.random.Generator,
    samples: int = 1024,
    *,
    policy: str = "random",
    relative: bool = False,
    backend: str = "auto",
    threads: int = 1,
) -> Array:
    """The mean bullheads to the end of the round after each slot action: (N, actions).

    Illegal actions get infinity. The hidden cards are dealt `samples` times, and every move is
    tried on the same deals. After it all seats follow `policy` and take the cheapest row. With
    `relative`, the figure is the own bullheads minus the others' mean. The result depends on
    neither `backend` nor `threads`.
    """
    if not isinstance(view, View) or not isinstance(rng, np.random.Generator):
        raise TypeError("playouts takes a View, from an env's view(), and a numpy Generator.")
    samples = whole("samples", samples, 1, MAX_SAMPLES)
    greedy = one_of("playout policy", policy, POLICIES) == "greedy"
    keys = random_keys(rng, len(view))
    if use_numba(view.rules, backend, threads) and len(view):
        from nimmt_env.backends import playouts as compiled

        totals = compiled.totals(view._state, keys, samples, greedy, threads)
    else:
        totals = rollouts.totals(view, keys, samples, greedy)
    by_seat = totals.transpose(2, 0, 1) / samples
    return np.where(view.legal, (view._game.margins(by_seat) if relative else by_seat)[0], np.inf)
