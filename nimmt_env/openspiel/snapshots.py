"""A table as a value that never changes, so that a clone of a game need not copy it."""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from threading import Lock

import numpy as np

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State
from nimmt_env.engine.variants import game_of
from nimmt_env.play.moves import spellings, word
from nimmt_env.play.tables import Tables, View
from nimmt_env.plumbing import Array

Slots = tuple[int, ...]
_ONLY = np.zeros(1, int)  # table


class Snapshot:
    """One moment of a round. `slots` led to it from the one `before`, unless it was just dealt."""

    def __init__(self, state: State, legal: Array, before: "Snapshot | None", slots: Slots) -> None:
        self.state, self.before, self.slots = state, before, slots
        self.phase: int = state.phase.item()
        self.legal, self.deciders = _options(legal.tobytes(), len(legal), game_of(state.rules).wait)

    def view(self, seat: int) -> View:
        return View(self.state, seat)

    def spell(self, seat: int, slot: int) -> str:
        return spellings(self.state.rules, word(self.state, 0, seat, slot))[0]

    def joined(self, chosen: Slots) -> Slots:
        """Every seat's action, from those of the deciders. The others wait."""
        if len(chosen) == len(self.legal):
            return chosen
        given = dict(zip(self.deciders, chosen, strict=True))
        return tuple([given.get(seat, slots[0]) for seat, slots in enumerate(self.legal)])

    def trajectory(self) -> "list[Snapshot]":
        """The round's moments up to this one."""
        return [*self.before.trajectory(), self] if self.before else [self]

    @cached_property
    def public_history(self) -> str:
        """The moves of the round so far, all of which are public."""
        if not (before := self.before):
            return ""
        moves = (before.spell(seat, self.slots[seat]) for seat in before.deciders)
        return f"{before.public_history} | {' '.join(moves)}"

    @cached_property
    def margins(self) -> list[float]:
        return game_of(self.state.rules).margins(self.state.scores)[:, 0].tolist()


@lru_cache(4096)
def _options(mask: bytes, players: int, wait: int) -> tuple[tuple[Slots, ...], Slots]:
    """Each seat's legal slots, and the seats that have a decision."""
    by_seat = np.frombuffer(mask, bool).reshape(players, -1)
    legal = tuple(tuple(np.flatnonzero(each).tolist()) for each in by_seat)
    return legal, tuple(seat for seat, slots in enumerate(legal) if slots != (wait,))


class Stepper:
    """One real table, on which a snapshot is laid out to be moved."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self._lock = rules, Lock()
        self._engine = Tables.deal(1, 0, rules=rules)._engine
        self._laid_out: State | None = None

    def deal(
        self, rows: Sequence[int], hands: Sequence[Sequence[int]], last: Snapshot | None
    ) -> Snapshot:
        """A new round. `last` is how the one before it ended."""
        state = self._engine.parse({"rows": [[card] for card in rows], "hands": hands})
        if last:
            state.scores[...], state.round[...] = last.state.scores, last.state.round + 1
        with self._lock:
            self._lay_out(state)
            return Snapshot(state, self._engine.legal()[0], None, ())

    def step(self, snapshot: Snapshot, slots: Slots) -> Snapshot:
        """A round that ends stays as it ended: the next deal is not the engine's to make."""
        engine, ended = self._engine, []
        with self._lock:
            self._lay_out(snapshot.state)
            self._laid_out = None
            engine.step(np.array([slots]), closed=lambda _, state: ended.append(state))
            if ended:
                return Snapshot(ended[0], self._waiting, snapshot, slots)
            self._laid_out = state = engine.state.take()
            return Snapshot(state, engine.legal()[0], snapshot, slots)

    def _lay_out(self, state: State) -> None:
        if state is not self._laid_out:
            self._laid_out = None
            self._engine.arrange(state, _ONLY)
            self._engine.state.round[...], self._laid_out = state.round, state

    @cached_property
    def _waiting(self) -> Array:
        game = self._engine.game
        return game.legal(game.empty(1), self.rules.players)[..., 0]


stepper_of = cache(Stepper)
