"""The facts of many tables: one byte matrix, with a column per table and named slices of rows."""

from functools import cache
from math import prod
from typing import TYPE_CHECKING, Any, Final, Self, TypeVar, cast

import numpy as np

from nimmt_env.engine.rules import Rules
from nimmt_env.plumbing import Array

F = TypeVar("F")
_FEW = 12  # tables, which one indexing call copies and rotates faster than slices do


def _cached(function: F) -> F:
    """`cache`, whose own type does not count a class as hashable."""
    return cast(F, cache(cast(Any, function)))


class Phase:
    """What a table is waiting for. These are plain ints, to compare with arrays."""

    OVER: Final = 0  # nothing: the game has ended
    PLAY: Final = 1  # a card from every player
    ROW: Final = 2  # the row that a too-low card takes
    DRAFT: Final = 3  # pro: the next pick
    CONFER: Final = 4  # buffalo: go on, or begin a special
    SPECIAL: Final = 5  # buffalo: the next part of the special in use
    ROUND_OVER: Final = 6  # nothing: as `observe` sees a round that another follows


PLACING: Final = 7  # a phase that a table passes through inside a step


class NullJournal:
    """Hears the rules' reports when nobody has asked for them. A `Journal` keeps them."""

    def revealed(self, playing: Array, values: Array) -> None: ...
    def placed(self, owner: Array, row: Array, card: Array, value: Array, low: Array) -> None: ...
    def taking(self, owner: Array, rows: Array) -> None: ...
    def marked(self, before: Array, after: Array) -> None: ...
    def settle(self) -> None: ...


class Field:
    """A slice of the matrix. Each axis is a size, or the name of one in the Rules."""

    def __init__(self, *axes: str | int, flag: bool = False) -> None:
        self.axes, self.flag = axes, flag

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, state: "State", owner: type | None = None) -> Array:
        rows, shape = state.layout[self.name]
        part = state.data[slice(rows.start, rows.stop) if shape else rows.start, : state.size]
        if len(shape) > 1:
            part = part.reshape(*shape, state.size)
        state.__dict__[self.name] = part = part.view(bool) if self.flag else part
        return part

    if TYPE_CHECKING:  # so that `+=` passes; a real one would stop the caching above

        def __set__(self, state: "State", value: Array) -> None: ...


class State:
    """Every field has the table axis last. Write into the fields; never rebind them.

    A variant's subclass adds its own fields.
    """

    phase = Field()
    turn = Field()  # finished turns of this round
    deciding = Field("players", flag=True)
    hands = Field("seats", "hand_size")  # ascending, zeros last; the buffalo's is its pile
    rows = Field("rows", "row_width")
    ends = Field("rows")  # each row's last card,
    lengths = Field("rows")  # its number of cards,
    heads = Field("rows")  # and its bullheads

    # The turn in progress.
    revealed = Field("seats")
    order = Field("seats")  # when each seat's card is placed, from 0
    cursor = Field()  # cards placed so far
    cost = Field("seats")  # bullheads taken in the latest step
    cleared = Field("seats")  # rows taken in the latest step, one bit each

    # The round's public history, by turn.
    opening = Field("rows", "row_width")
    played = Field("hand_size", "seats")
    paid = Field("hand_size", "seats")
    took = Field("hand_size", "seats")
    past_ends = Field("hand_size", "rows")
    past_lengths = Field("hand_size", "rows")
    past_heads = Field("hand_size", "rows")

    lasting: tuple[str, ...] = ()  # the fields that a game carries into its next deal
    journal = NullJournal()

    def __init__(self, rules: Rules, data: Array, counters: Array) -> None:
        """`data` may have spare columns; `counters` has exactly one per table."""
        self.rules, self.data, self.counters = rules, data, counters
        self.layout = layout(type(self), rules)
        self.size: int = counters.shape[1]
        self.scores = counters[:-3]  # seats, tables
        self.table, self.game, self.round = counters[-3], counters[-2], counters[-1]

    @classmethod
    def empty(cls, rules: Rules, size: int) -> Self:
        height = max(rows.stop for rows, _ in layout(cls, rules).values())
        data = np.zeros((height, size), np.uint8)
        return cls(rules, data, np.zeros((rules.seats + 3, size), np.int32))

    def __reduce__(self) -> tuple[Any, ...]:
        # Copying the fields one by one would cut them loose from the matrix.
        return type(self), (self.rules, self.data, self.counters)

    def take(self, tables: Array | None = None) -> Self:
        """A copy of these tables, or of all."""
        if tables is None:
            return type(self)(self.rules, self.data[:, : self.size].copy(), self.counters.copy())
        return type(self)(self.rules, self.data.take(tables, 1), self.counters.take(tables, 1))

    def part(self, start: int, stop: int) -> Self:
        """A run of tables that shares its memory with this state."""
        return type(self)(self.rules, self.data[:, start:stop], self.counters[:, start:stop])

    def turn_on_show(self) -> int:
        """At a lone table: the turn being placed or, between turns, the last one."""
        return max(self.turn.item() - (not self.revealed.any()), 0)

    def seen_from(self, seats: Array, tables: Array | None = None) -> Self:
        """A copy of these tables, or of all, in which `seats[entry]` is seat 0."""
        if len(seats) > _FEW:
            (state := self.take(tables)).rotate(seats)
            return state
        tables = np.arange(self.size) if tables is None else tables
        data, counters = (each.take(seats, 1) for each in _sources(type(self), self.rules))
        return type(self)(self.rules, self.data[data, tables], self.counters[counters, tables])

    def rotate(self, seats: Array) -> None:
        """Renumber each table's players, so that `seats[table]` becomes seat 0."""
        players = self.rules.players
        for seat in range(1, players):
            tables: Any = np.flatnonzero(seats == seat)
            if len(tables) == 0:
                continue
            if tables[-1] - tables[0] == len(tables) - 1:
                tables = slice(tables[0], tables[-1] + 1)
            moved, source = _rotation(type(self), self.rules, seat)
            block = self.data[:, tables]
            block[moved] = block[source]
            if not isinstance(tables, slice):
                self.data[:, tables] = block
            scores = self.scores[:players, tables]
            self.scores[:players, tables] = np.concatenate([scores[seat:], scores[:seat]])


@_cached
def _fields(kind: type[State]) -> list[Field]:
    members = (member for each in reversed(kind.__mro__) for member in vars(each).values())
    return [member for member in members if isinstance(member, Field)]


@_cached
def layout(kind: type[State], rules: Rules) -> dict[str, tuple[range, tuple[int, ...]]]:
    """The rows of the matrix that each field takes, and its shape."""
    spans, start = {}, 0
    for field in _fields(kind):
        shape = tuple(getattr(rules, a) if isinstance(a, str) else a for a in field.axes)
        spans[field.name] = range(start, start := start + prod(shape)), shape
    return spans


@_cached
def _rotation(kind: type[State], rules: Rules, seat: int) -> tuple[Array, Array]:
    """The rows that change when `seat` becomes seat 0, and where each comes from."""
    moved, source = [], []
    for field in _fields(kind):
        for axis, name in enumerate(field.axes):
            if name in ("players", "seats"):
                span, shape = layout(kind, rules)[field.name]
                rows = np.moveaxis(np.array(span).reshape(shape), axis, 0)
                moved.append(rows[: rules.players].ravel())
                source.append(np.roll(rows[: rules.players], -seat, axis=0).ravel())
    return np.concatenate(moved), np.concatenate(source)


@_cached
def _sources(kind: type[State], rules: Rules) -> tuple[Array, Array]:
    """(rows, new seat 0): where each row of `data`, and of `counters`, comes from."""
    blank = kind.empty(rules, 0)
    data = np.tile(np.arange(len(blank.data)), (rules.players, 1))
    counters = np.tile(np.arange(len(blank.counters)), (rules.players, 1))
    for seat in range(rules.players):
        moved, source = _rotation(kind, rules, seat)
        data[seat, moved] = source
        counters[seat, : rules.players] = np.roll(np.arange(rules.players), -seat)
    return data.T.copy(), counters.T.copy()
