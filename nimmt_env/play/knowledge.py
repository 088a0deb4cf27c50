"""What one seat may know. Hidden cards are filtered here, and nowhere else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from nimmt_env.backends import run
from nimmt_env.engine import chance
from nimmt_env.engine.branchless import index_of, indices
from nimmt_env.engine.control import by_line
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase, State, turn_to
from nimmt_env.engine.variants import game_of
from nimmt_env.play import counting, outlooks
from nimmt_env.play.moves import action_array, generator
from nimmt_env.play.outlooks import Landing, Outlook, RowOutlook
from nimmt_env.plumbing import Array, whole
from nimmt_env.tracing import tree_map


def selection(entries: Any, size: int) -> Array:
    """The indices that an index, a slice, a list or a mask picks out."""
    index = np.atleast_1d(np.arange(size)[entries])
    if index.ndim > 1:
        raise IndexError("Choose by one index, a slice, or a flat list or mask.")
    return index


@dataclass(frozen=True)
class History:
    """The round so far. Seats are own seat first; turns that have not been played are 0."""

    opening: Array  # N, rows, row_size: the rows as the round began
    played: Array  # N, turns, seats
    paid: Array  # N, turns, seats: bullheads taken
    took: Array  # N, turns, seats, rows: bool
    row_ends: Array  # N, turns, rows: the rows that the cards were chosen against,
    row_lengths: Array  # their lengths,
    row_bullheads: Array  # and their bullheads


def as_seen_from(copy: State, seats: Array) -> State:
    """Make a `copy` of some tables what a View of them holds, in a way that can be traced."""
    turn_to(copy, seats)
    copy.variant.conceal(copy)
    return copy


def _history(state: State) -> History:
    took = (state.took[:, :, None] & (1 << indices(state.rules.rows))) > 0
    rows = state.past_ends, state.past_lengths, state.past_heads
    return History(state.opening, state.played, state.paid, took, *rows)


def _extras(state: State) -> dict[str, Array]:
    return {name: fact.values for name, fact in state.variant.facts(state).items()}


def legal(state: State) -> Array:
    return state.variant.legal(state, 1)[0]


def _field(read: Callable[[State], Any], doc: str = "", compiled: bool = False) -> Any:
    """What `read` gives for the seat's copy of the table. Only what takes long is `compiled`."""
    field = cached_property(lambda self: self._ask(read, compiled=compiled))
    field.__doc__ = doc
    return field


class Fields:
    """What a View tells. Each is a function of the state, which `_ask` runs on some backend."""

    rules: Rules

    def _ask(self, read: Callable[..., Any], *arrays: Any, compiled: bool = False) -> Any:
        """`read(state, *arrays)`, with the batch axis first, and signed."""
        raise NotImplementedError

    def _cards(self, given: Any) -> Any:
        """(N, k) cards as (k, N) bytes."""
        raise NotImplementedError

    table: Array = _field(lambda state: state.table)
    game: Array = _field(lambda state: state.game, "Games finished here since it was seeded.")
    round: Array = _field(lambda state: state.round, "Rounds finished before this one.")
    turn: Array = _field(lambda state: state.turn, "Turns finished in this round.")
    phase: Array = _field(lambda state: state.phase, "What the table waits for, from `Phase`.")
    deciding: Array = _field(lambda state: state.deciding[0], "This seat has a decision to make.")
    hand: Array = _field(lambda state: state.hands[0], "N, hand_size: ascending, zeros last.")
    rows: Array = _field(lambda state: state.rows, "N, rows, row_size: one wider in `buffalo`.")
    row_ends: Array = _field(lambda state: state.ends)
    row_lengths: Array = _field(lambda state: state.lengths)
    row_bullheads: Array = _field(lambda state: state.heads)
    cheapest_row: Array = _field(
        lambda state: index_of(state.variant.cheapest(state)),
        "N: the first row with the fewest bullheads among those that may be taken.",
    )
    scores: Array = _field(
        lambda state: state.scores,
        "N, seats. In `buffalo` each player has the team's pooled, doubled total.",
    )
    revealed: Array = _field(
        lambda state: state.revealed,
        "N, seats: this turn's cards while they are being placed, and 0 between turns.",
    )
    queue: Array = _field(
        counting.queue,
        "N, seats: when each revealed card is placed. 1 is next; 0 is placed, or no card.",
    )
    seen: Array = _field(
        counting.seen, "N, cards + 1: by card number, it has been in a row or revealed this round."
    )
    unseen: Array = _field(
        counting.unseen,
        "N, cards + 1: by card number, it is in the deck, not seen, and not in the own hand.",
    )
    unseen_count: Array = _field(counting.unseen_count)
    known_hands: Array = _field(
        counting.known_hands,
        "N, players, hand_size: cards that everyone knows to be held, drafted or taken back.",
    )
    legal: Array = _field(legal, "N, actions: in the slot encoding.", compiled=True)
    history: History = _field(_history)
    extras: dict[str, Array] = _field(
        _extras, "What the variant adds, by name: markers, flips, the draft's pool, specials."
    )
    outlook: Outlook = _field(
        outlooks.hand_outlook,
        "What each card in hand would do if placed at once, under this variant's rules.",
        compiled=True,
    )
    flipped_hand: Array = _field(
        lambda state: state.variant.flipped_hand(state),
        "N, hand_size: the value of each card if flipped, or 0 if it may not be flipped now.",
    )
    flipped_outlook: Outlook = _field(
        outlooks.flipped_outlook, "The outlook of `flipped_hand`.", compiled=True
    )
    row_outlook: RowOutlook = _field(
        outlooks.row_outlook, "At a row choice, what taking each row would lead to.", compiled=True
    )
    greedy_slot: Array = _field(
        outlooks.greedy_slot,
        "N: the cheapest card if placed at once; then the smallest gap; then the lowest.",
        compiled=True,
    )

    def landing(self, cards: Any, turn: int | None = None) -> Landing:
        """What any (N, k) cards would do if placed now, or on the rows that `turn` began with."""
        if turn is None:
            return self._ask(outlooks.landing, self._cards(cards), compiled=True)
        turn, cards = whole("turn", turn, 0, self.rules.hand_size - 1), self._cards(cards)
        if not game_of(self.rules).plain_rows:
            raise ValueError(
                f"The history of {self.rules.variant} does not keep all that decides where a card "
                "goes, so a past turn cannot be judged. Ask at the time, without turn=."
            )
        turns = np.full(cards.shape[1], turn, np.uint8)
        return self._ask(outlooks.past_landing, cards, turns, compiled=True)

    def unseen_below(self, cards: Any) -> Array:
        """For any (N, k) cards: how many unseen cards are lower."""
        return self._ask(counting.unseen_below, self._cards(cards))


class Columns(Fields):
    """A View's fields as the rules keep them: mostly bytes, with the entries on the last axis."""

    by_line = staticmethod(by_line)

    def __init__(self, state: State) -> None:
        self._state, self.rules = state, state.rules

    def _ask(self, read: Callable[..., Any], *arrays: Any, compiled: bool = False) -> Any:
        return read(self._state, *arrays)

    def _cards(self, given: Any) -> Any:
        return given


@cache
def _of_state(function: Callable[[Columns], Any]) -> Callable[[State], Any]:
    return lambda state: function(Columns(state))


def _public(values: Array) -> Array:
    """Batch axis first, and signed, so that users' arithmetic does not wrap round."""
    values = values.astype(bool if values.dtype.char == "?" else np.int32)
    return values.T if values.ndim < 3 else values.transpose(-1, *range(values.ndim - 1))


class Knowledge(Fields):
    """The fields in numpy arrays, from a copy of the tables that is turned to each seat."""

    def __init__(self, state: State, seats: Array | int, tables: Array | None = None) -> None:
        self._game, self.rules = state.variant, state.rules
        self.seat: Array = np.full(state.size if tables is None else len(tables), seats, np.int32)
        self._state = state.seen_from(self.seat, tables)
        self._game.conceal(self._state)

    def __len__(self) -> int:
        return self._state.size

    def __getitem__(self, entries: Array | slice | list[int] | int) -> Self:
        """Some entries, chosen by index, slice or mask. The batch axis stays."""
        index = selection(entries, len(self))
        part = type(self)(self._state, 0, index)
        part.seat = self.seat[index]
        return part

    @property
    def columns(self) -> Columns:
        return Columns(self._state.copy())

    def compute(self, function: Callable[[Columns], Any]) -> Any:
        """`function(view.columns)`, with the entries first again, and compiled if the tables are.

        Write it as a house rule, though it may use float32 too. Pass the same one at each call.
        """
        if len(self) == 1 and not self._state.compiled:  # numpy would sum its floats in pairs
            return tree_map(lambda each: each[:1], self[[0, 0]].compute(function))
        return run(_of_state(function), self._state, table_first=True)

    def random_actions(self, rng: np.random.Generator) -> Array:
        """N: a uniformly random legal action."""
        bits = chance.random_bits(generator(rng), (len(self),))
        return chance.any_of(self.legal.T, bits).astype(np.int64)

    def routine_actions(self, slots: Any, rng: np.random.Generator) -> Array:
        """`slots` where a card is to be played, and a plain default for every other decision.

        The defaults: the first cheapest row, no special, and otherwise a random legal action.
        """
        slots, playing = action_array(slots, (len(self),)), self.phase == Phase.PLAY
        if np.count_nonzero(playing) == len(playing):
            return slots
        routine, wait = self._game.routine(self._state), self._game.wait
        actions = np.where(playing, slots, routine)
        other = ~playing & (routine == wait) & (self.turn < self.rules.hand_size)
        if other.any():
            actions[other] = self.random_actions(rng)[other]
        return np.where(self.deciding, actions, wait)

    def _ask(self, read: Callable[..., Any], *arrays: Any, compiled: bool = False) -> Any:
        state = self._state
        return tree_map(_public, run(read, state, *arrays) if compiled else read(state, *arrays))

    def _cards(self, given: Any) -> Array:
        cards = np.asarray(given)
        if cards.ndim != 2 or len(cards) != len(self) or cards.dtype.kind not in "iu":
            raise ValueError(
                f"Give whole numbers of shape ({len(self)}, k): some cards for each entry. "
                f"Got {cards.dtype} of shape {cards.shape}."
            )
        for extreme in (cards.min(initial=0), cards.max(initial=0)):
            whole("A card", extreme, 0, self.rules.cards)
        return np.ascontiguousarray(cards.T, np.uint8)

    @cached_property
    def _free(self) -> Array:
        """(cards + 1, N): by card number, it may be in a hidden place."""
        return self.unseen.T & ~counting.by_number(self._state, counting.flat(self._state.hands))
