"""The deck: cards 1 to 104 and their bullheads."""

from typing import Any

import numpy as np

HIGHEST = 104


def _printed_on(card: int) -> int:
    if card == 55:
        return 7
    if card % 11 == 0:
        return 5
    if card % 10 == 0:
        return 3
    return 2 if card % 5 == 0 else 1


# By card number. Card 0 is "no card" everywhere, and is worth nothing.
BULLHEADS = np.array([0, *map(_printed_on, range(1, HIGHEST + 1))], np.uint8)
BULLHEADS.flags.writeable = False


def bullheads(cards: Any) -> Any:
    """The bullheads on one card as an int, or on an array of cards as an array. 0 has none."""
    numbers = np.asarray(cards)
    if numbers.size == 0:
        return np.zeros(numbers.shape, np.int32)
    if numbers.dtype.kind not in "iu":
        raise TypeError(f"Cards are whole numbers, but got {cards!r}.")
    if numbers.min() < 0 or numbers.max() > HIGHEST:
        raise ValueError(f"Cards run from 1 to {HIGHEST}, with 0 for none, but got {cards!r}.")
    return BULLHEADS[numbers].astype(np.int32) if numbers.ndim else int(BULLHEADS[numbers])
