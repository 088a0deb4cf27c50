"""A position between turns, as printed card numbers: checking one, laying it out, reading it."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from nimmt_env.engine.rules import MAX_SCORE
from nimmt_env.engine.state import Phase, State
from nimmt_env.plumbing import whole


def read(state: State, table: int) -> dict[str, Any]:
    """The cards and the scores of a table between turns."""
    position: dict[str, Any] = {}
    if state.phase[table] != Phase.DRAFT:
        for key, cards in (("rows", state.rows), ("hands", state.hands[: state.rules.players])):
            position[key] = [[c for c in group if c] for group in cards[..., table].tolist()]
    return position | {"scores": state.scores[:, table].tolist()}


def items(what: str, value: Any, length: int | None = None) -> list[Any]:
    if not isinstance(value, (list, tuple, range)) and np.ndim(value) == 0:
        raise TypeError(f"{what} must be a list, but got {value!r}.")
    if length is not None and len(value) != length:
        raise ValueError(f"{what} must have {length} entries, but has {len(value)}.")
    return list(value)


def lay_cards(state: State, position: Mapping[str, Any], ascending: bool) -> None:
    rules, deck = state.rules, state.rules.deck
    needed = ["rows", "hands", *["pile"] * rules.cooperative]
    if missing := [key for key in needed if key not in position]:
        raise ValueError(f"A position needs {' and '.join(needed)}: add {' and '.join(missing)}.")

    def cards(what: str, value: Any) -> list[int]:
        return [
            card
            if type(card) is int and 0 < card <= deck
            else whole(f"A card in {what}", card, 1, deck)
            for card in items(what, value)
        ]

    rows = [cards("a row", row) for row in items("rows", position["rows"], rules.rows)]
    hands = [cards("a hand", hand) for hand in items("hands", position["hands"], rules.players)]
    if rules.cooperative:
        hands.append(cards("the pile", position["pile"]))
    if len(set(every := list(chain(*rows, *hands)))) < len(every):
        card, times = next(each for each in Counter(every).items() if each[1] > 1)
        raise ValueError(f"Card {card} appears {times} times, but the deck has one of each.")
    sizes = [len(hand) for hand in hands]
    if len(set(sizes)) > 1 or not 1 <= sizes[0] <= rules.hand_size:
        raise ValueError(
            f"All hands must hold the same number of cards, 1 to {rules.hand_size}, "
            f"but they hold {sizes}."
        )
    for index, row in enumerate(rows):
        if not 1 <= len(row) <= rules.row_size:
            raise ValueError(f"A row holds 1 to {rules.row_size} cards, but got {row}.")
        if ascending and row != sorted(row):
            raise ValueError(f"A row must ascend, but got {row}. Write {sorted(row)}.")
        state.rows[index, : len(row), 0] = row
    state.hands[:, : sizes[0], 0] = hands
    state.turn[...] = rules.hand_size - sizes[0]


def lay_scores(state: State, given: Any) -> None:
    rules = state.rules
    top = (rules.target or MAX_SCORE + 1) - 1  # reaching the target would have ended the game
    scores = [whole("A score", score, 0, top) for score in items("scores", given, rules.seats)]
    if rules.cooperative and len(set(scores[:-1])) > 1:
        raise ValueError(f"The team shares one score: repeat it for each player, not {scores}.")
    state.scores[:, 0] = scores
