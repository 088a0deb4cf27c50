"""The four fan specials: Even/Odd, Mountain Climbing, the Jumping Cow and Flippin' Digits."""

import numpy as np

from nimmt_env.engine import board
from nimmt_env.engine.branchless import (
    Array,
    assign,
    count,
    index_of,
    lowest,
    one_hot,
    only,
    pick,
    some,
    total,
)
from nimmt_env.engine.cards import BULLHEADS
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variant import Fact, Variant


def _hop(marker: Array, moving: Array, ends: Array) -> Array:
    """The marker after it has moved to the other row with the lowest last card."""
    return (marker & ~moving) | (lowest(ends, ~marker) & moving)


class EvenOdd(Variant):
    """The marked row accepts only cards of the same parity as its last."""

    def open_round(self, state: State) -> None:
        super().open_round(state)
        state.marker[...] = lowest(state.ends)

    def accepts(self, state: State, value: Array) -> Array:
        return (state.ends < value) & (only(state.marker, (state.ends ^ value) & 1) == 0)

    def after_placing(self, state: State, row: Array, taken: Array, owner: Array) -> None:
        state.marker[...] = _hop(state.marker, some(taken), state.ends)

    def facts(self, state: State) -> dict[str, Fact]:
        return {
            "marker": Fact(state.marker, 1, "the marked row"),
            "odd": Fact(pick(state.marker, state.ends) & 1, 1, "the marker shows odd"),
        }


class Mountain(Variant):
    """The marked row descends. After each take the marker moves on, bouncing at the ends."""

    def open_round(self, state: State) -> None:
        super().open_round(state)
        state.marker[-1] = True

    def destination(self, state: State, value: Array) -> Array:
        below = only((state.ends < value[..., None, :]) & ~state.marker, state.ends)
        closest, peak = below.max(axis=-2), pick(state.marker, state.ends)
        descends = (value > 0) & (value < peak)
        descends &= (closest == 0) | (peak - value <= value - closest)
        ascends = ~descends & (closest > 0)
        row = (below == closest[..., None, :]) & ascends[..., None, :]
        return row | (state.marker & descends[..., None, :])

    def after_placing(self, state: State, row: Array, taken: Array, owner: Array) -> None:
        step = only(some(taken), only(state.forward, 2) - 1)  # -1 wraps round
        state.marker[...] = one_hot(index_of(state.marker) + step, self.rules.rows)
        state.forward[...] = (state.forward | state.marker[0]) & ~state.marker[-1]

    def facts(self, state: State) -> dict[str, Fact]:
        return {
            "marker": Fact(state.marker, 1, "the descending row"),
            "forward": Fact(state.forward, 1, "the marker moves towards the last row next"),
        }


class JumpingCow(Variant):
    """The cow fills a slot, jumps when its row changes, and tramples a row of five."""

    def open_round(self, state: State) -> None:
        super().open_round(state)
        state.marker[...] = lowest(state.ends, state.lengths < self.rules.row_size)

    def room(self, state: State) -> Array:
        return super().room(state) - state.marker

    def full(self, state: State) -> Array:
        return self.room(state) == 0

    def _jump(self, state: State, row: Array, ends: Array) -> tuple[Array, Array]:
        """Where the cow stops after a card went to `row`, and the rows trampled on the way."""
        cow, trampled = state.marker, np.zeros_like(row)
        landed = cow & row
        while landed.any():
            moving = some(landed)[..., None, :]
            cow = _hop(cow, moving, ends)
            landed = cow & moving & (state.lengths == self.rules.row_size) & ~trampled
            trampled |= landed
        return cow, trampled

    def after_placing(self, state: State, row: Array, taken: Array, owner: Array) -> None:
        state.marker[...], trampled = self._jump(state, row, state.ends)
        if trampled.any():
            board.take_all_but_last(state, trampled, owner)

    def outlook(self, state: State, values: Array) -> tuple[Array, Array, Array]:
        row, too_low, cost = super().outlook(state, values)
        _, trampled = self._jump(state, row, only(row, values[:, None]) | only(~row, state.ends))
        return row, too_low, cost + total(trampled, state.heads - BULLHEADS.take(state.ends))

    def facts(self, state: State) -> dict[str, Fact]:
        return {"marker": Fact(state.marker, 1, "the cow's row")}


def flip(cards: Array) -> Array:
    """Each card's value with its digits swapped, or 0 if it cannot be flipped."""
    tens = cards // 10
    units = cards - 10 * tens
    return only((cards < 100) & (tens != units), 10 * units + tens)


class Flip(Variant):
    """Once a round, a player's card counts with its digits swapped until it is placed."""

    extra_actions = 10  # play the i-th lowest card flipped

    def legal(self, state: State, seats: int) -> Array:
        legal = super().legal(state, seats)
        may_flip = (state.flipped[:seats, None] == 0) & (state.phase == Phase.PLAY)
        legal[:, self.wait + 1 :] = may_flip & (flip(state.hands[:seats]) > 0)
        return legal

    def _flipped_now(self, state: State) -> Array:
        return state.flipped == state.turn + 1

    def values(self, state: State) -> Array:
        now = self._flipped_now(state)
        return only(now, flip(state.revealed)) | only(~now, state.revealed)

    def reveal(self, state: State, slots: Array, playing: Array) -> None:
        flipping = playing & (slots > self.wait)
        assign(state.flipped, flipping, state.turn + 1)
        super().reveal(state, slots - only(flipping, self.wait + 1), playing)
        rank = 2 * self.values(state) + ~flipping  # a flipped card goes before its equal
        assign(state.order, playing, count(rank[:, None] > rank))

    def facts(self, state: State) -> dict[str, Fact]:
        return {
            "flip_turn": Fact(state.flipped, 10, "by seat, the turn of its flip from 1, or 0"),
            "flipped": Fact(self._flipped_now(state), 1, "by seat, its revealed card is flipped"),
        }
