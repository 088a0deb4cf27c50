"""What one seat may know. Hidden cards are filtered here, and nowhere else."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.branchless import Array, count, index_of, ladder, only, pick, sort_cards
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variant import Fact
from nimmt_env.engine.variants import game_of
from nimmt_env.engine.variants.fan import flip

if TYPE_CHECKING:
    from nimmt_env.play.tables import Tables


def _public(values: Array) -> Array:
    """Batch axis first, and signed, so that users' arithmetic does not wrap round."""
    values = values.astype(bool if values.dtype == bool else np.int32)
    return values.transpose(-1, *range(values.ndim - 1))


def _flat(values: Array) -> Array:
    """(everything else, tables), even when there are no tables."""
    return values.reshape(prod(values.shape[:-1]), values.shape[-1])


@dataclass(frozen=True)
class Outlook:
    """What each card would do if placed at once, a too-low one taking the first cheapest row.

    Every field is (N, cards). Where there is no card, `row` is -1 and the others are 0.
    """

    row: Array  # the row that it goes to
    too_low: Array
    cost: Array  # the bullheads that it takes
    row_length: Array
    row_bullheads: Array
    room: Array  # how many more cards that row holds
    gap: Array  # unseen cards between that row's last card and this one; 0 if too low
    below: Array  # unseen cards lower than this one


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


class View:
    """All that a seat may know at each of N tables, in printed card numbers with 0 for empty.

    A View is a snapshot with the hidden cards erased. Get one from an env, not by construction.
    Seats are listed own seat first, and in `buffalo` the buffalo comes last.
    """

    def __init__(self, state: State, seats: Array | int, tables: Array | None = None) -> None:
        self._state = state.take(tables)  # with the own seat as seat 0
        self._game = game_of(state.rules)
        self.rules: Rules = state.rules
        self.seat: Array = np.full(self._state.size, seats, np.int32)
        self._state.rotate(self.seat)
        self._game.conceal(self._state)

    def __len__(self) -> int:
        return self._state.size

    def __getitem__(self, entries: Array | slice | list[int] | int) -> "View":
        """The View of some entries, chosen by index, slice or mask. The batch axis stays."""
        index = np.atleast_1d(np.arange(len(self))[entries])
        part = View(self._state, 0, index)
        part.seat = self.seat[index]
        return part

    @cached_property
    def table(self) -> Array:
        return _public(self._state.table)

    @cached_property
    def game(self) -> Array:
        """Games finished at this table since it was seeded."""
        return _public(self._state.game)

    @cached_property
    def round(self) -> Array:
        """Rounds finished before this one."""
        return _public(self._state.round)

    @cached_property
    def turn(self) -> Array:
        """Turns finished in this round."""
        return _public(self._state.turn)

    @cached_property
    def phase(self) -> Array:
        """What the table waits for: one of the values in `Phase`."""
        return _public(self._state.phase)

    @cached_property
    def hand(self) -> Array:
        """N, hand_size: ascending, zeros last."""
        return _public(self._state.hands[0])

    @cached_property
    def rows(self) -> Array:
        """N, rows, row_size: one wider in `buffalo`."""
        return _public(self._state.rows)

    @cached_property
    def row_ends(self) -> Array:
        return _public(self._state.ends)

    @cached_property
    def row_lengths(self) -> Array:
        return _public(self._state.lengths)

    @cached_property
    def row_bullheads(self) -> Array:
        return _public(self._state.heads)

    @cached_property
    def cheapest_row(self) -> Array:
        """N: the first row with the fewest bullheads among those that may be taken."""
        return _public(index_of(self._game.cheapest(self._state)))

    @cached_property
    def scores(self) -> Array:
        """N, seats. In `buffalo` each player has the team's pooled, doubled total."""
        return _public(self._state.scores)

    @cached_property
    def revealed(self) -> Array:
        """N, seats: this turn's cards while they are being placed, and 0 between turns."""
        return _public(self._state.revealed)

    @cached_property
    def queue(self) -> Array:
        """N, seats: when each revealed card is placed. 1 is next; 0 is placed, or no card."""
        state = self._state
        waiting = (state.revealed > 0) & (state.order >= state.cursor)
        return _public(only(waiting, state.order - state.cursor + 1))

    @cached_property
    def seen(self) -> Array:
        """N, cards + 1: by card number, it has been in a row or revealed this round."""
        return _public(self._flags(self._shown()))

    @cached_property
    def unseen(self) -> Array:
        """N, cards + 1: by card number, it is in the deck, not seen, and not in the own hand."""
        unseen = ~self._flags(self._accounted)
        unseen[0] = unseen[self.rules.deck + 1 :] = False
        return _public(unseen)

    @cached_property
    def unseen_count(self) -> Array:
        return _public(self.rules.deck - count(self._accounted > 0))

    @cached_property
    def known_hands(self) -> Array:
        """N, players, hand_size: cards that everyone knows to be held, drafted or taken back."""
        known = only(self._game.exposed(self._state), self._state.hands)[: self.rules.players]
        sort_cards(known)
        return _public(known)

    @cached_property
    def legal(self) -> Array:
        """N, actions: in the slot encoding."""
        return _public(self._game.legal(self._state, 1)[0])

    @cached_property
    def history(self) -> History:
        state = self._state
        took = (state.took[:, :, None] & (1 << ladder(self.rules.rows))) > 0
        rows = state.past_ends, state.past_lengths, state.past_heads
        return History(*map(_public, (state.opening, state.played, state.paid, took, *rows)))

    @cached_property
    def extras(self) -> dict[str, Array]:
        """What the variant adds, by name: markers, flips, the draft's pool, specials."""
        return {name: _public(fact.values) for name, fact in self._facts.items()}

    @cached_property
    def outlook(self) -> Outlook:
        """What each card in hand would do if placed at once, under this variant's rules."""
        return self._outlook(self._state.hands[0])

    @cached_property
    def flipped_hand(self) -> Array:
        """N, hand_size: the value of each card if flipped, or 0 if it may not be flipped now."""
        if self.rules.variant != "flip":
            return np.zeros_like(self.hand)
        return _public(only(self._state.flipped[0] == 0, flip(self._state.hands[0])))

    @cached_property
    def flipped_outlook(self) -> Outlook:
        """The outlook of `flipped_hand`."""
        return self._outlook(self.flipped_hand.T.astype(np.uint8))

    def sample(self, rng: np.random.Generator) -> "Tables":
        """Tables that look the same from this seat, with the hidden cards dealt at random."""
        from nimmt_env.play.tables import Tables

        keys = rng.integers(0, 2**64, len(self), np.uint64)
        state = self._imagine(np.arange(len(self)), keys)
        state.rotate(-self.seat % self.rules.players)
        return Tables(state, keys)

    @cached_property
    def _facts(self) -> dict[str, Fact]:
        return self._game.facts(self._state)

    def _shown(self) -> Array:
        """The seen cards, each once, among zeros: (any, N)."""
        state = self._state
        parts = state.opening, state.played, state.returned
        return np.concatenate([_flat(part) for part in parts])

    @cached_property
    def _accounted(self) -> Array:
        """The seen cards and the own hand, each once, among zeros: (any, N)."""
        hand = self._state.hands[0]
        for card in self._state.returned:
            hand = only(hand != card, hand)
        cards = np.concatenate([self._shown(), hand])
        return cards[cards.any(axis=1)]

    def _flags(self, cards: Array) -> Array:
        flags = np.zeros((self.rules.cards + 1, len(self)), bool)
        flags[cards, np.arange(len(self))] = True
        flags[0] = False
        return flags

    def _unseen_below(self, values: Array) -> Array:
        lower = np.maximum(values, 1) - 1
        return lower - count(self._accounted - 1 < lower[:, None])  # 0 wraps round to 255

    def _outlook(self, values: Array) -> Outlook:
        state = self._state
        row, too_low, cost = self._game.outlook(state, values)
        lands = row.any(axis=1)
        below, below_end = self._unseen_below(values), pick(row, self._unseen_below(state.ends))
        gap = only(lands & ~too_low, np.maximum(below, below_end) - np.minimum(below, below_end))
        about_row = [pick(row, fact) for fact in (state.lengths, state.heads)]
        room = pick(row, self._game.room(state))
        index = (index_of(row) + lands).view(np.int8) - 1
        return Outlook(*map(_public, (index, too_low, cost, *about_row, room, gap, below)))

    @cached_property
    def _pool(self) -> tuple[Array, Array]:
        """The cards that may be in hidden places, ascending with zeros last, and their number."""
        free = self.unseen.T & ~self._flags(_flat(self._state.hands))
        cards = only(free, ladder(len(free))) - 1
        return np.sort(cards, axis=0) + 1, free.sum(axis=0)

    def _imagine(self, entries: Array, keys: Array) -> State:
        """A full state for each of `entries`, with the own seat as seat 0."""
        state, (pool, sizes) = self._state.take(entries), self._pool
        held = only(state.phase != Phase.DRAFT, count(state.hands[0] > 0))
        hidden = (state.hands == 0) & (ladder(self.rules.hand_size) < held)
        hidden = _flat(hidden)
        draws = int(hidden.sum(axis=0).max(initial=0))
        if draws:
            drawn = chance.shuffle(pool.take(entries, 1), sizes.take(entries), draws, keys)
            place = np.maximum(hidden.cumsum(axis=0, dtype=np.int16) - 1, 0)
            dealt = only(hidden, np.take_along_axis(drawn, place, axis=0))
            state.hands |= dealt.reshape(state.hands.shape)
        sort_cards(state.hands[: self.rules.players])
        self._game.imagine(state, keys)
        return state
