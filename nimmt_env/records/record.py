"""A game that has been read and checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nimmt_env.backends import make_engine
from nimmt_env.engine.rules import Rules
from nimmt_env.play.tables import Tables
from nimmt_env.plumbing import Array
from nimmt_env.render.scene import seat_names, standings


@dataclass(frozen=True, eq=False)
class Record:
    """One whole game that keeps to the rules."""

    rules: Rules
    names: list[str] | None  # by seat
    scores: list[int]  # at the end, by seat
    line: int  # where it begins in its file
    deals: list[dict[str, Any]] = field(repr=False)  # by round, as `reset` takes them
    actions: Array = field(repr=False)  # steps, players: in the slot encoding

    @property
    def outcome(self) -> str:
        """Such as "Ann won: Ann 5, Bo 7"."""
        return standings(self.rules, seat_names(self.rules, self.names), self.scores, over=True)

    def start(self) -> Tables:
        """A lone table at the start of this game. It deals the recorded rounds as it is stepped."""
        return self.start_all([self])[0]

    @staticmethod
    def start_all(records: Sequence["Record"]) -> tuple[Tables, Array]:
        """A table at the start of each game, and the (steps, tables, players) actions to its end.

        The seats of a game that ends before the others wait.
        """
        if len({record.rules for record in records}) != 1:
            raise ValueError("Give one or more records, all with the same rules.")
        backend = "auto" if len(records) > 1 else "numpy"  # one game is not worth compiling for
        engine = make_engine(rules := records[0].rules, len(records), backend)
        engine.scripts = [record.deals for record in records]
        engine.state.game[...] = 0
        steps = max(len(record.actions) for record in records)
        actions = np.full((steps, len(records), rules.players), engine.game.wait)
        for table, record in enumerate(records):
            engine.arrange(engine.parse(record.deals[0]), np.array([table]))
            actions[: len(record.actions), table] = record.actions
        return Tables(engine), actions
