"""The table driver: ask the agents that have a decision, step, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nimmt_env.backends import run
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State
from nimmt_env.play.entrant import Entrant
from nimmt_env.play.events import Watch, reporting
from nimmt_env.play.greedy import greedy_actions
from nimmt_env.play.lineup import Lineup
from nimmt_env.play.loading import AgentSpec
from nimmt_env.play.moves import action_array, generator, table_mask
from nimmt_env.play.tables import Tables, View
from nimmt_env.plumbing import Array, listed


@dataclass(frozen=True)
class Outcome:
    """What one step did. Seats are in table order, and the buffalo is last."""

    rules: Rules
    bullheads: Array  # tables, seats: scored in this step
    scores: Array  # tables, seats: after this step
    finished: Array  # tables: the game ended in this step


class Driver:
    """Agents in their seats at `tables`. An agent is asked for all of its seats in one call.

    `agents` is one for every seat, or a list by seat with None for a seat that the caller plays.
    With `places`, (tables, players), each seat has the agent at that index, or -1 for the caller.
    """

    def __init__(
        self,
        tables: Tables,
        agents: AgentSpec | Sequence[AgentSpec | None],
        rng: np.random.Generator,
        places: Any = None,
    ) -> None:
        if not isinstance(tables, Tables):
            raise TypeError(f"A Driver needs Tables, as from Tables.deal(n), but got {tables!r}.")
        self.tables, self.rng, self._lineup = tables, generator(rng), Lineup()
        places = _places(places, len(listed(agents)), len(tables), tables.rules.players)
        self._seat(self._lineup._each(listed(agents), tables.rules), places)
        self._interrupted = False

    def _seat(self, entrants: Sequence[Entrant | None], places: Array) -> None:
        self._outside = np.ones(places.shape, bool)  # players, tables
        self._held: list[tuple[Entrant, Array, bool]] = []
        for entrant in entrants:
            if entrant is not None and not any(entrant.agent is e.agent for e, *_ in self._held):
                same = [each is not None and each.agent is entrant.agent for each in entrants]
                greedy = self.tables._state.compiled and entrant.greedy  # it needs no Views
                self._held.append((entrant, np.array([*same, False])[places], greedy))
                self._outside &= ~self._held[-1][1]
        self._observant = [held for held in self._held if held[0].offers("observe")]

    @property
    def paused(self) -> Array:
        """The tables that the agents cannot move alone: over, or waiting for the caller."""
        return self.tables.done | (self.tables._state.deciding & self._outside).any(axis=0)

    def run(self, watch: Watch | None = None) -> Tables:
        """Step until every table is paused, and return the tables."""
        while not (paused := self.paused).all():
            self._once(None, paused, watch)
        return self.tables

    def step(
        self, actions: Any = None, idle: Array | None = None, watch: Watch | None = None
    ) -> Outcome:
        """One step, as in `Tables.step`. Of `actions`, only the caller's own seats count."""
        tables = self.tables
        if idle is not None:
            idle = table_mask("idle", idle, len(tables))
        if actions is not None:
            actions = action_array(actions, (len(tables), tables.rules.players))
        owing = (tables._state.deciding & self._outside).T
        if owing.any():  # refuse now, so that no agent is asked twice for one decision
            sent = np.full(owing.shape, -1) if actions is None else actions
            tables._require_legal(sent, owing, idle)
        return self._once(actions, idle, watch)

    def _once(self, given: Array | None, idle: Array | None, watch: Watch | None) -> Outcome:
        if self._interrupted:
            raise RuntimeError(
                "This Driver's last step failed, and going on would ask its agents twice. "
                "If they can bear that, make a new Driver for the same tables."
            )
        self._interrupted = True
        scored, finished = self._step(given, idle, watch)
        self._interrupted = False
        return Outcome(self.tables.rules, scored, self.tables._state.scores.T.copy("K"), finished)

    def _step(
        self, given: Array | None, idle: Array | None, watch: Watch | None = None
    ) -> tuple[Array, Array]:
        """Returns the bullheads scored, and where the game ended."""
        engine, report = self.tables._engine, reporting(watch)
        state, actions = engine.state, np.zeros((engine.size, engine.rules.players), np.int64)
        if given is not None:
            actions[:, : given.shape[1]] = given
        for entrant, held, greedy in self._held:
            seats = held if idle is None else held & ~idle
            if greedy:
                answers, unanswered = run(greedy_actions, state, seats, threads=engine.threads)
                if not np.count_nonzero(unanswered):
                    np.copyto(actions.T, answers, where=seats)
                    continue
            seats, tables = (state.deciding & seats).nonzero()
            if len(tables):
                actions[tables, seats] = entrant.act(View(state, seats, tables), self.rng)
        return engine.step(actions, idle, report, self._show if self._observant else None)

    def _show(self, closed: Array, state: State) -> None:
        for entrant, held, _ in self._observant:
            seats, tables = np.nonzero(held[:, closed])
            if len(tables):
                entrant.ask("observe", View(state, seats, tables))

    def close(self) -> None:
        """Close each agent, once."""
        self._lineup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _places(given: Any, agents: int, tables: int, players: int) -> Array:
    """(players, tables): the index of each seat's agent."""
    if given is None:
        if agents not in (1, players):
            raise ValueError(f"Give one agent, or one for each of {players} seats, not {agents}.")
        given = np.broadcast_to(np.arange(players) % agents, (tables, players))
    places = np.asarray(given)
    if places.shape != (tables, players) or places.dtype.kind not in "iu":
        raise ValueError(f"places must be an integer array of shape {(tables, players)}.")
    if ((places < -1) | (places >= agents)).any():
        raise ValueError(f"Each of places must be the index of one of {agents} agents, or -1.")
    return np.ascontiguousarray(places.T)
