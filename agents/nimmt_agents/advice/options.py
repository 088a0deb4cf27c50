"""A seat's legal moves, in words for a person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nimmt_env import Seat, View, action_encoding, seat_names


@dataclass(frozen=True)
class Option:
    action: int
    kind: str  # and `value`, as in a Move
    value: int | str | None
    label: str


def options(view: View, names: Sequence[str] | None) -> list[Option]:
    """Of a View's only entry, which has a decision."""
    seat, found = Seat(view), []
    for action in np.flatnonzero(seat.legal).tolist():
        move, spelt = action_encoding("slot").decode(action, view), seat.spell(action)
        match move.kind:
            case "row":
                label = f"Row {spelt}"
            case "flip":
                label = f"{move.value} as {seat.flipped_hand[seat.hand.index(move.value)]}"
            case "seat" if spelt.isdigit():
                label = seat_names(view.rules, names)[int(spelt)]
            case "go_on":
                label = "No special"
            case "special":
                label = spelt.replace("7", " 7").title()
            case _:
                label = spelt
        found.append(Option(action, move.kind, move.value, label))
    return found
