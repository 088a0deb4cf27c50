"""The facts of many tables: one byte matrix, with a column per table and named slices of rows."""

from functools import cache
from math import prod
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from nimmt_env.engine.branchless import Array
from nimmt_env.engine.rules import Rules


class Phase:
    """What a table is waiting for. These are plain ints, to compare with arrays."""

    OVER: Final = 0  # nothing: the game has ended
    PLAY: Final = 1  # a card from every player
    ROW: Final = 2  # the row that a too-low card takes
    DRAFT: Final = 3  # pro: the next pick
    CONFER: Final = 4  # buffalo: go on, or begin a special
    SPECIAL: Final = 5  # buffalo: the next part of the special in use


# Phases that a table passes through inside a step, and that users never see.
PLACING: Final = 6
ROUND_OVER: Final = 7


class _Field:
    """A slice of the matrix. Each axis is a size, or the name of one in the Rules."""

    def __init__(self, *axes: str | int, flag: bool = False, variants: str = "") -> None:
        self.axes, self.flag, self.variants = axes, flag, variants.split()

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def shape(self, rules: Rules) -> tuple[int, ...]:
        if self.variants and rules.variant not in self.variants:
            return (0,)
        return tuple(getattr(rules, a) if isinstance(a, str) else a for a in self.axes)

    def __get__(self, state: "State", owner: type | None = None) -> Array:
        rows = state.layout[self.name]
        part = state.data[rows.start : rows.stop, : state.size]
        part = part.reshape(*state.shapes[self.name], state.size)
        state.__dict__[self.name] = part = part.view(bool) if self.flag else part
        return part

    if TYPE_CHECKING:  # so that `+=` passes; a real one would stop the caching above

        def __set__(self, state: "State", value: Array) -> None: ...


class State:
    """Every field has the table axis last. Write into the fields; never rebind them."""

    phase = _Field()
    turn = _Field()  # finished turns of this round
    deciding = _Field("players", flag=True)
    hands = _Field("seats", "hand_size")  # ascending, zeros last; the buffalo's is its pile
    rows = _Field("rows", "row_width")
    ends = _Field("rows")  # each row's last card,
    lengths = _Field("rows")  # its number of cards,
    heads = _Field("rows")  # and its bullheads

    # The turn in progress.
    revealed = _Field("seats")
    order = _Field("seats")  # when each seat's card is placed, from 0
    cursor = _Field()  # cards placed so far
    cost = _Field("seats")  # bullheads taken in the latest step
    cleared = _Field("seats")  # rows taken in the latest step, one bit each

    # The round's public history, by turn.
    opening = _Field("rows", "row_width")
    played = _Field("hand_size", "seats")
    paid = _Field("hand_size", "seats")
    took = _Field("hand_size", "seats")
    past_ends = _Field("hand_size", "rows")
    past_lengths = _Field("hand_size", "rows")
    past_heads = _Field("hand_size", "rows")

    # Variants. A field has no rows in a game that does not use it.
    opener = _Field("players", flag=True, variants="pro")  # who picks first
    marker = _Field("rows", flag=True, variants="even_odd mountain jumping_cow")
    forward = _Field(flag=True, variants="mountain")  # the marker heads for the last row
    flipped = _Field("players", variants="flip")  # the turn of the flip from 1, or 0
    specials = _Field(16, variants="buffalo")  # kinds from 1: two face up, then the pile
    spent = _Field(8, variants="buffalo")  # specials used, by kind
    using = _Field(variants="buffalo")  # the special in use,
    stage = _Field(variants="buffalo")  # how many of its parts are done,
    subject = _Field("seats", flag=True, variants="buffalo")  # the seat it names,
    source = _Field("rows", flag=True, variants="buffalo")  # the row that it pushes from,
    pushed = _Field(variants="buffalo")  # and the card that it pushes
    roomy = _Field("rows", flag=True, variants="buffalo")  # under a Take 7
    stopped = _Field("rows", flag=True, variants="buffalo")
    liftable = _Field("rows", flag=True, variants="buffalo")
    returned = _Field(2, variants="buffalo")  # cards taken back and still held

    def __init__(self, rules: Rules, data: Array, counters: Array) -> None:
        """`data` may have spare columns; `counters` has exactly one per table."""
        self.rules, self.data, self.counters = rules, data, counters
        self.layout, self.shapes = layout(rules), _shapes(rules)
        self.size: int = counters.shape[1]
        self.scores = counters[:-3]  # seats, tables
        self.table, self.game, self.round = counters[-3:]

    @classmethod
    def empty(cls, rules: Rules, size: int, columns: int = 0) -> "State":
        height = max(rows.stop for rows in layout(rules).values())
        data = np.zeros((height, max(size, columns)), np.uint8)
        return cls(rules, data, np.zeros((rules.seats + 3, size), np.int32))

    def __reduce__(self) -> tuple[Any, ...]:
        # Copying the fields one by one would cut them loose from the matrix.
        return State, (self.rules, self.data, self.counters)

    def take(self, tables: Array | None = None) -> "State":
        """A copy of these tables, or of all."""
        if tables is None:
            return State(self.rules, self.data[:, : self.size].copy(), self.counters.copy())
        return State(self.rules, self.data.take(tables, 1), self.counters.take(tables, 1))

    def part(self, start: int, stop: int) -> "State":
        """A run of tables that shares its memory with this state."""
        return State(self.rules, self.data[:, start:stop], self.counters[:, start:stop])

    def rotate(self, seats: Array) -> None:
        """Renumber each table's players, so that `seats[table]` becomes seat 0."""
        players = self.rules.players
        for seat in range(1, players):
            tables: Any = np.flatnonzero(seats == seat)
            if len(tables) == 0:
                continue
            if tables[-1] - tables[0] == len(tables) - 1:
                tables = slice(tables[0], tables[-1] + 1)
            moved, source = _rotation(self.rules, seat)
            block = self.data[:, tables]
            block[moved] = block[source]
            if not isinstance(tables, slice):
                self.data[:, tables] = block
            scores = self.scores[:players, tables]
            self.scores[:players, tables] = np.concatenate([scores[seat:], scores[:seat]])


_FIELDS = [field for field in vars(State).values() if isinstance(field, _Field)]


@cache
def _shapes(rules: Rules) -> dict[str, tuple[int, ...]]:
    return {field.name: field.shape(rules) for field in _FIELDS}


@cache
def layout(rules: Rules) -> dict[str, range]:
    """The rows of the matrix that each field takes."""
    spans, start = {}, 0
    for name, shape in _shapes(rules).items():
        spans[name] = range(start, start := start + prod(shape))
    return spans


@cache
def _rotation(rules: Rules, seat: int) -> tuple[Array, Array]:
    """The rows that change when `seat` becomes seat 0, and where each comes from."""
    moved, source = [], []
    for field in _FIELDS:
        for axis, name in enumerate(field.axes):
            if name in ("players", "seats") and layout(rules)[field.name]:
                rows = np.reshape(layout(rules)[field.name], field.shape(rules))
                rows = np.moveaxis(rows, axis, 0)[: rules.players]
                moved.append(rows.ravel())
                source.append(np.roll(rows, -seat, axis=0).ravel())
    return np.concatenate(moved), np.concatenate(source)
