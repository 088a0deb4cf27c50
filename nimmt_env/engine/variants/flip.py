"""Flippin' Digits: once a round, a player's card counts with its digits swapped until placed."""

from dataclasses import replace

from nimmt_env.engine.branchless import assign, count, only
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.state import Field, Phase, State
from nimmt_env.engine.variant import Fact, Hints
from nimmt_env.plumbing import Array

_TWIST = (
    "Once a round you may flip a card, so that it is placed with its digits swapped: f24 counts "
    "as 42. Once placed, it has its printed value again."
)


class FlipState(State):
    flipped = Field("players")  # the turn of the flip from 1, or 0


def flip(cards: Array) -> Array:
    """Each card's value with its digits swapped, or 0 if it cannot be flipped."""
    tens = cards // 10
    units = cards - 10 * tens
    return only((cards < 100) & (tens != units), 10 * units + tens)


def _flipped_now(state: FlipState) -> Array:
    return state.flipped == state.turn + 1


class Flip(Classic[FlipState]):
    setup, fields = Setup(standard_board=True, twist=_TWIST, moves={"flip": None}), FlipState
    ascending, plain_rows = False, True
    pieces = ("queue", "flips")
    condition = "a player flips once a round, and never a double or a card from 100"

    def options(self, state: FlipState, seats: int) -> Array:
        options = super().options(state, seats) | state.zeros(seats, 1, flag=True)
        may_flip = (state.flipped[:seats, None] == 0) & (state.phase == Phase.PLAY)
        options[:, self.moves["flip"]] = may_flip & (flip(state.hands[:seats]) > 0)
        return options

    def values(self, state: FlipState) -> Array:
        now = _flipped_now(state)
        return only(now, flip(state.revealed)) | only(~now, super().values(state))

    def reveal(self, state: FlipState, slots: Array, playing: Array) -> None:
        flips = self.moves["flip"]
        flipping = playing & (slots >= flips.start) & (slots < flips.stop)
        assign(state.flipped, flipping, state.turn + 1)
        super().reveal(state, slots - only(flipping, flips.start), playing)

    def placing_order(self, state: FlipState) -> Array:
        """A flipped card goes before its equal."""
        order, values = super().placing_order(state), self.values(state)
        now, equals = _flipped_now(state), values[:, None] == values
        yields = equals & ~now[:, None] & now & (order[:, None] < order)
        return order + count(yields) - count(yields.transpose(1, 0, 2))

    def suppose(self, state: FlipState, card: Array, value: Array) -> None:
        super().suppose(state, card, value)
        state.flipped[0] = only(card != value, state.turn + 1)

    def flipped_hand(self, state: FlipState) -> Array:
        return only(state.flipped[0] == 0, flip(state.hands[0]))

    def offered(self, state: FlipState) -> dict[str, Array]:
        return super().offered(state) | {"flip": self.flipped_hand(state)}

    def facts(self, state: FlipState) -> dict[str, Fact]:
        turn, now = state.flipped, _flipped_now(state)
        return super().facts(state) | {
            "flip_turn": Fact(turn, 10, "by seat, the turn of its flip from 1, or 0", by="seat"),
            "flipped": Fact(now, 1, "by seat, its revealed card is flipped", by="seat"),
        }

    def hints(self, state: FlipState) -> Hints:
        turn = state.turn_on_show()
        values = flip(state.played[turn, :, 0])
        notes = {
            seat: f"flipped to {values[seat]}" if when == turn + 1 else "flip used"
            for seat, when in enumerate(state.flipped[:, 0].tolist())
            if when
        }
        return replace(super().hints(state), notes=notes)
