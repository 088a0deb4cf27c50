"""The Jumping Cow fills a slot, jumps when its row changes, and tramples a row of five."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nimmt_env.engine import board
from nimmt_env.engine.branchless import anywhere, lowest, only, some, total
from nimmt_env.engine.cards import BULLHEADS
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
    marker_moved = "cow jumped"

    def open_round(self, state: MarkedState) -> None:
        super().open_round(state)
        state.marker[...] = lowest(state.ends, state.lengths < self.rules.row_size)

    def room(self, state: MarkedState) -> Array:
        return super().room(state) - state.marker

    def _jump(self, state: MarkedState, row: Array, ends: Array) -> tuple[Array, Array]:
        """Where the cow stops after a card went to `row`, and the rows trampled on the way."""
        cow, trampled = state.marker, np.zeros_like(row)
        landed = cow & row
        while anywhere(landed):
            moving = some(landed)[..., None, :]
            cow = hop(cow, moving, ends)
            landed = cow & moving & (state.lengths == self.rules.row_size) & ~trampled
            trampled |= landed
        return cow, trampled

    def after_placing(self, state: MarkedState, row: Array, taken: Array, owner: Array) -> None:
        cow, trampled = self._jump(state, row, state.ends)
        self.move_marker(state, cow)
        if anywhere(trampled):
            board.take_all_but_last(state, trampled, owner)

    def outlook(self, state: MarkedState, values: Array) -> tuple[Array, Array, Array]:
        row, too_low, cost = super().outlook(state, values)
        _, trampled = self._jump(state, row, only(row, values[:, None]) | only(~row, state.ends))
        return row, too_low, cost + total(trampled, state.heads - BULLHEADS.take(state.ends))

    def facts(self, state: MarkedState) -> dict[str, Fact]:
        return {"marker": Fact(state.marker, 1, "the cow's row", by="row")}

    def lay(self, state: MarkedState, given: Mapping[str, Any]) -> None:
        super().lay(state, given)
        if not (state.marker & (state.lengths < self.rules.row_size)).any():
            raise ValueError("The cow fills a slot: give it a row with at most four cards.")

    def hints(self, state: MarkedState) -> Hints:
        return Hints(cow=int(state.marker.argmax()))
