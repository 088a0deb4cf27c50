"""A seat's legal moves, in words for a person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nimmt_env import Move, Seat, View, action_encoding, seat_names


@dataclass(frozen=True)
class Option:
    action: int
    kind: str  # and `value`, as in a Move
    value: int | str | None
    label: str
    on_card: bool  # it is another way to play the card in hand that is its value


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
            case "card" | "draft" | "seat" | "position":
                label = spelt
            case _:  # a house rule's own
                value = "" if move.value is None else f" {move.value}"
                label = move.kind.replace("_", " ").capitalize() + value
        found.append(Option(action, move.kind, move.value, label, _on_card(seat, action, move)))
    return found


def _on_card(seat: Seat, action: int, move: Move) -> bool:
    actions, rules = seat.rules.actions[move.kind], seat.rules
    own = actions.start > rules.actions["wait"].start and len(actions) == rules.hand_size
    return own and seat.hand[actions.index(action) :][:1] == [move.value]
