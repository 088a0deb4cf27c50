"""Small pieces that kernels share. Each mirrors a numpy function, and tests hold them equal."""

from typing import Any

import numpy as np

from nimmt_env.backends.compiling import inline
from nimmt_env.backends.lanes import spread, where
from nimmt_env.engine.chance import GOLDEN, MIX_1, MIX_2

_LOW = np.uint64(0xFFFFFFFF)


@inline
def bullheads(card: Any) -> Any:
    fives = where(card % 10 == 0, 3, where(card % 5 == 0, 2, 1))
    return where(card % 11 == 0, where(card == 55, 7, 5), fives) & (card != 0)


@inline
def derive(key: Any, label: Any) -> Any:
    z = key + np.uint64(label + 1) * GOLDEN
    z = (z ^ (z >> np.uint64(30))) * MIX_1
    z = (z ^ (z >> np.uint64(27))) * MIX_2
    return z ^ (z >> np.uint64(31))


@inline
def shuffle(pile: Any, size: int, draws: int, key: Any, out: Any, lane: int) -> None:
    """Draw from the `size` bytes that start at `pile` into one lane of `out`'s rows."""
    for place in range(0, draws, 2):
        bits = derive(key, place >> 1)
        other = place + np.int64((bits >> np.uint64(32)) * np.uint64(size - place) >> np.uint64(32))
        out[place, lane] = pile[0, other]
        pile[0, other] = pile[0, place]
        if place + 1 < draws:
            left = np.uint64(size - place - 1)
            other = place + 1 + np.int64((bits & _LOW) * left >> np.uint64(32))
            out[place + 1, lane] = pile[0, other]
            pile[0, other] = pile[0, place + 1]


@inline
def sort_rows(cards: Any, size: int) -> None:
    for sweep in range(size):
        for left in range(sweep & 1, size - 1, 2):
            low, high = cards[left], cards[left + 1]
            cards[left], cards[left + 1] = min(low, high), max(low, high)


@inline
def cheapest(heads: Any, rows: int) -> Any:
    """The first row with the fewest bullheads."""
    fewest, row = heads[0], spread(0)
    for other in range(1, rows):
        row = where(heads[other] < fewest, other, row)
        fewest = min(fewest, heads[other])
    return row


@inline
def destination(ends: Any, rows: int, card: Any) -> Any:
    """The row whose last card is the closest below `card`, or 255."""
    closest, row = spread(0), spread(255)
    for other in range(rows):
        better = (ends[other] < card) & (ends[other] > closest)
        closest, row = where(better, ends[other], closest), where(better, other, row)
    return row


@inline
def lookup(values: Any, size: int, index: Any) -> Any:
    """`values[index]` in each lane, or 0 where the index is `size` or more."""
    found = spread(0)
    for entry in range(size):
        found |= values[entry] & (index == entry)
    return found


@inline
def pull(hand: Any, size: int, slot: Any) -> Any:
    """Remove and return the card at `slot`, closing the gap. A slot past the end takes none."""
    card = lookup(hand, size, slot)
    for place in range(size - 1):
        hand[place] = where(slot <= place, hand[place + 1], hand[place])
    hand[size - 1] &= slot >= size
    return card


@inline
def unseen_below(known: Any, size: int, card: Any) -> Any:
    """`known` lists cards less 1, so that an empty place is 255."""
    lower = max(card, 1) - 1
    unseen = lower
    for entry in range(size):
        unseen += known[entry] < lower
    return unseen
