"""The Jumping Cow fills a slot, jumps when its row changes, and tramples a row of five."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nimmt_env.engine import board
from nimmt_env.engine.branchless import lowest, only, some
from nimmt_env.engine.control import anywhere, while_any
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.variant import Fact, Hints
from nimmt_env.engine.variants.marked import Marked, MarkedState, hop
from nimmt_env.plumbing import Array

_TWIST = (
    "A cow fills one slot of its row. When a card is placed there, the cow jumps to the other "
    "row with the lowest last card. If that row is full, you take all but its highest card."
)


class JumpingCow(Marked[MarkedState]):
    setup = Setup(standard_board=True, rows_taken=4, twist=_TWIST)
    marker_moved, one_row_choice = "cow jumped", True

    def open_round(self, state: MarkedState) -> None:
        super().open_round(state)
        state.marker[...] = lowest(state.ends, state.lengths < self.rules.row_size)

    def room(self, state: MarkedState) -> Array:
        return super().room(state) - state.marker

    def after_placing(self, state: MarkedState, row: Array, taken: Array, owner: Array) -> None:
        """The cow jumps on until it lands on a row that is not full."""
        super().after_placing(state, row, taken, owner)
        cow, jumping = state.marker.copy(), some(state.marker & row)
        full, trampled = state.lengths == self.rules.row_size, state.zeros(len(row), flag=True)
        for _ in while_any(jumping.copy, self.rules.rows):
            cow[...] = hop(cow, jumping, state.ends)
            jumping &= some(cow & full & ~trampled)
            trampled |= cow & jumping
        self.move_marker(state, cow)
        if anywhere(trampled):
            last = only(trampled, state.ends)  # which stays
            state.heads -= board.bullheads(state, last)
            self.take(state, trampled, owner)
            board.append(state, trampled, last)

    def facts(self, state: MarkedState) -> dict[str, Fact]:
        return super().facts(state) | {"marker": Fact(state.marker, 1, "the cow's row", by="row")}

    def lay(self, state: MarkedState, given: Mapping[str, Any]) -> None:
        super().lay(state, given)
        if not (state.marker & (state.lengths < self.rules.row_size)).any():
            raise ValueError("The cow fills a slot: give it a row with at most four cards.")

    def hints(self, state: MarkedState) -> Hints:
        return replace(super().hints(state), cow=int(state.marker.argmax()))
