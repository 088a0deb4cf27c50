"""The engine: many tables of one game, with their deals, run on numpy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np

from nimmt_env.engine import chance, position, steps
from nimmt_env.engine.branchless import assign
from nimmt_env.engine.control import anywhere
from nimmt_env.engine.journal import Entry, Journal
from nimmt_env.engine.overflow import overflow_error, overflows
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array, seed_key

_CHUNK = 16_000  # tables handled at a time, so that large batches stay in the cache


class IllegalActionError(ValueError):
    """A seat that had a decision sent an action that its mask does not allow."""


class Observer(Protocol):
    """Follows the games of an engine. Each `tables` argument is a mask."""

    def dealt(self, engine: "Engine", tables: Array) -> None:
        """A round has been laid out. It begins a game where `state.round` is 0."""

    def moving(self, engine: "Engine", actions: Array) -> None:
        """These (players, tables) legal slot actions are about to be applied."""

    def finished(self, engine: "Engine", tables: Array) -> None:
        """The game has just ended at these tables."""


class Engine:
    backend = "numpy"
    scripts: Sequence[Sequence[Mapping[str, Any]]] = ()  # by table and round: deals to use instead

    def __init__(self, state: State, threads: int = 1) -> None:
        self.threads = threads
        self.rules, self.state, self.size = state.rules, state, state.size
        self.game = game_of(state.rules)
        self.keys = np.zeros(state.size, np.uint64)  # with game and round, these fix the deals
        self.observer: Observer | None = None
        self._known: list[tuple[slice, Array]] = []  # `_options`, until a table changes

    def take(self, tables: Array | None = None) -> Self:
        """An engine with copies of these tables, or of all, that will deal as they would."""
        clone = type(self)(self.state.take(tables), self.threads)
        clone.keys[...] = self.keys if tables is None else self.keys[tables]
        if self.scripts:
            clone.scripts = self.scripts if tables is None else [self.scripts[t] for t in tables]
        return clone

    def seed(self, seed: int | Sequence[int] | None) -> None:
        """Key the deals. After a seed, as opposed to None, the next game is number 0.

        With one seed per table, each deals as a lone table with that seed would.
        """
        if isinstance(seed, Sequence) and not isinstance(seed, str):
            if len(seed) != self.size:
                raise ValueError(f"Give one seed, or {self.size}: one per table, not {len(seed)}.")
            roots = np.array([seed_key(each, "deals") for each in seed], np.uint64)
            self.keys = chance.derive(roots, np.zeros(self.size, int))
        else:
            root = np.uint64(seed_key(seed, "deals"))
            self.keys = chance.derive(root, self.state.table)
        if seed is not None:
            self.state.game[...] = -1

    def new_game(self, tables: Array | None = None, start: State | None = None) -> None:
        """Begin the next game at the masked `tables`, from a fresh deal or from `start`."""
        state = self.state
        if tables is None:
            tables = ~np.zeros(self.size, bool)
            state.round[...] = state.scores[...] = 0
        else:
            state.round *= (going_on := 1 - tables.astype(np.int32))
            state.scores *= going_on
        state.game += tables
        if start is None:
            self._deal(tables)
        else:
            self.arrange(start, np.flatnonzero(tables))
        if self.observer:
            self.observer.dealt(self, tables)

    def arrange(self, start: State, tables: Array) -> None:
        """Give the tables at these indices the round and the scores of the one in `start`."""
        self.state.data[:, tables] = start.data
        self.state.scores[:, tables] = start.scores
        self._known.clear()

    def position(self, table: int) -> dict[str, Any]:
        return self.game.read(self.state, table)

    def parse(self, given: Mapping[str, Any], table: int | None = None) -> State:
        """One table in this position. It may stand for the round just dealt at `table`."""
        state = self.game.empty(1)
        state.round[...] = 0 if table is None else self.state.round[table]
        self.game.lay(state, given)
        for name in {field.name for field in self.game.public_fields} & {*state.lasting}:
            if table is not None and state.round[0]:  # no position tells what a house rule carries
                getattr(state, name)[..., 0] = getattr(self.state, name)[..., table]
        if "scores" in given:
            position.lay_scores(state, given["scores"])
        return state

    def legal(self) -> Array:
        """(tables, players, actions), in the slot encoding."""
        legal = np.empty((self.size, self.rules.players, self.game.actions), bool)
        for run, options in self._options():
            # Seats wait or share their options, so it is quicker to copy whole masks from a list.
            seats, actions, tables = options.shape
            masks = np.zeros((1 + seats * tables, actions), bool)
            masks[0, self.game.wait] = True
            masks[1:].reshape(seats, tables, actions)[...] = options.mT
            lines = np.arange(1, len(masks)).reshape(seats, tables) * self.state.deciding[:, run]
            masks.take(lines.T, axis=0, out=legal[run], mode="clip")  # which needs no buffer
        return legal

    def random_actions(self, bits: Array) -> Array:
        """A uniformly random legal action per seat, from (players, tables) random uint32s."""
        actions = np.empty(bits.shape, np.uint8)
        asked, wait = self.state.deciding, self.game.wait
        for run, options in self._options():
            actions[:, run] = steps.random_actions(options, asked[:, run], bits[:, run], wait)
        return actions.T

    def step(
        self,
        actions: Array,
        idle: Array | None = None,
        watch: Callable[[list[Entry]], object] | None = None,
        closed: Callable[[Array, State], object] | None = None,
    ) -> tuple[Array, Array]:
        """Apply (tables, players) slot actions, of any integer type, except at `idle` tables.

        Returns the (tables, seats) bullheads scored, as float32, and where the game just ended.
        What a seat without a decision sends is ignored. An illegal action changes nothing.
        After the step, `watch` gets its journal, and `closed` the indices of the tables whose
        round ended, with a copy of them from before the next deal.
        """
        moves = self._admit(actions, idle)
        if moves is None:
            raise IllegalActionError("An action is not legal: choose among those in the mask.")
        return self.apply(moves, watch, closed)

    def apply(
        self,
        moves: Array,
        watch: Callable[[list[Entry]], object] | None = None,
        closed: Callable[[Array, State], object] | None = None,
    ) -> tuple[Array, Array]:
        """As `step`, for (players, tables) bytes that are known to be legal, waits included."""
        if self.rules.is_house_rule and anywhere(faulty := self._overflows(moves)):
            table = np.flatnonzero(faulty)[:1]
            raise overflow_error(self.state.take(table), moves[:, table])
        if self.observer:
            self.observer.moving(self, moves)
        journal = Journal(self.state, moves) if watch else None
        scored, any_round_over = self._narrate(moves, journal) if journal else self._advance(moves)
        over, ended = np.zeros(self.size, bool), None
        if any_round_over:
            closing = self.state.phase == Phase.ROUND_OVER
            over = closing & self.game.game_over(self.state)
            assign(self.state.phase, over, Phase.OVER)
            if closed:
                ended = (index := np.flatnonzero(closing)), self.state.take(index)
            if journal:
                journal.closed(np.flatnonzero(closing), over)
            if self.observer:
                self.observer.finished(self, over)
            self.next_round(closing ^ over)
        if watch and journal:
            watch(journal.entries)
        if closed and ended:
            closed(*ended)
        return scored, over

    def _narrate(self, moves: Array, journal: Journal) -> tuple[Array, bool]:
        """Advance by the numpy rules on any backend, since the kernels keep no journal."""
        self.state.journal = journal
        try:
            return Engine._advance(self, moves)
        finally:
            del self.state.journal

    def _admit(self, actions: Array, idle: Array | None) -> Array | None:
        """The actions as (players, tables) bytes, waits filled in; None if one is illegal."""
        moves = np.empty(actions.T.shape, np.uint8)
        asked = self.state.deciding if idle is None else self.state.deciding & ~idle
        for run, options in self._options():
            sent = actions[run].T
            moves[:, run], illegal = steps.admit(options, asked[:, run], sent, self.game.wait)
            if anywhere(illegal):
                return None
        return moves

    def _overflows(self, moves: Array) -> Array:
        return np.concatenate([overflows(part, moves[:, run]) for run, part in self._parts()])

    def _options(self) -> list[tuple[slice, Array]]:
        if not self._known:
            players = self.rules.players
            self._known = [(run, self.game.options(part, players)) for run, part in self._parts()]
        return self._known

    def _parts(self) -> Iterator[tuple[slice, State]]:
        if self.size <= _CHUNK or isinstance(self.state.journal, Journal):
            yield slice(self.size), self.state
            return
        for start in range(0, self.size, _CHUNK):
            yield slice(start, start + _CHUNK), self.state.part(start, start + _CHUNK)

    def _advance(self, moves: Array) -> tuple[Array, bool]:
        self._known.clear()
        scored = np.empty((self.size, self.rules.seats), np.float32)
        for run, part in self._parts():
            penalties = steps.advance(part, moves[:, run])
            for seat, penalty in enumerate(penalties):  # quicker than a transposing copy
                scored[run, seat] = penalty
        return scored, anywhere(self.state.phase == Phase.ROUND_OVER)

    def next_round(self, tables: Array) -> None:
        if not anywhere(tables):
            return
        state = self.state
        state.round += tables
        self._deal(tables)
        if self.scripts:
            self._follow_scripts(np.flatnonzero(tables))
        if self.observer:
            self.observer.dealt(self, tables)

    def _follow_scripts(self, tables: Array) -> None:
        """Copies of a table share its script, and each of its deals is laid out once."""
        deals: dict[Any, tuple[Mapping[str, Any], list[int]]] = {}
        for table, number in zip(tables.tolist(), self.state.round[tables].tolist(), strict=True):
            for deal in self.scripts[table][number : number + 1]:
                key = id(deal), self.rules.is_house_rule and table  # whose fields may last
                deals.setdefault(key, (deal, []))[1].append(table)
        for deal, here in deals.values():
            self.state.data[:, here] = self.parse(deal, here[0]).data

    def _deal(self, tables: Array) -> None:
        self._known.clear()
        state, chosen = self.state, np.flatnonzero(tables)
        for start in range(0, len(chosen), _CHUNK):
            index = chosen[start : start + _CHUNK]
            if index[-1] - index[0] == len(index) - 1:
                steps.deal(state.part(index[0], index[-1] + 1), self.keys[index])
            else:
                steps.deal(part := state.take(index), self.keys[index])
                state.data[:, index] = part.data
