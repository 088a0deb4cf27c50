"""The Agent protocol, and the adapter that makes a plain function one."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from numbers import Integral
from types import SimpleNamespace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.branchless import Array
from nimmt_env.engine.state import Phase
from nimmt_env.engine.variants.buffalo import GO_ON
from nimmt_env.play.view import View
from nimmt_env.plumbing.checks import unknown


@runtime_checkable
class Agent(Protocol):
    def act(self, view: View, rng: np.random.Generator) -> Array:
        """One slot action for each entry of `view`, all of which have a decision to make."""


class AgentError(ValueError):
    """An agent raised an exception or made an illegal move. The message shows the position."""


def blame(name: str, fault: str, view: View, entry: int) -> AgentError:
    seat = Seat(view, entry)
    revealed = f", revealed {seat.revealed}" if any(seat.revealed) else ""
    return AgentError(
        f"Agent {name!r} {fault}\nPosition: table {seat.table}, seat {seat.seat}, round "
        f"{seat.round + 1}, turn {seat.turn + 1}; rows {seat.rows}, hand {seat.hand}{revealed}; "
        f"legal actions {np.flatnonzero(seat.legal).tolist()}."
    )


def routine_actions(view: View, rng: np.random.Generator, slots: Array) -> Array:
    """`slots` where a card is to be played, and a plain default for every other decision.

    The defaults: the first cheapest row, no special, and otherwise a random legal action.
    """
    phase = view.phase
    if (phase == Phase.PLAY).all():
        return slots
    actions = np.where(phase == Phase.ROW, view.rules.hand_size + view.cheapest_row, slots)
    actions[phase == Phase.CONFER] = GO_ON
    other = (phase == Phase.DRAFT) | (phase == Phase.SPECIAL)
    if other.any():
        actions[other] = random_legal(view, rng)[other]
    return np.where(waiting(view), view._game.wait, actions)


def waiting(view: View) -> Array:
    """The entries that have no decision. Users do pass these to `act`, from `batch.view`."""
    return ~view._state.deciding[0]


def random_legal(view: View, rng: np.random.Generator) -> Array:
    return chance.any_of(view.legal.T, chance.random_bits(rng, (len(view),))).astype(np.int64)


_FIELDS = [name for name in vars(View) if not name.startswith("_") and name != "sample"]
_PADDED = ("hand", "rows", "known_hands")


class Seat:
    """One entry of a View as Python lists and ints, with the same field names.

    `hand`, `rows` and `known_hands` hold only cards, with no zeros for padding.
    """

    def __init__(self, view: View, entry: int) -> None:
        self._view, self._entry = view, entry
        self.rules = view.rules
        self.seat = int(view.seat[entry])

    def __getattr__(self, name: str) -> Any:
        if name not in _FIELDS:
            raise AttributeError(unknown("field of a seat", name, ["rules", "seat", *_FIELDS]))
        value = self._plain(getattr(self._view, name))
        if name in _PADDED:
            value = _cards(value) if name == "hand" else [_cards(group) for group in value]
        setattr(self, name, value)
        return value

    def _plain(self, value: Any) -> Any:
        if is_dataclass(value):
            parts = {field.name: self._plain(getattr(value, field.name)) for field in fields(value)}
            return SimpleNamespace(**parts)
        if isinstance(value, dict):
            return {name: self._plain(part) for name, part in value.items()}
        return value[self._entry].tolist()


def _cards(padded: list[int]) -> list[int]:
    return [card for card in padded if card]


class FunctionAgent:
    """Asks `play(seat)` for each card to play, and makes the routine decisions for it."""

    def __init__(self, play: Callable[[Seat], int], name: str) -> None:
        self.play, self.name = play, name

    def act(self, view: View, rng: np.random.Generator) -> Array:
        slots = np.zeros(len(view), np.int64)
        hands = view.hand.tolist()
        for entry in np.flatnonzero(view.phase == Phase.PLAY).tolist():
            try:
                card = self.play(Seat(view, entry))
            except Exception as error:
                fault = f"raised {type(error).__name__}: {error}"
                raise blame(self.name, fault, view, entry) from error
            is_number = isinstance(card, Integral) and not isinstance(card, bool)
            if not is_number or card not in _cards(hands[entry]):
                fault = f"returned {card!r}. It must return a card from seat.hand."
                raise blame(self.name, fault, view, entry)
            slots[entry] = hands[entry].index(card)
        return routine_actions(view, rng, slots)
