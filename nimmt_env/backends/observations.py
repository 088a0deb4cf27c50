"""The "features" observation of the base placement rules as a numba kernel.

It reads the state directly, for speed. Tests hold it equal to `features.py`, which sees only a
View and is the definition.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nimmt_env.backends.compiling import inline, kernel
from nimmt_env.backends.engine import record
from nimmt_env.backends.kernel_helpers import bullheads, cheapest, destination, lookup, unseen_below
from nimmt_env.backends.lanes import (
    WIDTH,
    anywhere,
    block,
    scratch,
    shifted,
    where,
)
from nimmt_env.engine.state import Phase
from nimmt_env.plumbing import Array

ROW = Phase.ROW


class CompiledFeatures:
    def __init__(self, engine: Any, spans: Sequence[Any], scales: tuple[Array, Array]) -> None:
        """`spans` and `scales` are the encoder's, for the engine's rules."""
        starts = record({span.name: span.start for span in spans})
        self._engine, self._width = engine, spans[-1].stop
        self._layout = starts, *scales

    def observe(self, seats: int) -> Array:
        """(tables, seats, features) for the first `seats` seats."""
        out = np.empty((self._engine.size, seats, self._width), np.float32)
        self._engine.run(_features, self._engine.state.counters, *self._layout, out)
        return out


@inline
def _hand(s: Any, at: Any, seat: int, known: Any, seen: int, f: Any, to: Any) -> None:
    hand, ends = shifted(s, at.hands + seat * at.hand_size, 0), shifted(s, at.ends, 0)
    heads, lengths, below_ends = shifted(s, at.heads, 0), shifted(s, at.lengths, 0), scratch(8)
    for slot in range(at.hand_size):
        known[seen + slot] = hand[slot] - 1
    for row in range(at.row_count):
        below_ends[row] = unseen_below(known, seen + at.hand_size, ends[row])
    fallback = cheapest(heads, at.row_count)
    for slot in range(at.hand_size):
        card = hand[slot]
        if not anywhere(card):  # at any seat, so its features stay 0
            break
        held, target = card != 0, destination(ends, at.row_count, card)
        too_low = held & (target == 255)
        target = where(too_low, fallback, target)
        room = held & (at.row_size - lookup(lengths, at.row_count, target))
        at_stake = lookup(heads, at.row_count, target)
        below = unseen_below(known, seen + at.hand_size, card)
        f[to.held + slot] = held & 1
        f[to.hand + slot] = card
        f[to.bullheads + slot] = bullheads(card)
        f[to.too_low + slot] = too_low & 1
        f[to.row + slot] = target + 1
        f[to.room + slot] = room
        f[to.at_stake + slot] = at_stake
        f[to.cost + slot] = at_stake & (too_low | (room == 0))
        f[to.gap + slot] = ~too_low & (below - lookup(below_ends, at.row_count, target))
        f[to.below + slot] = below


@kernel
def _features(
    start: int,
    stop: int,
    data: Array,
    plan: Array,
    counters: Array,
    starts: Array,
    tops: Array,
    factors: Array,
    out: Array,
) -> None:
    at, to = plan[0], starts[0]
    f, known, scores = scratch(576), scratch(256), scratch(10)  # enough for the largest board
    for first in range(start, stop, WIDTH):
        s, lanes = block(data, first), min(WIDTH, stop - first)
        seen = 0
        for field, size in (
            (at.opening, at.row_count * at.row_size),
            (at.played, at.hand_size * at.players),
        ):
            for entry in range(field, field + size):
                known[seen] = s[entry] - 1
                seen += anywhere(s[entry])
        for entry in range(len(tops)):
            f[entry] = 0
        for row in range(at.row_count):
            f[to.row_ends + row] = s[at.ends + row]
            f[to.row_lengths + row] = s[at.lengths + row]
            f[to.row_bullheads + row] = s[at.heads + row]
            f[to.cheapest + row] = (cheapest(shifted(s, at.heads, 0), at.row_count) == row) & 1
        f[to.players], f[to.turn] = at.players, s[at.turn]
        for lane in range(lanes):
            f[to.round, lane] = min(counters[at.players + 2, first + lane], 255)
            for seat in range(at.players):
                scores[seat, lane] = min(counters[seat, first + lane], 255)
        for seat in range(out.shape[1]):
            _hand(s, at, seat, known, seen, f, to)
            for offset in range(at.players):
                other = (seat + offset) % at.players
                f[to.revealed + offset] = s[at.revealed + other]
                f[to.scores + offset] = scores[other]
            f[to.choosing] = (s[at.phase] == ROW) & s[at.deciding + seat]
            for entry in range(len(tops)):
                f[entry] = min(f[entry], tops[entry])
            for lane in range(lanes):
                for entry in range(len(tops)):
                    out[first + lane, seat, entry] = np.float32(f[entry, lane]) * factors[entry]
