"""What a variant is: rules to play by, and answers to what views, positions and pictures ask."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from nimmt_env.engine import position
from nimmt_env.engine.branchless import index_of, only, pick, some
from nimmt_env.engine.rules import ROW_NAMES, Rules
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.state import Phase, State
from nimmt_env.plumbing import Array

S = TypeVar("S", bound=State)
Word = tuple[str, Any]  # a move as people write it: ("card", 55), ("row", "B")


class Fact(NamedTuple):
    """Something public that a variant adds to the game."""

    values: Array  # table axis last
    top: int  # the greatest value
    meaning: str
    by: str = ""  # "seat", "row" or "card", if it has one value for each


@dataclass(frozen=True)
class Hints:
    """What a variant adds to the drawing of one table."""

    marks: Mapping[int, list[str]] = field(default_factory=dict)  # by row
    notes: Mapping[int, str] = field(default_factory=dict)  # by seat
    cow: int | None = None  # its row
    pool: Sequence[int] = ()  # cards that lie open in place of the rows
    specials: Sequence[str] = ()
    footnote: str = ""
    queued: bool = False  # the cards' numbers do not tell the order of placing


class Variant(ABC, Generic[S]):
    setup: ClassVar[Setup]
    fields: ClassVar[type[State]] = State
    plain_rows = True  # each row's last card, length and bullheads decide what a card does
    ascending = True  # every row is in order
    position_keys: tuple[str, ...] = ("rows", "hands", "scores")
    pieces: tuple[str, ...] = ()  # which optional pieces of "features" its players need
    known_cards = 0  # the most cards of a hand that everyone can know
    deal_example: Mapping[str, str] = {"rows": "...", "hands": "..."}  # all that chance decides
    condition = ""  # on its other way to play a card
    marker_moved = "marker moved"

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.wait = rules.actions["wait"].start
        self.actions = sum(map(len, rules.actions.values()))

    # The rules. `Classic` states them, and says what each method does.

    @abstractmethod
    def deal(self, state: S, keys: Array) -> None: ...
    @abstractmethod
    def open_round(self, state: S) -> None: ...
    @abstractmethod
    def options(self, state: S, seats: int) -> Array: ...
    @abstractmethod
    def step(self, state: S, actions: Array) -> None: ...
    @abstractmethod
    def destination(self, state: S, value: Array) -> Array: ...
    @abstractmethod
    def room(self, state: S) -> Array: ...
    @abstractmethod
    def cheapest(self, state: S) -> Array: ...
    @abstractmethod
    def game_over(self, state: S) -> Array: ...
    @abstractmethod
    def penalties(self, state: S) -> Array: ...
    @abstractmethod
    def margins(self, bullheads: Array) -> Array: ...
    @abstractmethod
    def win_shares(self, scores: Array) -> Array: ...

    # For views.

    def legal(self, state: S, seats: int) -> Array:
        """(seats, actions, tables): the first seats' options, or wait where they are not asked."""
        deciding = state.deciding[:seats]
        legal = self.options(state, seats) & deciding[:, None]
        legal[:, self.wait] = ~deciding
        return legal

    def outlook(self, state: S, values: Array) -> tuple[Array, Array, Array]:
        """For (cards, tables) values each placed at once: the row, if too low, and the cost."""
        row = self.destination(state, values)
        too_low = (values > 0) & ~some(row) & some(state.lengths > 0)
        row |= too_low[:, None] & self.cheapest(state)
        takes = too_low | some(row & (self.room(state) == 0))
        return row, too_low, only(takes, pick(row, state.heads))

    def neighbours(self, state: S, values: Array) -> Array:
        """By row, the card that each of (cards, tables) `values` would lie next to."""
        return state.ends

    def routine(self, state: S) -> Array:
        """By table, the plainest answer to a question in mid-turn, or wait where there is none."""
        cheapest = self.rules.hand_size + index_of(self.cheapest(state))
        return np.where(state.phase == Phase.ROW, cheapest, np.uint8(self.wait))

    def flipped_hand(self, state: S) -> Array:
        """What each of seat 0's cards could count as instead, or 0."""
        return np.zeros_like(state.hands[0])

    def offered(self, state: S) -> dict[str, Array]:
        """By each kind of its own moves that names cards, in order: seat 0's (actions, tables)."""
        return {}

    def taken_back(self, state: S) -> Array:
        """(any, tables): cards that were revealed, and are in a hand again."""
        return state.revealed[:0]

    def exposed(self, state: S) -> Array:
        """Which cards in `state.hands` everyone knows."""
        return np.zeros(state.hands.shape, bool)

    def conceal(self, state: S) -> None:
        """Erase all that seat 0 may not know."""
        state.hands[1:] = 0

    def imagine(self, state: S, keys: Array) -> None:
        """Draw at random whatever `conceal` erased besides the hands."""

    def facts(self, state: S) -> dict[str, Fact]:
        return {}

    # For positions.

    def empty(self, size: int) -> Any:
        return self.fields.empty(self.rules, size)

    def lay(self, state: S, given: Mapping[str, Any]) -> None:
        """Put a position on one empty table. An impossible one raises ValueError or TypeError."""
        position.lay_cards(state, given, self.ascending)
        self.open_round(state)

    def read(self, state: S, table: int) -> dict[str, Any]:
        """The position of a table between turns, as `lay` takes it."""
        return position.read(state, table)

    # For people. Where no table is named, `state` has only one.

    def word(self, state: S, table: int, seat: int, kind: str, value: Any) -> Word:
        return kind, ROW_NAMES[value] if kind == "row" else value

    def question(self, state: S) -> str:
        """What the deciding seats are asked."""
        return "Play a card" if state.phase == Phase.PLAY else "Your card fits no row. Take one"

    def telling(self, state: S, word: Word) -> str:
        """What a lone decider does by this move, with {} for its value; empty if unremarkable."""
        return ""

    def hints(self, state: S) -> Hints:
        return Hints()
