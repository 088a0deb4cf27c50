"""What a variant is: rules to play by, and answers to what views, positions and pictures ask."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from nimmt_env.engine import board, position
from nimmt_env.engine.branchless import first, index_of, indices, one_hot, only, some
from nimmt_env.engine.inheriting import inherit
from nimmt_env.engine.rules import ROW_NAMES, Rules, game_of, moves_of
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.state import Field, NullJournal, Phase, State
from nimmt_env.engine.trials import for_each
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
    team_note: str = ""  # on the one score of a team
    queued: bool = False  # the cards' numbers do not tell the order of placing


class _Landing(NullJournal):
    """Hears where a card goes."""

    def __init__(self, state: State) -> None:
        self.row, self.too_low = state.zeros(state.rules.rows, flag=True), state.zeros(flag=True)

    def placed(self, owner: Array, row: Array, card: Array, value: Array, low: Array) -> None:
        self.row |= row
        self.too_low |= low


class Variant(ABC, Generic[S]):
    # A subclass's own values of these are added to those that it inherits.
    setup: ClassVar[Setup] = Setup()
    fields: ClassVar[type[State]] = State
    public_fields: ClassVar[tuple[Field, ...]] = ()  # those declared on the variant itself
    ascending = True  # every row is in order
    two_ended = False  # a card may also go to the front of a row
    position_keys: tuple[str, ...] = ("rows", "hands", "scores")
    pieces: tuple[str, ...] = ()  # which optional pieces of "features" its players need
    known_cards = 0  # the most cards of a hand that everyone can know

    # These hold only of the class that says so, and not of its subclasses.
    plain_rows = False  # each row's last card, length and bullheads decide what a card does
    one_row_choice = False  # only a turn's first card can be too low

    alone = ""  # why it combines with no other variant
    deal_example: Mapping[str, str] = {"rows": "...", "hands": "..."}  # all that chance decides
    condition = ""  # on its other way to play a card
    marker_moved = "marker moved"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        inherit(cls)

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.moves = {kind: slice(each.start, each.stop) for kind, each in rules.actions.items()}
        self.wait = rules.actions["wait"].start
        self.actions = sum(map(len, rules.actions.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        """By its Rules, which carry a house rule's class."""
        return game_of, (self.rules,)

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
    def place(self, state: S, owner: Array, chosen: Array) -> None: ...
    @abstractmethod
    def price(self, state: S, rows: Array, owner: Array) -> Array: ...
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

    def bullheads(self, state: S, cards: Array) -> Array:
        """What is printed on any `cards`."""
        return board.bullheads(state, cards)

    def prices(self, state: S) -> Array:
        """By row, what taking it would cost the seat whose card is next."""
        owner, none = first(state.order == state.cursor), state.zeros()
        rows = (one_hot(none + row, self.rules.rows) for row in range(self.rules.rows))
        return np.stack([none + self.price(state, row, owner) for row in rows]).astype(np.uint8)

    def paid(self, state: S) -> Array:
        """By seat, the bullheads taken in the latest step, before a team pools them."""
        return state.cost if self.rules.cooperative else self.penalties(state).astype(np.uint8)

    def questions(self) -> tuple[int, int]:
        """How many decisions besides the cards a turn may ask for, one seat at a time.

        The second number is how many further such runs of decisions a round may need.
        """
        rows = 1 if self.one_row_choice else self.rules.seats
        return rows * (self.rules.row_choice == "agent"), 0

    # For views.

    def legal(self, state: S, seats: int) -> Array:
        """(seats, actions, tables): the first seats' options, or wait where they are not asked."""
        deciding = state.deciding[:seats]
        legal = self.options(state, seats) & deciding[:, None]
        legal[:, self.wait] = ~deciding
        return legal

    def outlook(self, state: S, cards: Array, values: Array) -> tuple[Array, Array, Array]:
        """Seat 0 places each of (cards, tables) at once, on a copy: the row, if too low, the cost.

        `values` are what the cards are played as.
        """

        def place(trial: S, held: Array, card: Array, value: Array) -> tuple[Array, Array, Array]:
            trial.journal = landing = _Landing(trial)
            trial.cost[...] = trial.cleared[...] = 0
            self.suppose(trial, card, value)
            self.place(trial, held & (indices(self.rules.seats) == 0), self.cheapest(trial))
            return landing.row, landing.too_low, self.paid(trial)[0]

        return for_each(state, place, (cards > 0) & some(state.lengths > 0), cards, values)

    def suppose(self, state: S, card: Array, value: Array) -> None:
        """Make it as if seat 0 had revealed `card`, played as `value`."""
        state.revealed[0] = card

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
        own = [kind for kind, of in moves_of(self.rules).items() if of is None and kind != "card"]
        legal = self.options(state, 1)[0] if own else state.hands[0]
        return {kind: only(legal[self.moves[kind]], state.hands[0]) for kind in own}

    def taken_back(self, state: S) -> Array:
        """(any, tables): cards that were revealed, and are in a hand again."""
        return state.revealed[:0]

    def exposed(self, state: S) -> Array:
        """Which cards in `state.hands` everyone knows."""
        return np.zeros_like(state.hands, bool)

    def conceal(self, state: S) -> None:
        """Erase all that seat 0 may not know."""
        state.hands[1:] = 0

    def imagine(self, state: S, keys: Array) -> None:
        """Draw at random whatever `conceal` erased besides the hands."""

    def facts(self, state: S) -> dict[str, Fact]:
        by: dict[Any, str] = {("players",): "seat", ("seats",): "seat", ("rows",): "row"}
        return {
            each.name: Fact(getattr(state, each.name), each.top, "", by.get(each.axes, ""))
            for each in self.public_fields
        }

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
