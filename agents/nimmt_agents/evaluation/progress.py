"""How far a run has come, and the time left: a bar on a terminal, and else a line now and then."""

import sys
import time
from datetime import timedelta
from typing import Any, Self

import numpy as np

from nimmt_env import Tables

_FIRST_LINE, _LATER_LINES = 5, 30  # seconds


class Meter:
    def __init__(self, games: int, shown: bool, verb: str = "Play") -> None:
        self._games, self._shown, self._verb = games, shown, verb
        self._bar: Any = None
        self._done = self._free = 0
        self._began = time.monotonic()
        self._due = self._began + _FIRST_LINE

    def __enter__(self) -> Self:
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        if self._shown and (console := Console(stderr=True)).is_terminal:
            columns = f"{self._verb}ing", BarColumn(), "{task.description}"
            self._bar = Progress(*columns, console=console, transient=True)
            self._task = self._bar.add_task("", total=self._games)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def expect(self, games: int) -> None:
        """So many are still to come."""
        self._games = self._done + games

    def advance(self, games: int, played: bool) -> None:
        """Games that were read back, and not `played`, say nothing of the pace."""
        self._done, self._free = self._done + games, self._free + games * (not played)
        self.show(0)

    def say(self, line: str) -> None:
        if self._shown:
            print(line, file=sys.stderr)

    def show(self, under_way: float) -> None:
        done, now = self._done + under_way, time.monotonic()
        if not self._shown or done <= self._free:
            return
        left = (self._games - done) * (now - self._began) / (done - self._free)
        words = (
            f"{done / self._games:.0%} of {self._games:,} games, {timedelta(0, round(left))} left"
        )
        if self._bar:
            self._bar.update(self._task, completed=done, total=self._games, description=words)
        elif now >= self._due:
            self.say(f"{self._verb}ed {words}.")
            self._due = now + _LATER_LINES


def share_done(tables: Tables) -> float:
    rules = tables.rules
    by_rounds = (tables.round + tables.turn / rules.hand_size) / (rules.last_round or np.inf)
    by_score = tables.scores.max(axis=1) / (rules.target or np.inf)
    return float(np.maximum(by_rounds, by_score).clip(tables.done, 1).mean())
