"""The time left in a run whose blocks seat different agents, some far slower than others."""

import math
import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from nimmt_agents.evaluation.blocks import Block
from nimmt_agents.evaluation.progress import Meter
from nimmt_env.plumbing import Array


class BlockMeter(Meter):
    """Weighs each seat by its agent's cost, which is fitted to the times of the finished blocks."""

    def __init__(self, entries: int, shown: bool) -> None:
        super().__init__(0, shown)
        self._to_come: deque[tuple[int, Array]] = deque()  # a block's games, and seats by entry
        self._left, self._timed = np.zeros((2, entries))  # seats by entry
        self._gram, self._moments = np.zeros((entries, entries)), np.zeros(entries)
        self._costs, self._latest = np.ones(entries), self._began

    def plan(self, blocks: Sequence[Block]) -> None:
        """These are still to come, in this order."""
        self.expect(sum(block.games for block in blocks))
        seats = [np.bincount(b.seated.ravel(), minlength=len(self._left)) for b in blocks]
        self._to_come = deque(zip((block.games for block in blocks), seats, strict=True))
        self._left[:] = sum(seats)

    def advance(self, games: int, played: bool) -> None:
        _, seats = self._to_come.popleft()
        self._left -= seats
        before, self._latest = self._latest, time.monotonic()
        if played and self._shown:
            self._fit(seats, self._latest - before)
        super().advance(games, played)

    def _fit(self, seats: Array, seconds: float) -> None:
        """Least squares. Agents that the blocks cannot tell apart get the same cost."""
        self._timed += seats
        self._gram += np.outer(seats, seats)
        self._moments += seats * seconds
        mean = (self._latest - self._began) / self._timed.sum()
        unexplained = self._moments - mean * self._gram.sum(axis=1)
        costs = mean + np.linalg.lstsq(self._gram, unexplained, rcond=1e-3)[0]
        costs[self._timed == 0] = np.median(costs[self._timed > 0])
        self._costs = np.maximum(costs / (mean or 1), 1e-3)

    def _seconds_left(self, under_way: float) -> float:
        """It is unknown while most of the seats to come are of agents that have not played."""
        games, seats = self._to_come[0] if self._to_come else (1, np.zeros_like(self._left))
        done, left = self._timed + seats * under_way / games, self._left - seats * under_way / games
        if left[done == 0].sum() > left.sum() / 2:
            return math.inf
        return float((time.monotonic() - self._began) * (left @ self._costs) / (done @ self._costs))
