"""An entry at its seats in one block: timed, blamed for its faults, restarted and retired."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from nimmt_agents.external.isolated import Isolated
from nimmt_agents.external.process import LostError
from nimmt_env import AgentError, Entrant, View
from nimmt_env.plumbing import Array

# A strike is this many faults in a row, or lost processes in a row. It forfeits the rest of a step.
STRIKE_FAULTS, STRIKE_LOSSES = 10, 3
MAX_STRIKES, MAX_LOSSES = 3, 25  # in one block, and the entry is retired
Start = Callable[[ExitStack, int], tuple[Entrant | Isolated, np.random.Generator | None]]


@dataclass
class Conduct:
    """How an entry behaved."""

    moves: int = 0  # that it was asked for
    seconds: float = 0.0
    first_fault: str | None = None
    retired: bool = False

    def add(self, later: "Conduct") -> None:
        self.moves, self.seconds = self.moves + later.moves, self.seconds + later.seconds
        self.first_fault = self.first_fault or later.first_fault
        self.retired |= later.retired


@dataclass(frozen=True)
class Forfeits:
    """Where a block's faults are counted, and where the moves made in their stead come from."""

    counts: Array  # games, players
    first: int  # the number of the first table
    rng: np.random.Generator


class Supervisor:
    """An Agent for the Driver. Without `forfeits`, a fault is raised.

    `start(stack, restarts)` makes an instance, and the generator that is its own if it has one.
    """

    def __init__(self, start: Start, conduct: Conduct, forfeits: Forfeits | None) -> None:
        self._start, self._conduct, self._forfeits = start, conduct, forfeits
        self._stack, self._starts = ExitStack(), 0
        self._player: Entrant | Isolated | None = None
        self._faults = self._losses = self._all_losses = self._strikes = 0

    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions, done = np.full(len(view), -1), 0
        strikes = self._strikes
        while done < len(view) and strikes == self._strikes and (player := self.ready()):
            rest = view[done:] if self._forfeits else view  # an agent may write into its view
            began = time.perf_counter()
            answers, fault = player.attempt(rest, self._rng or rng)
            self._conduct.seconds += time.perf_counter() - began
            self._conduct.moves += len(answers)
            actions[done : done + len(answers)] = answers
            done += len(answers)
            if (answers >= 0).any():
                self._faults = self._losses = 0
            if fault:
                self._blame(fault, int((answers[::-1] < 0).cumprod().sum()))
        if self._forfeits and (missed := actions < 0).any():
            actions[missed] = view[missed].random_actions(self._forfeits.rng)
            self._count(view[missed])
        return actions

    def observe(self, view: View) -> None:
        if self._player and self._player.offers("observe"):
            try:
                self._player.ask("observe", view[:])
            except AgentError as fault:
                self._blame(fault, 1)
                self._count(view[0])

    def close(self) -> None:
        self._player = None
        self._stack.close()

    def ready(self) -> Entrant | Isolated | None:
        if not (self._player or self._conduct.retired):
            try:
                self._player, self._rng = self._start(self._stack, self._starts)
                self._starts += 1
            except AgentError as fault:
                self._blame(fault, 0)
                self._conduct.retired = True
        return None if self._conduct.retired else self._player

    def _blame(self, fault: AgentError, in_a_row: int) -> None:
        if not self._forfeits:
            raise fault
        self.close()
        self._conduct.first_fault = self._conduct.first_fault or str(fault)
        lost = isinstance(fault, LostError)
        self._faults += in_a_row
        self._losses, self._all_losses = self._losses + lost, self._all_losses + lost
        if self._faults >= STRIKE_FAULTS or self._losses >= STRIKE_LOSSES:
            self._strikes, self._faults, self._losses = self._strikes + 1, 0, 0
        self._conduct.retired |= self._strikes >= MAX_STRIKES or self._all_losses >= MAX_LOSSES

    def _count(self, view: View) -> None:
        assert self._forfeits
        np.add.at(self._forfeits.counts, (view.table - self._forfeits.first, view.seat), 1)
