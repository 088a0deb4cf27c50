"""A move as people write it: printed card numbers, row letters, seats and the specials' names."""

import numpy as np

from nimmt_env.encodings.actions import SlotActions
from nimmt_env.engine.state import State
from nimmt_env.engine.variants import game_of
from nimmt_env.render.scene import ROW_NAMES

Word = tuple[str, int | str]  # what is chosen, and which: ("card", 55), ("row", "B")


def word(state: State, table: int, seat: int, slot: int) -> Word:
    """What `seat`'s legal action `slot` says."""
    move = SlotActions(state.rules).decode(slot, state.hands[seat, :, table])
    match move.kind, move.value:
        case "row", int(row):
            return "row", ROW_NAMES[row]
        case "seat", int(after):
            return "player", (seat + after) % state.rules.players
        case "seat", _:
            return "player", "buffalo"
        case "position", int(place):
            return "card", int(state.rows[state.source[:, table].argmax(), place, table])
        case "go_on", _:
            return "special", "none"
    assert move.value is not None  # only a seat with no decision waits
    return move.kind, move.value


def choices(state: State, seat: int) -> dict[Word, int]:
    """The slot of each legal move of a deciding `seat`, at a lone table."""
    legal = game_of(state.rules).legal(state, state.rules.players)[seat, :, 0]
    return {word(state, 0, seat, slot): slot for slot in np.flatnonzero(legal).tolist()}
