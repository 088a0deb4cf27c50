"""Moves: what an action number means, how people write it, and checks of the numbers sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from operator import index
from typing import Any

import numpy as np

from nimmt_env.engine.rules import ROW_NAMES, Rules, moves_of
from nimmt_env.engine.state import State
from nimmt_env.engine.variant import Word
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array


@dataclass(frozen=True)
class Move:
    """An action in the game's own terms.

    `kind` is "card", "row" or "wait"; in the variants also "flip", "draft", "go_on", "special",
    "seat", "position" or a house rule's own. `value` is a printed card number, a row or position
    from 0, a special's name, a number of seats after the deciding one ("buffalo" for the buffalo),
    or one of the values that a house rule lists.
    """

    kind: str
    value: int | str | None = None


@cache
def meanings(rules: Rules) -> list[tuple[Move, int | None]]:
    """By slot action: its move, and the place in the hand of the card that is its value."""
    return [
        (Move(kind), place) if values is None else (Move(kind, values[place]), None)
        for kind, values in moves_of(rules).items()
        for place in range(len(rules.actions[kind]))
    ]


def move_of(rules: Rules, slot: int, hand: Array) -> Move:
    move, place = meanings(rules)[slot]
    return move if place is None else Move(move.kind, int(hand[place]))


def word(state: State, table: int, seat: int, slot: int, first: int = 0) -> Word:
    """What `seat`'s legal action says. `first` is the real number of the state's seat 0."""
    move = move_of(state.rules, slot, state.hands[seat, :, table])
    return game_of(state.rules).word(state, table, first + seat, move.kind, move.value)


def choices(state: State, seat: int) -> dict[Word, int]:
    """The slot of each legal move of a deciding `seat`, at a lone table."""
    legal = game_of(state.rules).options(state, seat + 1)[-1, :, 0]
    return {word(state, 0, seat, slot): slot for slot in legal.nonzero()[0].tolist()}


def spellings(rules: Rules, move: Word, names: Sequence[str] | None = None) -> list[str]:
    """The ways to type a move, the one to show first."""
    match move:
        case "row", letter:
            return [letter, f"row {letter}", str(ROW_NAMES.index(letter) + 1)]
        case "player", int(seat) if names:
            return [f"{seat} {names[seat]}", str(seat), names[seat]]
        case "special", "none":
            return ["none", ""]
        case "card" | "draft" | "player" | "special", value:
            return [str(value)]
        case kind, None:
            return [kind]
        case kind, int(number) if kind in _abbreviated(rules):  # as in "f24"
            return [f"{kind[0]}{number}", f"{number}{kind[0]}", f"{kind} {number}"]
    return [f"{move[0]} {move[1]}"]


@cache
def _abbreviated(rules: Rules) -> list[str]:
    """The variant's own kinds of move whose first letter tells them from its others."""
    own = list(rules.actions)[3:]
    letters = [kind[0].lower() for kind in own]
    return [kind for kind in own if letters.count(kind[0].lower()) == 1]


def parse(
    rules: Rules, answer: object, options: dict[Word, int], names: Sequence[str] | None = None
) -> int:
    """The slot that `answer` spells. A bare number is never a row: rows count from 0 elsewhere."""
    numeric = isinstance(answer, Integral) and not isinstance(answer, bool)
    if numeric or isinstance(answer, str):
        for move, slot in options.items():
            spelt = map(_plain, spellings(rules, move, names))
            if _plain(str(answer)) in spelt and not (numeric and move[0] == "row"):
                return slot
    listed = ", ".join(spellings(rules, move, names)[0] for move in options)
    listed = listed or "none, as it must wait"
    raise ValueError(f"{answer!r} is not a legal move. The seat's moves are: {listed}.")


def _plain(answer: str) -> str:
    return " ".join(answer.lower().split())


def action_array(actions: Any, shape: tuple[int, ...]) -> Array:
    """`actions` as an integer array of this shape."""
    try:
        array = np.asarray(actions)
    except ValueError:
        raise ValueError(f"Actions must have shape {shape}, but got uneven lists.") from None
    if array.shape != shape:
        raise ValueError(f"Actions must have shape {shape}, but got {array.shape}.")
    if array.dtype.kind not in "iu":
        raise TypeError(f"Actions must be whole numbers, but got {array.dtype}. Cast them to int.")
    return array


def action_number(action: Any, sender: str) -> int:
    """One action as an int, from an int, a numpy integer or a 0-d array."""
    if type(action) is int and 0 <= action < 256:
        return action
    if action is None:
        raise ValueError(f"There is no action for {sender}, which has a decision to make.")
    try:
        number = index(action)
    except TypeError:
        number = None
    if number is None or isinstance(action, bool):
        raise TypeError(f"The action of {sender} must be one whole number, but got {action!r}.")
    if abs(number) > 2**62:
        raise ValueError(f"The action of {sender} is far out of range: {number}.")
    return number


def allowed(actions: Array, legal: Array) -> Array:
    """Which of N `actions` the (N, actions) mask `legal` allows."""
    return (legal.T & (actions == np.arange(legal.shape[1])[:, None])).any(axis=0)


def first_illegal(actions: Array, legal: Array) -> int | None:
    """The first of N `actions` that the (N, actions) mask `legal` does not allow, if any."""
    fine = allowed(actions, legal)
    return None if fine.all() else int(fine.argmin())


def table_mask(what: str, given: Any, size: int) -> Array:
    mask = np.asarray(given)
    if mask.shape != (size,) or mask.dtype != bool:
        raise ValueError(f"{what} must be a bool array of shape ({size},): one flag per table.")
    return mask


def generator(rng: Any) -> np.random.Generator:
    if not isinstance(rng, np.random.Generator):
        raise TypeError(f"rng must come from numpy.random.default_rng(seed), but got {rng!r}.")
    return rng
