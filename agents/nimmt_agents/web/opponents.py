"""An agent at the page's table. If it fails, another plays its cards, and the game goes on."""

import logging
from contextlib import ExitStack

import numpy as np

from nimmt_agents.external.process import SilentError
from nimmt_agents.web.roster import Roster
from nimmt_env import AgentError, Rules, View, load_agent
from nimmt_env.plumbing import Array, printable

_FALLBACK = "greedy"


class Opponent:
    def __init__(self, roster: Roster, key: str, rules: Rules, seed: int) -> None:
        self._stack, self._limit = ExitStack(), roster.move_seconds
        self._agent = self._stack.enter_context(roster.instance(key, rules, seed))
        self.name = self._agent.name
        self.notice = ""  # of its failure. It has none of the fault's words, which may name cards

    @property
    def label(self) -> str:
        """Who has played its seats."""
        return f"{self.name}, then {_FALLBACK}" if self.notice else self.name

    def act(self, view: View, rng: np.random.Generator) -> Array:
        if not self.notice:
            actions, fault = self._agent.attempt(view[:], rng)
            if fault is None:
                return actions
            self._retire(fault)
        return load_agent(_FALLBACK).act(view, rng)

    def observe(self, view: View) -> None:
        try:
            if not self.notice:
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
        self._stack.close()
