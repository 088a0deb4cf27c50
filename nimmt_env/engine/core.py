"""The engine: many tables of one game, with their deals, run on numpy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from nimmt_env.engine import chance, position
from nimmt_env.engine.branchless import Array, assign, one_hot, only
from nimmt_env.engine.state import ROUND_OVER, Phase, State
from nimmt_env.engine.variants import game_of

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

    def __init__(self, state: State) -> None:
        self.rules, self.state, self.size = state.rules, state, state.size
        self.game = game_of(state.rules)
        self.keys = np.zeros(state.size, np.uint64)  # with game and round, these fix the deals
        self.observer: Observer | None = None

    def seed(self, seed: int | Sequence[int] | None, deals: Array | None = None) -> None:
        """Key the deals. After a seed, as opposed to None, the next game is number 0.

        Tables with the same number in `deals` get the same cards; by default each has its own.
        With one seed per table, each deals as a lone table with that seed would.
        """
        if isinstance(seed, Sequence) and not isinstance(seed, str):
            if len(seed) != self.size:
                raise ValueError(f"Give one seed, or {self.size}: one per table, not {len(seed)}.")
            roots = np.array([chance.seed_key(each, "deals") for each in seed], np.uint64)
            self.keys = chance.derive(roots, np.zeros(self.size, int))
        else:
            root = np.uint64(chance.seed_key(seed, "deals"))
            self.keys = chance.derive(root, self.state.table if deals is None else deals)
        if seed is not None:
            self.state.game[...] = -1

    def new_game(self, tables: Array | None = None, start: State | None = None) -> None:
        """Begin the next game at the masked `tables`, from a fresh deal or from `start`."""
        state = self.state
        tables = np.ones(self.size, bool) if tables is None else tables
        state.game += tables
        state.round *= ~tables
        state.scores *= ~tables
        if start is None:
            self._deal(tables)
        else:
            self.arrange(start, tables)
        if self.observer:
            self.observer.dealt(self, tables)

    def arrange(self, start: State, tables: Array) -> None:
        """Replace the round and the scores at `tables` with those of the one table in `start`."""
        self.state.data[:, np.flatnonzero(tables)] = start.data
        self.state.scores[:, tables] = start.scores

    def position(self, table: int) -> dict[str, Any]:
        return position.read(self.state, table)

    def parse(self, given: Mapping[str, Any]) -> State:
        return position.lay_out(self.rules, given)

    def legal(self) -> Array:
        """(tables, players, actions), in the slot encoding."""
        legal = np.empty((self.size, self.rules.players, self.game.actions), bool)
        for run, part in self._parts():
            legal[run] = self.game.legal(part, self.rules.players).transpose(2, 0, 1)
        return legal

    def random_actions(self, bits: Array) -> Array:
        """A uniformly random legal action per seat, from (players, tables) random uint32s."""
        actions = np.empty(bits.shape, np.uint8)
        for run, part in self._parts():
            actions[:, run] = chance.any_of(self.game.legal(part, len(bits)), bits[:, run])
        return actions.T

    def step(
        self, actions: Array, idle: Array | None = None, watch: Callable[[], None] | None = None
    ) -> tuple[Array, Array]:
        """Apply (tables, players) slot actions, of any integer type, except at `idle` tables.

        Returns the (tables, seats) bullheads scored, as float32, and where the game just ended.
        What a seat without a decision sends is ignored. An illegal action changes nothing.
        """
        moves = self._admit(actions, idle)
        if moves is None:
            raise IllegalActionError("An action is not legal: choose among those in the mask.")
        if self.observer:
            self.observer.moving(self, moves[:, : self.size])
        scored, any_round_over = self._advance(moves, watch)
        return scored, self._close_rounds() if any_round_over else np.zeros(self.size, bool)

    def _admit(self, actions: Array, idle: Array | None) -> Array | None:
        """The actions as (players, tables) bytes, waits filled in; None if one is illegal."""
        if actions.min(initial=0) < 0 or actions.max(initial=0) > 255:
            actions = np.where((actions < 0) | (actions > 255), self.game.wait, actions)
        moves = np.ascontiguousarray(actions.astype(np.uint8).T)
        asked = self.state.deciding if idle is None else self.state.deciding & ~idle
        assign(moves, ~asked, self.game.wait)
        for run, part in self._parts():
            chosen = self.game.legal(part, len(moves)) & one_hot(moves[:, run], self.game.actions)
            if (asked[:, run] & ~chosen.any(axis=1)).any():
                return None
        return moves

    def _parts(self) -> Iterator[tuple[slice, State]]:
        for start in range(0, self.size, _CHUNK):
            stop = min(start + _CHUNK, self.size)
            yield (
                slice(start, stop),
                self.state.part(start, stop) if self.size > _CHUNK else self.state,
            )

    def _advance(self, moves: Array, watch: Callable[[], None] | None) -> tuple[Array, bool]:
        scored = np.empty((self.size, self.rules.seats), np.float32)
        for run, part in self._parts():
            self.game.step(part, moves[:, run], watch)
            penalties = self.game.penalties(part)
            part.scores += penalties
            for seat, penalty in enumerate(penalties):  # quicker than a transposing copy
                scored[run, seat] = penalty
        return scored, bool((self.state.phase == ROUND_OVER).any())

    def _close_rounds(self) -> Array:
        state = self.state
        closing = state.phase == ROUND_OVER
        over = closing & self.game.game_over(state)
        assign(state.phase, over, Phase.OVER)
        if self.observer:
            self.observer.finished(self, over)
        going_on = closing ^ over
        if going_on.any():
            state.round += going_on
            self._deal(going_on)
            if self.observer:
                self.observer.dealt(self, going_on)
        return over

    def _deal(self, tables: Array) -> None:
        state, chosen = self.state, np.flatnonzero(tables)
        for start in range(0, len(chosen), _CHUNK):
            index: Any = chosen[start : start + _CHUNK]
            fresh = State.empty(self.rules, len(index))
            if index[-1] - index[0] == len(index) - 1:
                index = slice(index[0], index[-1] + 1)
            fresh.opener[...] = only(state.round[index] > 0, state.opener[:, index])
            keys = chance.derive(self.keys[index], state.game[index])
            self.game.deal(fresh, chance.derive(keys, state.round[index]))
            state.data[:, index] = fresh.data
