"""Even/Odd: the marked row accepts only cards of the same parity as its last."""

from dataclasses import replace

from nimmt_env.engine.branchless import lowest, only, pick, some
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.variant import Fact, Hints
from nimmt_env.engine.variants.marked import Marked, MarkedState, hop
from nimmt_env.plumbing import Array

_TWIST = (
    "The marked row accepts only cards of the marker's parity. After any take, the marker moves "
    "to the other row with the lowest last card, and shows that card's parity."
)


class EvenOdd(Marked[MarkedState]):
    setup = Setup(standard_board=True, twist=_TWIST)

    def open_round(self, state: MarkedState) -> None:
        super().open_round(state)
        state.marker[...] = lowest(state.ends)

    def accepts(self, state: MarkedState, value: Array) -> Array:
        return super().accepts(state, value) & (only(state.marker, (state.ends ^ value) & 1) == 0)

    def after_placing(self, state: MarkedState, row: Array, taken: Array, owner: Array) -> None:
        super().after_placing(state, row, taken, owner)
        self.move_marker(state, hop(state.marker, some(taken), state.ends))

    def facts(self, state: MarkedState) -> dict[str, Fact]:
        return super().facts(state) | {
            "marker": Fact(state.marker, 1, "the marked row", by="row"),
            "odd": Fact(pick(state.marker, state.ends) & 1, 1, "the marker shows odd"),
        }

    def hints(self, state: MarkedState) -> Hints:
        row = int(state.marker.argmax())
        mark = "odd only" if state.ends[row, 0] % 2 else "even only"
        return replace(super().hints(state), marks={row: [mark]})
