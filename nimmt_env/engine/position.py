"""A position between turns, as printed card numbers: checking one, laying it out, reading it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from nimmt_env.engine.rules import MAX_SCORE, Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.engine.variants.pro import Pro
from nimmt_env.engine.variants.specials import SPECIALS
from nimmt_env.plumbing.checks import one_of, whole

_VARIANT_KEYS = {
    "pro": ("first",),
    "even_odd": ("marker",),
    "mountain": ("marker", "direction"),
    "jumping_cow": ("marker",),
    "buffalo": ("pile", "specials"),
}


def position_keys(rules: Rules) -> tuple[str, ...]:
    return ("rows", "hands", "scores", *_VARIANT_KEYS.get(rules.variant, ()))


def lay_out(rules: Rules, position: Mapping[str, Any]) -> State:
    """One table in `position`. An impossible position raises ValueError or TypeError."""
    state, game = State.empty(rules, 1), game_of(rules)
    if isinstance(game, Pro):
        state.opener[whole("first", position.get("first", 0), 0, rules.players - 1)] = True
    if isinstance(game, Pro) and "rows" not in position and "hands" not in position:
        game.open_draft(state)
    else:
        _lay_cards(state, position)
        game.open_round(state)
    if "marker" in position or "direction" in position:
        _lay_marker(state, position)
    if rules.variant == "jumping_cow" and not (state.marker & (state.lengths < 5)).any():
        raise ValueError("The cow fills a slot: give it a row with at most four cards.")
    if "specials" in position:
        _lay_specials(state, position["specials"])
    if "scores" in position:
        _lay_scores(state, position["scores"])
    return state


def read(state: State, table: int) -> dict[str, Any]:
    """The position of a table between turns, as `lay_out` takes it."""
    rules = state.rules
    hands = [[card for card in hand if card] for hand in state.hands[..., table].tolist()]
    position: dict[str, Any] = {}
    if state.phase[table] != Phase.DRAFT:
        position["rows"] = [[c for c in row if c] for row in state.rows[..., table].tolist()]
        position["hands"] = hands[: rules.players]
    position["scores"] = state.scores[:, table].tolist()
    if rules.variant == "pro":
        position["first"] = int(state.opener[:, table].argmax())
    if "marker" in position_keys(rules):
        position["marker"] = int(state.marker[:, table].argmax())
    if rules.variant == "mountain":
        position["direction"] = 1 if state.forward[table] else -1
    if rules.variant == "buffalo":
        position["pile"] = hands[-1]
        position["specials"] = [SPECIALS[k - 1] for k in state.specials[:, table].tolist() if k]
    return position


def _items(what: str, value: Any, length: int | None = None) -> list[Any]:
    if not isinstance(value, list | tuple | range) and np.ndim(value) == 0:
        raise TypeError(f"{what} must be a list, but got {value!r}.")
    if length is not None and len(value) != length:
        raise ValueError(f"{what} must have {length} entries, but has {len(value)}.")
    return list(value)


def _lay_cards(state: State, position: Mapping[str, Any]) -> None:
    rules = state.rules
    needed = ["rows", "hands", *["pile"] * (rules.variant == "buffalo")]
    if missing := [key for key in needed if key not in position]:
        raise ValueError(f"A position needs {' and '.join(needed)}: add {' and '.join(missing)}.")

    def cards(what: str, value: Any) -> list[int]:
        return [whole(f"A card in {what}", card, 1, rules.deck) for card in _items(what, value)]

    rows = [cards("a row", row) for row in _items("rows", position["rows"], rules.rows)]
    hands = [cards("a hand", hand) for hand in _items("hands", position["hands"], rules.players)]
    if rules.variant == "buffalo":
        hands.append(cards("the pile", position["pile"]))
    for card, times in Counter(c for group in rows + hands for c in group).items():
        if times > 1:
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
        if row != sorted(row) and rules.variant not in ("mountain", "flip"):
            raise ValueError(f"A row must ascend, but got {row}. Write {sorted(row)}.")
        state.rows[index, : len(row), 0] = row
    state.hands[:, : sizes[0], 0] = hands
    state.turn[...] = rules.hand_size - sizes[0]


def _lay_marker(state: State, position: Mapping[str, Any]) -> None:
    last = state.rules.rows - 1
    row = whole("marker", position.get("marker", last), 0, last)
    state.marker[:, 0] = np.arange(last + 1) == row
    direction = whole("direction", position.get("direction", -1), -1, 1)
    if direction == 0:
        raise ValueError("direction must be -1 (towards the first row) or 1, but got 0.")
    state.forward[...] = row == 0 or (direction == 1 and row < last)  # it bounces at the ends


def _lay_specials(state: State, names: Any) -> None:
    kinds = [SPECIALS.index(one_of("special", n, SPECIALS)) + 1 for n in _items("specials", names)]
    if kinds and max(Counter(kinds).values()) > 2:
        raise ValueError(f"There are two of each special, but got {list(names)}.")
    state.specials[: len(kinds), 0] = kinds


def _lay_scores(state: State, given: Any) -> None:
    rules = state.rules
    top = (rules.target or MAX_SCORE + 1) - 1  # reaching the target would have ended the game
    scores = [whole("A score", score, 0, top) for score in _items("scores", given, rules.seats)]
    if rules.variant == "buffalo" and len(set(scores[:-1])) > 1:
        raise ValueError(f"The team shares one score: repeat it for each player, not {scores}.")
    state.scores[:, 0] = scores
