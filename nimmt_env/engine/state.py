"""The facts of many tables: one byte matrix, with a column per table and named slices of rows."""

from collections.abc import Callable
from functools import cache, cached_property
from math import prod
from typing import TYPE_CHECKING, Any, Final, Self, TypeVar, cast

import numpy as np

from nimmt_env.engine.branchless import assign
from nimmt_env.engine.control import when
from nimmt_env.engine.rules import Rules, game_of
from nimmt_env.plumbing import Array, unknown
from nimmt_env.tracing import Traced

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
    """Bytes, or flags, that each table has. An axis is a size, or the name of one in the Rules.

    `top` is its greatest value, by which an observation divides it.
    """

    def __init__(self, *axes: str | int, flag: bool = False, top: int = 255) -> None:
        self.axes, self.top = axes, 1 if flag else top
        self.dtype: np.dtype[Any] = np.dtype(bool if flag else np.uint8)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def shape(self, rules: Rules) -> tuple[int, ...]:
        return tuple(getattr(rules, axis) if isinstance(axis, str) else axis for axis in self.axes)

    def __get__(self, state: "State", owner: type | None = None) -> Array:
        if state is None:
            return self
        part = state._source(self.name) if state._source else self._part(state)
        state.__dict__[self.name] = part
        return part

    def _part(self, state: "State") -> Array:
        rows, shape = state.layout[self.name]
        part = state.data[slice(rows.start, rows.stop) if shape else rows.start, : state.size]
        if len(shape) > 1:
            part = part.reshape(*shape, state.size)
        return part.view(bool) if self.dtype.char == "?" else part

    if TYPE_CHECKING:  # so that `+=` passes; a real one would stop the caching above

        def __set__(self, state: "State", value: Array) -> None: ...


class Counter(Field):
    """Whole numbers that outlast a round, at `rows` of the counters."""

    def __init__(self, *axes: str, rows: int | slice) -> None:
        self.axes, self.dtype, self._rows = axes, np.dtype(np.int32), rows

    def _part(self, state: "State") -> Array:
        return state.counters[self._rows]


class State:
    """Every field has the table axis last. A variant's subclass adds its own fields."""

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

    scores = Counter("seats", rows=slice(-3))
    table, game, round = Counter(rows=-3), Counter(rows=-2), Counter(rows=-1)

    lasting: tuple[str, ...] = ()  # the fields that a game carries into its next deal
    journal = NullJournal()
    compiled = False  # its engine is, and so are the Views of it
    _source: Callable[[str], Array] | None = None

    rules: Rules
    size: int
    layout: dict[str, tuple[range, tuple[int, ...]]]
    data: Array
    counters: Array

    def __init__(self, rules: Rules, data: Array, counters: Array, compiled: bool = False) -> None:
        """`data` may have spare columns; `counters` has exactly one per table."""
        spans, size = layout(type(self), rules), counters.shape[1]
        vars(self).update(
            rules=rules, size=size, layout=spans, data=data, counters=counters, compiled=compiled
        )

    @classmethod
    def empty(cls, rules: Rules, size: int) -> Self:
        height = max(rows.stop for rows, _ in layout(cls, rules).values())
        data = np.zeros((height, size), np.uint8)
        return cls(rules, data, np.zeros((rules.seats + 3, size), np.int32))

    @classmethod
    def of_fields(
        cls, rules: Rules, size: int, source: Callable[[str], Array], compiled: bool = False
    ) -> Self:
        """One without a matrix. It gets each field from `source`, by name, when first read."""
        state = object.__new__(cls)
        spans = layout(cls, rules)
        vars(state).update(rules=rules, size=size, layout=spans, _source=source, compiled=compiled)
        return state

    @cached_property
    def variant(self) -> Any:
        """The object that states the rules."""
        return game_of(self.rules)

    def __setattr__(self, name: str, value: Any) -> None:
        """A field is written into, since binding it anew would cut it loose from the matrix."""
        if name in (fields := fields_of(type(self))):
            if value is not (field := getattr(self, name)):
                field[...] = value
        elif name == "journal":
            vars(self)[name] = value
        else:
            raise AttributeError(unknown("field", name, fields) + " Or declare it as a Field.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.rules, self.data, self.counters, self.compiled)

    def zeros(self, *shape: int, flag: bool = False) -> Array:
        """A new array of bytes, or of flags, with the table axis added."""
        return np.zeros_like(self.phase, bool if flag else np.uint8, shape=(*shape, self.size))

    def mapped(self, function: Callable[[Array], Array], size: int | None = None) -> Self:
        """One with `function` of each field, at `size` tables. numpy makes only those it reads."""
        size = self.size if size is None else size
        state = self.of_fields(
            self.rules, size, lambda name: function(getattr(self, name)), self.compiled
        )
        if isinstance(self.phase, Traced):  # now, and not in whichever loop first reads it
            for name in fields_of(type(self)):
                getattr(state, name)
        return state

    def copy(self) -> Self:
        """To try something on. Leave this one as it is meanwhile."""
        return self.mapped(lambda field: field.copy())

    def only_at(self, tables: Array, work: Callable[[Self], object]) -> None:
        """Do at the masked `tables` what `work` would do at all."""
        for _ in when(tables):
            work(copy := self.copy())
            for name in self.layout:
                if name in vars(copy):
                    assign(getattr(self, name), tables, getattr(copy, name))

    def _like(self, data: Array, counters: Array) -> Self:
        return type(self)(self.rules, data, counters, self.compiled)

    def take(self, tables: Array | None = None) -> Self:
        """A copy of these tables, or of all."""
        if tables is None:
            return self._like(self.data[:, : self.size].copy(), self.counters.copy())
        return self._like(self.data.take(tables, 1), self.counters.take(tables, 1))

    def part(self, start: int, stop: int) -> Self:
        """A run of tables that shares its memory with this state."""
        return self._like(self.data[:, start:stop], self.counters[:, start:stop])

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
        return self._like(self.data[data, tables], self.counters[counters, tables])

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


def turn_to(state: State, seats: Array) -> None:
    """As `State.rotate`, but with no branch on `seats`, so that it can be traced."""
    players = state.rules.players
    for field in fields_of(type(state)).values():
        for axis in _seat_axes(field):
            values = getattr(state, field.name)[(slice(None),) * axis + (slice(players),)]
            for bit in range((players - 1).bit_length()):
                assign(values, (seats & 1 << bit) > 0, np.roll(values, -(1 << bit), axis))


def _restored(rules: Rules, data: Array, counters: Array, compiled: bool) -> State:
    """A house rule's kind of State has no name that pickle could find."""
    return game_of(rules).fields(
        rules, *(np.require(a, None, "W") for a in (data, counters)), compiled
    )


@_cached
def fields_of(kind: type[State]) -> dict[str, Field]:
    members = (member for each in reversed(kind.__mro__) for member in vars(each).values())
    return {member.name: member for member in members if isinstance(member, Field)}


@_cached
def layout(kind: type[State], rules: Rules) -> dict[str, tuple[range, tuple[int, ...]]]:
    """The rows of the matrix that each field takes, and its shape."""
    spans, start = {}, 0
    for name, field in fields_of(kind).items():
        if not isinstance(field, Counter):
            spans[name] = (
                range(start, start := start + prod(field.shape(rules))),
                field.shape(rules),
            )
    return spans


def _seat_axes(field: Field) -> list[int]:
    return [axis for axis, name in enumerate(field.axes) if name in ("players", "seats")]


@_cached
def _rotation(kind: type[State], rules: Rules, seat: int) -> tuple[Array, Array]:
    """The rows that change when `seat` becomes seat 0, and where each comes from."""
    source = []
    for name, (span, shape) in layout(kind, rules).items():
        source.append(rows := np.array(span).reshape(shape))
        for axis in _seat_axes(fields_of(kind)[name]):
            players = np.moveaxis(rows, axis, 0)[: rules.players]
            players[...] = np.roll(players, -seat, axis=0)
    sources = np.concatenate(source, axis=None)
    moved = np.flatnonzero(sources != np.arange(len(sources)))
    return moved, sources[moved]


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
