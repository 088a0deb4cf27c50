"""Tables to step through, and a seat's View of them. Each can be made from the other."""

from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any, Self

import numpy as np

from nimmt_env.backends import engine_for, make_engine
from nimmt_env.engine import chance
from nimmt_env.engine.core import Engine, IllegalActionError
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase
from nimmt_env.play import sampling
from nimmt_env.play.events import Watch, reporting
from nimmt_env.play.knowledge import Knowledge, selection
from nimmt_env.play.moves import action_array, first_illegal, generator, table_mask
from nimmt_env.plumbing import Array, one_of, revised, whole
from nimmt_env.render import Drawing

_MAX_NUMBER = 2**31 - 1


class View(Knowledge):
    """All that a seat may know at each of N tables, in printed card numbers with 0 for empty.

    A View is a snapshot with the hidden cards erased. Get one from an env, from Tables or from
    `rebuild_view`. Seats are listed own seat first, and in `buffalo` the buffalo comes last.
    """

    def sample(
        self, rng: np.random.Generator, weights: Any = None, *, backend: str = "auto"
    ) -> "Tables":
        """Tables that look the same from this seat, with the hidden cards dealt at random.

        `weights` is (N, players - 1, cards + 1): how likely each next seat is to hold each card.
        """
        keys = chance.random_keys(generator(rng), len(self))
        state, free = self._state.take(), self._free
        if weights is not None:
            free = sampling.believe(state, free, weights, rng)
        sampling.imagine(state, sampling.pile_of(free), keys)
        state.rotate(-self.seat % self.rules.players)
        engine = engine_for(state, backend)
        engine.keys = keys
        engine.next_round(state.phase == Phase.ROUND_OVER)
        return Tables(engine)


class Tables:
    """Games with no observations or rewards, in slot actions. A finished game stays finished.

    Make them with `deal`, `from_position`, `View.sample` or `Record.start`.
    """

    def __init__(self, engine: Engine) -> None:
        if not isinstance(engine, Engine):
            raise TypeError("Make Tables with Tables.deal(n) or Tables.from_position(position).")
        self._engine, self._state = engine, engine.state
        self.rules, self.backend = engine.rules, engine.backend

    @classmethod
    def deal(
        cls,
        tables: int,
        seed: int | Sequence[int] | None = None,
        *,
        first: int = 0,
        rules: Rules | None = None,
        backend: str = "auto",
        threads: int = 1,
        **fields: Any,
    ) -> Self:
        """The games that a BatchEnv deals from `seed`, at its tables from number `first` on."""
        rules = revised(Rules, rules, fields, list(signature(cls.deal).parameters)[:-1])
        engine = make_engine(rules, tables, backend, threads)
        engine.state.table += whole("first", first, 0, _MAX_NUMBER - engine.size)
        engine.seed(seed)
        engine.new_game()
        return cls(engine)

    @classmethod
    def from_position(
        cls, position: Mapping[str, Any], tables: int = 1, seed: int | None = None, **options: Any
    ) -> Self:
        """`position` at every table. `seed` deals any later rounds; `options` are as in `deal`."""
        if not isinstance(position, Mapping):
            raise TypeError(f"A position is a dict with rows and hands, but got {position!r}.")
        engine = cls.deal(tables, seed, **options)._engine
        for key in position:
            one_of("position key", key, engine.game.position_keys)
        engine.arrange(engine.parse(position), np.arange(engine.size))
        return cls(engine)

    def __len__(self) -> int:
        return self._engine.size

    def __getitem__(self, tables: Any) -> Self:
        """Independent copies of some tables, chosen by index, slice or mask."""
        return type(self)(self._engine.take(selection(tables, len(self))))

    def copy(self) -> Self:
        return type(self)(self._engine.take())

    __copy__ = copy

    @property
    def numbers(self) -> Array:
        """What each table is called in `View.table`. A copy keeps its number until given one."""
        numbers = self._state.table.copy()
        numbers.flags.writeable = False  # assign them all at once
        return numbers

    @numbers.setter
    def numbers(self, numbers: Any) -> None:
        self._state.table[...] = self._one_each("table number", numbers, len(self), _MAX_NUMBER)

    @property
    def legal(self) -> Array:
        """(tables, players, actions), in the slot encoding."""
        return self._engine.legal()

    @property
    def deciding(self) -> Array:
        """(tables, players): who has a decision. The others' one legal action is wait."""
        return self._state.deciding.T.copy()

    @property
    def phase(self) -> Array:
        return self._state.phase.astype(np.int32)

    @property
    def round(self) -> Array:
        return self._state.round.copy()

    @property
    def turn(self) -> Array:
        return self._state.turn.astype(np.int32)

    @property
    def done(self) -> Array:
        return self._state.phase == Phase.OVER

    @property
    def hands(self) -> Array:
        """(tables, players, hand_size): every hand, hidden or not."""
        return self._state.hands[: self.rules.players].transpose(2, 0, 1).astype(np.int32)

    @property
    def scores(self) -> Array:
        """(tables, seats), from seat 0."""
        return self._state.scores.T.copy()

    @property
    def margins(self) -> Array:
        """(tables, players): each score minus the others' mean, or minus the buffalo's."""
        return self._engine.game.margins(self._state.scores).T.astype(float)

    @property
    def win_shares(self) -> Array:
        """(tables, players): each player's share of the win, and 0 until the game is over."""
        return (self._engine.game.win_shares(self._state.scores) * self.done).T

    def view(self, seat: Any, tables: Any = None) -> View:
        """From one seat, or from one seat per entry, at these tables or at all."""
        index = None if tables is None else selection(tables, len(self))
        last, size = self.rules.players - 1, len(self if index is None else index)
        if np.ndim(seat) == 0:
            return View(self._state, whole("seat", np.asarray(seat).item(), 0, last), index)
        return View(self._state, self._one_each("seat", seat, size, last), index)

    @staticmethod
    def _one_each(what: str, given: Any, size: int, most: int) -> Array:
        values = np.asarray(given)
        if values.shape != (size,) or values.dtype.kind not in "iu":
            raise ValueError(f"Give {size} {what}s as whole numbers: one per table.")
        for extreme in (values.min(initial=0), values.max(initial=0)):
            whole(what, extreme, 0, most)
        return values

    def random_actions(self, rng: np.random.Generator) -> Array:
        """A uniformly random legal action for every seat."""
        shape = self.rules.players, len(self)
        return self._engine.random_actions(chance.random_bits(generator(rng), shape))

    def step(self, actions: Any, idle: Array | None = None, watch: Watch | None = None) -> Array:
        """Apply (tables, players) slot actions, and return the (tables, seats) bullheads scored.

        Tables marked in `idle` stand still. An illegal action raises, and changes nothing.
        After the step, `watch` is called with each Event of it.
        """
        if idle is not None:
            idle = table_mask("idle", idle, len(self))
        actions = action_array(actions, (len(self), self.rules.players))
        try:
            return self._engine.step(actions, idle, reporting(watch))[0]
        except IllegalActionError:
            self._require_legal(actions, self.deciding, idle)
            raise

    def _require_legal(self, actions: Array, asked: Array, idle: Array | None) -> None:
        tables, seats = np.nonzero(asked if idle is None else asked & ~idle[:, None])
        legal = self.legal[tables, seats]
        if (bad := first_illegal(actions[tables, seats], legal)) is not None:
            raise IllegalActionError(
                f"Seat {seats[bad]} at table {tables[bad]} is yours to play, and what it was sent "
                f"is not legal: give it one of the actions {np.flatnonzero(legal[bad]).tolist()}."
            ) from None

    def draw(
        self, table: int = 0, seat: int | None = None, names: Sequence[str] | None = None
    ) -> Drawing:
        """One table with the hand of `seat` and the cards that all know, or with every hand."""
        return Drawing(self._state, table, seat, names)


def a_view(given: View) -> View:
    if not isinstance(given, View):
        raise TypeError(f"Give a View, as from tables.view(seat), not {type(given).__name__}.")
    return given
