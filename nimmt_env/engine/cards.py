"""The deck: cards 1 to 104 and their bullheads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nimmt_env.plumbing import Array, whole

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


def checked_values(given: Any, cards: int) -> tuple[int, ...] | None:
    """The bullheads that a user gives the cards from 1, or None if they are the standard ones."""
    listed = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(listed, Sequence) or isinstance(listed, str | bytes):
        raise TypeError(f"bullheads must list a value for each card from 1, but got {given!r}.")
    if len(listed) != cards:
        raise ValueError(
            f"bullheads must list {cards} values, one for each card from 1, but has {len(listed)}."
        )
    values = [whole(f"The bullheads of card {n}", each, 0) for n, each in enumerate(listed, 1)]
    return None if values == BULLHEADS[1 : cards + 1].tolist() else tuple(values)


def by_card(values: tuple[int, ...] | None) -> Array:
    """Checked values in the form of BULLHEADS. Cards beyond the deck have none."""
    if values is None:
        return BULLHEADS
    return np.frombuffer(bytes([0, *values]).ljust(len(BULLHEADS), b"\0"), np.uint8)
