"""An agent at the page's table. If it fails, another plays its cards, and the game goes on."""

import logging
from contextlib import ExitStack

import numpy as np

from nimmt_agents.advice.opinions import Adviser
from nimmt_agents.external.process import SilentError
from nimmt_agents.web.roster import Roster
from nimmt_env import AgentError, Rules, View, load_agent
from nimmt_env.plumbing import Array, printable

_FALLBACK = "greedy"


class Opponent:
    """It notes this step's actions in `moves`, by seat. One that is there already is made."""

    def __init__(self, name: str, moves: dict[int, int], notice: str) -> None:
        self.name, self._moves, self._stack = name, moves, ExitStack()
        self.notice = notice  # of its failure. It has none of the fault's words, which name cards
        self._agent: Adviser | None = None

    def load(self, roster: Roster, rules: Rules, seed: int) -> None:
        self._agent = self._stack.enter_context(roster.instance(self.name, rules, seed))
        self._limit = roster.move_seconds

    @property
    def label(self) -> str:
        """Who has played its seats. Its own name is last, since a long one loses its beginning."""
        return f"{_FALLBACK} for {self.name}" if self.notice else self.name

    def act(self, view: View, rng: np.random.Generator) -> Array:
        seats, remembers = view.seat.tolist(), self._agent and not self._agent.stateless
        if remembers or seats[0] not in self._moves:
            for seat, action in zip(seats, self._choose(view, rng).tolist(), strict=True):
                self._moves.setdefault(seat, action)
        return np.array([self._moves[seat] for seat in seats])

    def _choose(self, view: View, rng: np.random.Generator) -> Array:
        if self._agent:
            actions, fault = self._agent.attempt(view[:], rng)
            if fault is None:
                return actions
            self._retire(fault)
        return load_agent(_FALLBACK).act(view, rng)

    def observe(self, view: View) -> None:
        try:
            if self._agent:
                self._agent.ask("observe", view)
        except AgentError as fault:
            self._retire(fault)

    def _retire(self, fault: AgentError) -> None:
        logging.getLogger(__name__).warning("\n".join(map(printable, str(fault).split("\n"))))
        late = isinstance(fault, SilentError)
        self.notice = (
            f"{self.name} {f'took over {self._limit:g} s' if late else 'failed'}, so {_FALLBACK} "
            "plays its cards for the rest of this game. The server's terminal has the details."
        )
        self.close()

    def close(self) -> None:
        self._agent = None
        self._stack.close()
