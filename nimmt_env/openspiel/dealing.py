"""The deal as chance events: a card for each row, and then each hand from its lowest card up.

Dealing a hand in order gives it one history instead of `hand_size!`, which is what keeps the trees
of small boards small. The probabilities are those of a shuffled deck. Action 0 deals card 1.
"""

from collections.abc import Sequence
from functools import cache
from math import comb
from typing import NamedTuple, Self

import numpy as np

from nimmt_env.engine.rules import Rules

Cards = tuple[int, ...]


class Deal(NamedTuple):
    """As far as it has come."""

    cards: Cards
    free: tuple[int, ...]  # the actions of the cards left in the deck, ascending
    first: int  # the place in `free` of the lowest that may come next
    probs: Sequence[float]  # of those from there on; none when the deal is whole

    @classmethod
    def begun(cls, rules: Rules) -> Self:
        return cls((), tuple(range(rules.deck)), 0, _of_being_lowest(rules.deck, 1))

    def actions(self) -> tuple[int, ...]:
        return self.free[self.first : self.first + len(self.probs)]

    def after(self, action: int, rules: Rules) -> "Deal":
        cards, place = (*self.cards, action + 1), self.free.index(action, self.first)
        free = self.free[:place] + self.free[place + 1 :]
        seat, held = divmod(len(cards) - rules.rows, rules.hand_size)
        if seat < 0:
            return Deal(cards, free, 0, _of_being_lowest(len(free), 1))
        if seat == rules.players:
            return Deal(cards, (), 0, ())
        first = place if held else 0
        return Deal(cards, free, first, _of_being_lowest(len(free) - first, rules.hand_size - held))


@cache
def _of_being_lowest(cards: int, drawn: int) -> Sequence[float]:
    higher = range(cards - 1, drawn - 2, -1)
    return [comb(left, drawn - 1) / comb(cards, drawn) for left in higher]


def size(rules: Rules) -> int:
    return rules.rows + rules.players * rules.hand_size


def split(rules: Rules, dealt: Cards) -> tuple[Cards, list[Cards]]:
    """The rows' cards and each seat's, as far as they have been `dealt`."""
    starts = range(rules.rows, size(rules), rules.hand_size)
    return dealt[: rules.rows], [dealt[start : start + rules.hand_size] for start in starts]


def redeal(rules: Rules, dealt: Cards, seat: int, rng: np.random.Generator) -> Cards:
    """An unfinished deal, with all that `seat` has not seen of it drawn afresh."""

    def shuffled(above: int, gone: Cards) -> Cards:
        return tuple(rng.permutation(np.setdiff1d(range(above + 1, rules.deck + 1), gone)).tolist())

    rows, hands = split(rules, dealt)
    own = (hands[seat] + shuffled(max(hands[seat], default=0), rows))[: rules.hand_size]
    hands = split(rules, (0,) * rules.rows + shuffled(0, rows + own))[1][:-1]
    hands.insert(seat, own)
    return (*rows, *(card for hand in hands for card in sorted(hand)))[: len(dealt)]
