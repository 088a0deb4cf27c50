"""Mountain Climbing: the marked row descends. A take moves the marker on, bouncing at the ends."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nimmt_env.engine.branchless import index_of, one_hot, only, pick, some
from nimmt_env.engine.rules import ROW_NAMES
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.state import Field
from nimmt_env.engine.variant import Fact, Hints
from nimmt_env.engine.variants.marked import Marked, MarkedState
from nimmt_env.plumbing import Array, whole

_TWIST = (
    "The marked row descends: it accepts only a card lower than its last. A card goes to the "
    "accepting row with the smallest gap. After any take, the marker moves one row."
)


class MountainState(MarkedState):
    forward = Field(flag=True)  # the marker heads for the last row


def _bounce(state: MountainState) -> None:
    state.forward[...] = (state.forward | state.marker[0]) & ~state.marker[-1]


class Mountain(Marked[MountainState]):
    setup, fields = Setup(standard_board=True, twist=_TWIST), MountainState
    ascending = False
    position_keys = ("direction",)

    def open_round(self, state: MountainState) -> None:
        super().open_round(state)
        state.marker[-1] = True

    def destination(self, state: MountainState, value: Array) -> Array:
        below = only(self.accepts(state, value[..., None, :]) & ~state.marker, state.ends)
        closest, peak = below.max(axis=-2), pick(state.marker, state.ends)
        descends = (value > 0) & (value < peak)
        descends &= (closest == 0) | (peak - value <= value - closest)
        ascends = ~descends & (closest > 0)
        row = (below == closest[..., None, :]) & ascends[..., None, :]
        return row | (state.marker & descends[..., None, :])

    def after_placing(self, state: MountainState, row: Array, taken: Array, owner: Array) -> None:
        super().after_placing(state, row, taken, owner)
        following = one_hot(index_of(state.marker) + only(state.forward, 2) - 1, self.rules.rows)
        self.move_marker(state, (following & some(taken)) | (state.marker & ~some(taken)))
        _bounce(state)

    def facts(self, state: MountainState) -> dict[str, Fact]:
        return super().facts(state) | {
            "marker": Fact(state.marker, 1, "the descending row", by="row"),
            "forward": Fact(state.forward, 1, "the marker moves towards the last row next"),
        }

    def lay(self, state: MountainState, given: Mapping[str, Any]) -> None:
        super().lay(state, given)
        direction = whole("direction", given.get("direction", -1), -1, 1)
        if direction == 0:
            raise ValueError("direction must be -1 (towards the first row) or 1, but got 0.")
        state.forward[...] = direction == 1
        _bounce(state)

    def read(self, state: MountainState, table: int) -> dict[str, Any]:
        return super().read(state, table) | {"direction": 1 if state.forward[table] else -1}

    def hints(self, state: MountainState) -> Hints:
        row = int(state.marker.argmax())
        following = ROW_NAMES[row + (1 if state.forward.item() else -1)]
        return replace(super().hints(state), marks={row: ["descends", f"next: {following}"]})
