"""What the variants with a marker beside one row share."""

from collections.abc import Mapping
from typing import Any, TypeVar

from nimmt_env.engine.branchless import indices, lowest
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.state import Field, State
from nimmt_env.plumbing import Array, whole


class MarkedState(State):
    marker = Field("rows", flag=True)


M = TypeVar("M", bound=MarkedState)


def hop(marker: Array, moving: Array, ends: Array) -> Array:
    """The marker after it has moved to the other row with the lowest last card."""
    return (marker & ~moving) | (lowest(ends, ~marker) & moving)


class Marked(Classic[M]):
    fields = MarkedState
    position_keys = ("marker",)

    def move_marker(self, state: M, marker: Array) -> None:
        state.journal.marked(state.marker, marker)
        state.marker[...] = marker

    def lay(self, state: M, given: Mapping[str, Any]) -> None:
        super().lay(state, given)
        if "marker" in given:
            row = whole("marker", given["marker"], 0, self.rules.rows - 1)
            state.marker[...] = indices(self.rules.rows) == row

    def read(self, state: M, table: int) -> dict[str, Any]:
        return super().read(state, table) | {"marker": int(state.marker[:, table].argmax())}
