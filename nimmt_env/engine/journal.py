"""What happens inside a step, as the rules report it to whoever has asked."""

from typing import Any

import numpy as np

from nimmt_env.engine import board
from nimmt_env.engine.branchless import pick, some
from nimmt_env.engine.state import NullJournal, Phase, State
from nimmt_env.plumbing import Array

Entry = dict[str, Any]  # the fields of an Event


class Journal(NullJournal):
    """Gathers each table's reports into one entry, until the rules call `settle`."""

    def __init__(self, state: State, actions: Array) -> None:
        """Begins with the decisions in the (players, tables) `actions`, which are yet to apply."""
        self.entries: list[Entry] = []
        self._state = state
        self._paid = np.zeros(state.cost.shape, int)  # in the entries so far
        self._open: dict[int, Entry] = {}
        self._latest: dict[int, State] = {}
        moving = actions != state.rules.actions["wait"].start
        for table in _where(some(moving)):
            seat = int(moving[:, table].argmax())
            if state.phase[table] == Phase.PLAY:
                self._open[table] = {"kind": "reveal"}
            else:
                move = {"action": int(actions[seat, table]), "_before": self._copy(table)}
                self._open[table] = {"kind": "move", "seat": seat, **move}

    def revealed(self, playing: Array, values: Array) -> None:
        for table in _where(playing):
            cards = tuple(self._state.revealed[:, table].tolist())
            self._open[table] |= {"cards": cards, "values": tuple(values[:, table].tolist())}

    def placed(self, owner: Array, row: Array, card: Array, value: Array, low: Array) -> None:
        for table in _where(some(row)):
            mover = {"kind": "place", "seat": int(owner[:, table].argmax())}
            cards = {
                "card": int(card[table]),
                "value": int(value[table]),
                "too_low": bool(low[table]),
            }
            entry, state = self._open.setdefault(table, mover), self._state
            entry.update(cards, row=int(row[:, table].argmax()))
            if state.variant.two_ended and not low[table]:
                first = state.rows[entry["row"], 0, table]
                entry["end"] = "front" if value[table] < first else "back"

    def taking(self, owner: Array, rows: Array) -> None:
        for table in _where(some(rows)):
            entry = self._open[table]
            entry["taker"] = int(owner[:, table].argmax())
            entry["took"] = tuple(sorted({*entry.get("took", ()), *_where(rows[:, table])}))

    def marked(self, before: Array, after: Array) -> None:
        for table in _where(pick(after, ~before)):
            self._open[table]["marker"] = int(after[:, table].argmax())

    def settle(self) -> None:
        for table, entry in self._open.items():
            after = self._latest[table] = self._copy(table)
            paid = after.variant.paid(after)[:, 0] - self._paid[:, table]
            self._paid[:, table] += paid
            if paid.any():
                entry |= {"taker": int(paid.argmax()), "bullheads": int(paid.sum())}
            after.scores += after.variant.penalties(after)  # the engine counts as the step ends
            board.note_takings(after)
            self.entries.append({"table": table, "_after": after, **entry})
        self._open = {}

    def closed(self, tables: Array, over: Array) -> None:
        """The rounds at these table indices have ended, and the games where `over` holds."""
        for table in tables.tolist():
            after = self._copy(table) if over[table] else self._latest[table]
            kind = "game_over" if over[table] else "round_over"
            self.entries.append({"kind": kind, "table": table, "_after": after})

    def _copy(self, table: int) -> State:
        return self._state.take(np.array([table]))


def _where(mask: Array) -> list[int]:
    return np.flatnonzero(mask).tolist()
