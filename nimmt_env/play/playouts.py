"""Playouts for search: what each legal move is expected to cost over the rest of the round."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from nimmt_env.backends import LANES, is_compiled, run
from nimmt_env.engine.chance import random_keys
from nimmt_env.engine.rules import Rules
from nimmt_env.play import rollouts, sampling
from nimmt_env.play.rollouts import MAX_SAMPLES
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array, one_of, whole

_POLICIES = {name: partial(rollouts.totals, policy=name) for name in ("random", "greedy")}
_AT_ONCE = 2048  # copies of tables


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
    policy, keys = one_of("playout policy", policy, _POLICIES), random_keys(rng, len(view))
    compiled = is_compiled(backend, threads)
    totals = _totals(view, keys, samples, policy, compiled, threads)
    by_seat = totals.transpose(1, 2, 0) / samples
    return np.where(view.legal, (view._game.margins(by_seat) if relative else by_seat)[0], np.inf)


def _totals(
    view: View, keys: Array, samples: int, policy: str, compiled: bool, threads: int
) -> Array:
    """(actions, seats, N). Each entry's samples are shared out among some copies of it."""
    state, pile = view._state, sampling.pile_of(view._free)
    busy = LANES * threads if compiled else _AT_ONCE
    copies = min(samples, LANES * -(-busy // (LANES * max(len(view), 1))))
    sums = np.zeros((view._game.actions, view.rules.seats, len(view)), np.int64)

    for start in range(0, len(view), entries := max(_AT_ONCE // copies, 1)):
        part, size = slice(start, start + entries), min(entries, len(view) - start)
        data, counters, *given = (
            _repeated(each[..., part], copies) for each in (state.data, state.counters, pile, keys)
        )
        numbers = np.empty((3, size, copies), np.int32)
        numbers[0], numbers[1], numbers[2] = np.arange(copies), samples, copies
        tables = type(state)(_taking_cheapest(view.rules), data, counters, compiled)
        found = run(_POLICIES[policy], tables, *given, numbers.reshape(3, -1), threads=threads)
        sums[..., part] = found.reshape(*sums.shape[:2], size, copies).sum(axis=-1)
    return sums


def _repeated(values: Array, times: int) -> Array:
    """As `repeat` on the last axis, which is slower."""
    wide = np.empty((*values.shape, times), values.dtype)
    wide[...] = values[..., None]
    return wide.reshape(*values.shape[:-1], -1)


@cache
def _taking_cheapest(rules: Rules) -> Rules:
    return replace(rules, row_choice="cheapest")
