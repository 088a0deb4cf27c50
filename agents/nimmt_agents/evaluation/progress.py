"""How far a run has come, and the time left: a bar on a terminal, and else a line now and then."""

import math
import sys
import time
from datetime import timedelta
from typing import Any, Self

import numpy as np

from nimmt_env import Tables

_FIRST_LINE, _LATER_LINES = 5, 30  # seconds


class Progress:
    """It shows nothing unless it is `shown`. `verb` is as in "Play"."""

    def __init__(self, verb: str, shown: bool) -> None:
        self._verb, self._shown, self._began = verb, shown, time.monotonic()
        self._bar: Any = None
        self._due = self._began + _FIRST_LINE

    def __enter__(self) -> Self:
        from rich import console, progress

        if self._shown and (terminal := console.Console(stderr=True)).is_terminal:
            columns = f"{self._verb}ing", progress.BarColumn(), "{task.description}"
            self._bar = progress.Progress(*columns, console=terminal, transient=True)
            self._task = self._bar.add_task("", total=1)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def say(self, line: str) -> None:
        if self._shown:
            print(line, file=sys.stderr, flush=True)

    def update(self, share: float, words: str, seconds_left: float) -> None:
        """The time left is infinite while it is unknown."""
        if math.isfinite(seconds_left):
            words += f", {timedelta(0, round(seconds_left))} left"
        if self._bar:
            self._bar.update(self._task, completed=share, description=words)
        elif time.monotonic() >= self._due:
            self.say(f"{self._verb}ed {words}.")
            self._due = time.monotonic() + _LATER_LINES


class Meter(Progress):
    """Counts games."""

    def __init__(self, games: int, shown: bool, verb: str = "Play") -> None:
        super().__init__(verb, shown)
        self._games, self._done, self._free = games, 0, 0

    def expect(self, games: int) -> None:
        """So many are still to come."""
        self._games = self._done + games

    def advance(self, games: int, played: bool) -> None:
        """Games that were read back, and not `played`, say nothing of the rate."""
        self._done, self._free = self._done + games, self._free + games * (not played)
        self.show(0)

    def show(self, under_way: float) -> None:
        if self._shown and (done := self._done + under_way) > self._free:
            words = f"{done / self._games:.0%} of {self._games:,} games"
            self.update(done / self._games, words, self._seconds_left(under_way))

    def _seconds_left(self, under_way: float) -> float:
        done = self._done + under_way
        return (self._games - done) * (time.monotonic() - self._began) / (done - self._free)


def share_done(tables: Tables) -> float:
    rules = tables.rules
    by_rounds = (tables.round + tables.turn / rules.hand_size) / (rules.last_round or np.inf)
    by_score = tables.scores.max(axis=1) / (rules.target or np.inf)
    return float(np.maximum(by_rounds, by_score).clip(tables.done, 1).mean())
