"""What one seat may know. Hidden cards are filtered here, and nowhere else."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.branchless import count, index_of, indices, only, pick, some, sort_cards
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variant import Fact
from nimmt_env.engine.variants import game_of
from nimmt_env.play import outlooks
from nimmt_env.play.moves import action_array, generator
from nimmt_env.play.outlooks import Landing, Outlook, RowOutlook, public
from nimmt_env.play.sampling import flat
from nimmt_env.plumbing import Array, whole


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


class Knowledge:
    """The fields of a View, and all that follows from them."""

    def __init__(self, state: State, seats: Array | int, tables: Array | None = None) -> None:
        self._game = game_of(state.rules)
        self.rules: Rules = state.rules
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

    @cached_property
    def table(self) -> Array:
        return public(self._state.table)

    @cached_property
    def game(self) -> Array:
        """Games finished at this table since it was seeded."""
        return public(self._state.game)

    @cached_property
    def round(self) -> Array:
        """Rounds finished before this one."""
        return public(self._state.round)

    @cached_property
    def turn(self) -> Array:
        """Turns finished in this round."""
        return public(self._state.turn)

    @cached_property
    def phase(self) -> Array:
        """What the table waits for: one of the values in `Phase`."""
        return public(self._state.phase)

    @cached_property
    def deciding(self) -> Array:
        """This seat has a decision to make."""
        return public(self._state.deciding[0])

    @cached_property
    def hand(self) -> Array:
        """N, hand_size: ascending, zeros last."""
        return public(self._state.hands[0])

    @cached_property
    def rows(self) -> Array:
        """N, rows, row_size: one wider in `buffalo`."""
        return public(self._state.rows)

    @cached_property
    def row_ends(self) -> Array:
        return public(self._state.ends)

    @cached_property
    def row_lengths(self) -> Array:
        return public(self._state.lengths)

    @cached_property
    def row_bullheads(self) -> Array:
        return public(self._state.heads)

    @cached_property
    def cheapest_row(self) -> Array:
        """N: the first row with the fewest bullheads among those that may be taken."""
        return public(index_of(self._game.cheapest(self._state)))

    @cached_property
    def scores(self) -> Array:
        """N, seats. In `buffalo` each player has the team's pooled, doubled total."""
        return public(self._state.scores)

    @cached_property
    def revealed(self) -> Array:
        """N, seats: this turn's cards while they are being placed, and 0 between turns."""
        return public(self._state.revealed)

    @cached_property
    def queue(self) -> Array:
        """N, seats: when each revealed card is placed. 1 is next; 0 is placed, or no card."""
        state = self._state
        waiting = (state.revealed > 0) & (state.order >= state.cursor)
        return public(only(waiting, state.order - state.cursor + 1))

    @cached_property
    def seen(self) -> Array:
        """N, cards + 1: by card number, it has been in a row or revealed this round."""
        return public(self._flags(np.concatenate(self._shown())))

    @cached_property
    def unseen(self) -> Array:
        """N, cards + 1: by card number, it is in the deck, not seen, and not in the own hand."""
        unseen = ~self._flags(self._accounted)
        unseen[0] = unseen[self.rules.deck + 1 :] = False
        return public(unseen)

    @cached_property
    def unseen_count(self) -> Array:
        return public(self.rules.deck - count(self._accounted > 0))

    @cached_property
    def known_hands(self) -> Array:
        """N, players, hand_size: cards that everyone knows to be held, drafted or taken back."""
        known = only(self._game.exposed(self._state), self._state.hands)[: self.rules.players]
        sort_cards(known)
        return public(known)

    @cached_property
    def legal(self) -> Array:
        """N, actions: in the slot encoding."""
        return public(self._game.legal(self._state, 1)[0])

    @cached_property
    def history(self) -> History:
        state = self._state
        took = (state.took[:, :, None] & (1 << indices(self.rules.rows))) > 0
        rows = state.past_ends, state.past_lengths, state.past_heads
        return History(*map(public, (state.opening, state.played, state.paid, took, *rows)))

    @cached_property
    def extras(self) -> dict[str, Array]:
        """What the variant adds, by name: markers, flips, the draft's pool, specials."""
        return {name: public(fact.values) for name, fact in self._facts.items()}

    @cached_property
    def outlook(self) -> Outlook:
        """What each card in hand would do if placed at once, under this variant's rules."""
        return self._outlook(self._state.hands[0])._public()

    @cached_property
    def flipped_hand(self) -> Array:
        """N, hand_size: the value of each card if flipped, or 0 if it may not be flipped now."""
        return public(self._game.flipped_hand(self._state))

    @cached_property
    def flipped_outlook(self) -> Outlook:
        """The outlook of `flipped_hand`."""
        return self._outlook(self._game.flipped_hand(self._state))._public()

    @cached_property
    def row_outlook(self) -> RowOutlook:
        """At a row choice, what taking each row would lead to."""
        return outlooks.row_outlook(self._state, self.legal)

    @cached_property
    def greedy_slot(self) -> Array:
        """N: the cheapest card if placed at once; then the smallest gap; then the lowest."""
        playing = self.phase == Phase.PLAY
        if not playing.any():
            return np.zeros(len(self), np.int32)  # skip the outlook
        outlook = self.outlook
        keys = (outlook.cost.T << 16 | outlook.gap.T << 8) + np.int32(1 << 30) * (self.hand.T == 0)
        slots = (keys | np.arange(len(keys), dtype=np.int32)[:, None]).min(axis=0) & 255
        return slots * playing

    def landing(self, cards: Any, turn: int | None = None) -> Landing:
        """What any (N, k) cards would do if placed now, or on the rows that `turn` began with."""
        if turn is not None:
            turn = whole("turn", turn, 0, self.rules.hand_size - 1)
        return outlooks.landing(self._state, self._cards(cards), turn)

    def unseen_below(self, cards: Any) -> Array:
        """For any (N, k) cards: how many unseen cards are lower."""
        return public(self._unseen_below(np.minimum(self._cards(cards), self.rules.deck + 1)))

    def random_actions(self, rng: np.random.Generator) -> Array:
        """N: a uniformly random legal action."""
        bits = chance.random_bits(generator(rng), (len(self),))
        return chance.any_of(self.legal.T, bits).astype(np.int64)

    def routine_actions(self, slots: Any, rng: np.random.Generator) -> Array:
        """`slots` where a card is to be played, and a plain default for every other decision.

        The defaults: the first cheapest row, no special, and otherwise a random legal action.
        """
        slots, playing = action_array(slots, (len(self),)), self.phase == Phase.PLAY
        if playing.all():
            return slots
        routine, wait = self._game.routine(self._state), self._game.wait
        actions = np.where(playing, slots, routine)
        other = ~playing & (routine == wait) & (self.turn < self.rules.hand_size)
        if other.any():
            actions[other] = self.random_actions(rng)[other]
        return np.where(self.deciding, actions, wait)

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
    def _facts(self) -> dict[str, Fact]:
        return self._game.facts(self._state)

    def _shown(self) -> list[Array]:
        """The seen cards, each once, among zeros: each is (any, N)."""
        state = self._state
        return [flat(state.opening), flat(state.played), self._game.taken_back(state)]

    @cached_property
    def _accounted(self) -> Array:
        """The seen cards and the own hand, each once, among zeros: (any, N)."""
        hand = self._state.hands[0]
        if len(back := self._game.taken_back(self._state)):
            hand = only(~(hand == back[:, None]).any(axis=0), hand)
        cards = np.concatenate([*self._shown(), hand])
        return cards.compress(cards.any(axis=1), axis=0)

    def _flags(self, cards: Array) -> Array:
        flags = np.zeros((self.rules.cards + 1, len(self)), bool)
        flags[cards, np.arange(len(self))] = True
        flags[0] = False
        return flags

    def _unseen_below(self, values: Array) -> Array:
        lower = values - (values > 0).view(np.uint8)
        return lower - count(self._accounted - 1 < lower[..., None, :])  # 0 wraps round to 255

    def _outlook(self, values: Array) -> Outlook:
        """Of (cards, N) `values`, with fields of that shape, as bytes."""
        state, game = self._state, self._game
        row, too_low, cost = game.outlook(state, values)
        below = self._unseen_below(values)
        below_end = pick(row, self._unseen_below(game.neighbours(state, values)))
        gap = only(some(row) ^ too_low, np.maximum(below, below_end) - np.minimum(below, below_end))
        length, heads = pick(row, state.lengths), pick(row, state.heads)
        room = pick(row, game.room(state))
        return Outlook(outlooks.row_numbers(row), too_low, cost, length, heads, room, gap, below)

    @cached_property
    def _free(self) -> Array:
        """(cards + 1, N): by card number, it may be in a hidden place."""
        return self.unseen.T & ~self._flags(flat(self._state.hands))
