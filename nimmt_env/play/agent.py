"""The Agent protocol, and the adapter that makes a plain function one."""

import reprlib
from collections.abc import Callable, Iterator
from functools import wraps
from numbers import Integral
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from nimmt_env.engine.state import Phase
from nimmt_env.play.seat import Seat
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array
from nimmt_env.plumbing.user_code import FAULTS, raised

OPTIONAL = ("observe", "policy", "values", "close")


@runtime_checkable
class Agent(Protocol):
    """It may also have `check`, `observe`, `policy`, `values` and `close`: see docs/agents.md."""

    def act(self, view: View, rng: np.random.Generator) -> Array:
        """One slot action for each entry of `view`, all of which have a decision to make."""


class AgentError(ValueError):
    """An agent raised an exception or made an illegal move. The message shows the position."""

    @classmethod
    def at(cls, name: str, fault: str, view: View, entry: int | None = None) -> Self:
        """The error for a fault in `view`. Without `entry`, it is not known at which of them."""
        seat, many = Seat(view, entry or 0), entry is None and len(view) > 1
        which = f"The first of {len(view)} positions" if many else "Position"
        revealed = f", revealed {seat.revealed}" if any(seat.revealed) else ""
        turn = min(seat.turn + 1, view.rules.hand_size)
        return cls(
            f"Agent {name!r} {fault}\n{which}: table {seat.table}, seat {seat.seat}, round "
            f"{seat.round + 1}, turn {turn}; rows {seat.rows}, hand {seat.hand}{revealed}; "
            f"legal slot actions {np.flatnonzero(seat.legal).tolist()}."
        )


def every_decision(play: Callable[[Seat], str | int]) -> Callable[[Seat], Any]:
    """Have a plain function asked for every decision. It returns one of `seat.moves`."""

    @wraps(play)
    def asked(*given: Any) -> str | int:
        return play(*given)

    vars(asked).update(_optional_methods(play), every_decision=True)
    return asked


def _optional_methods(play: object) -> dict[str, Any]:
    """A callable object may have them too."""
    return {method: getattr(play, method) for method in OPTIONAL if hasattr(play, method)}


class FunctionAgent:
    """Asks `play(seat)` for each card, and makes the other decisions unless it wants them all."""

    def __init__(self, play: Callable[[Seat], Any], name: str) -> None:
        self.play, self.name = play, name
        self.stateless = getattr(play, "__dict__", {}).get("stateless", False)
        vars(self).update(_optional_methods(play))

    def act(self, view: View, rng: np.random.Generator) -> Array:
        return np.fromiter(self.act_each(view, rng), np.int64)

    def act_each(self, view: View, rng: np.random.Generator) -> Iterator[int]:
        thorough = getattr(self.play, "every_decision", False)
        asked = (view.deciding if thorough else view.phase == Phase.PLAY).tolist()
        unasked, hands = np.full(len(view), view.rules.actions["wait"].start), view.hand.tolist()
        defaults = unasked if thorough else view.routine_actions(unasked, rng)
        for entry, default in enumerate(defaults.tolist()):
            if not asked[entry]:
                yield default
                continue
            try:
                answer = self.play(Seat(view, entry, rng))
            except FAULTS as error:
                raise AgentError.at(self.name, raised(error), view, entry) from error
            try:
                yield Seat(view, entry).parse(answer) if thorough else _slot(answer, hands[entry])
            except ValueError as error:
                fault = f"returned {reprlib.repr(answer)}. {error}"
                raise AgentError.at(self.name, fault, view, entry) from None


def _slot(card: Any, hand: list[int]) -> int:
    whole = type(card) is int or (isinstance(card, Integral) and not isinstance(card, bool))
    if not (whole and card and card in hand):
        hint = " For one of seat.moves, decorate it with every_decision." * isinstance(card, str)
        raise ValueError(f"It must return a card from seat.hand, as an int.{hint}")
    return hand.index(int(card))
