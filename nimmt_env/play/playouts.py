"""Playouts for search: what each legal move is expected to cost over the rest of the round."""

import numpy as np

from nimmt_env.backends import use_numba
from nimmt_env.backends.selftest import SMALL
from nimmt_env.engine.chance import random_keys
from nimmt_env.play import rollouts
from nimmt_env.play.tables import Tables, View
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
    if use_numba(view.rules, backend, threads, _self_test) and len(view):
        totals = _compiled(view, keys, samples, greedy, threads)
    else:
        totals = rollouts.totals(view, keys, samples, greedy)
    by_seat = totals.transpose(2, 0, 1) / samples
    return np.where(view.legal, (view._game.margins(by_seat) if relative else by_seat)[0], np.inf)


def _compiled(view: View, keys: Array, samples: int, greedy: bool, threads: int = 1) -> Array:
    from nimmt_env.backends.playouts import totals

    return totals(view._state, keys, samples, greedy, threads)


def _self_test() -> bool:
    view = Tables.deal(2, 0, rules=SMALL, backend="numpy").view(0)
    given = view, np.arange(2, dtype=np.uint64), 4, True
    return np.array_equal(_compiled(*given), rollouts.totals(*given))
