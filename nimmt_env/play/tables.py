"""Bare tables to step through, as `View.sample` returns them, and checks that all envs share."""

from operator import index
from typing import Any

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.branchless import Array
from nimmt_env.engine.core import Engine
from nimmt_env.engine.state import Phase, State
from nimmt_env.play.view import View
from nimmt_env.plumbing.checks import whole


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


def table_mask(what: str, given: Any, size: int) -> Array:
    mask = np.asarray(given)
    if mask.shape != (size,) or mask.dtype != bool:
        raise ValueError(f"{what} must be a bool array of shape ({size},): one flag per table.")
    return mask


def view_of(engine: Engine, seat: Any) -> View:
    """The View from one seat, or from one seat per table."""
    last = engine.rules.players - 1
    if np.ndim(seat) == 0:
        return View(engine.state, whole("seat", np.asarray(seat).item(), 0, last))
    seats = np.asarray(seat)
    if seats.shape != (engine.size,) or seats.dtype.kind not in "iu":
        raise ValueError(f"Give one seat, or an integer array of {engine.size}: one per table.")
    for extreme in (seats.min(), seats.max()):
        whole("seat", extreme, 0, last)
    return View(engine.state, seats)


def random_slots(engine: Engine, rng: np.random.Generator) -> Array:
    """A uniformly random legal slot action for every seat."""
    if not isinstance(rng, np.random.Generator):
        raise TypeError(f"rng must come from numpy.random.default_rng(seed), but got {rng!r}.")
    return engine.random_actions(chance.random_bits(rng, (engine.rules.players, engine.size)))


class Tables:
    """Tables with no observations or rewards, for search. A finished game stays finished."""

    def __init__(self, state: State, keys: Array) -> None:
        self._engine = Engine(state)
        self._engine.keys = keys
        self.rules = state.rules

    def __len__(self) -> int:
        return self._engine.size

    @property
    def legal(self) -> Array:
        """(tables, players, actions), in the slot encoding."""
        return self._engine.legal()

    @property
    def phase(self) -> Array:
        return self._engine.state.phase.astype(np.int32)

    @property
    def done(self) -> Array:
        return self._engine.state.phase == Phase.OVER

    @property
    def scores(self) -> Array:
        """(tables, seats), from seat 0."""
        return self._engine.state.scores.T.copy()

    def view(self, seat: Any) -> View:
        return view_of(self._engine, seat)

    def random_actions(self, rng: np.random.Generator) -> Array:
        return random_slots(self._engine, rng)

    def step(self, actions: Any, idle: Array | None = None) -> Array:
        """Apply (tables, players) slot actions, and return the (tables, seats) bullheads scored.

        Tables marked in `idle` stand still. An illegal action raises, and changes nothing.
        """
        if idle is not None:
            idle = table_mask("idle", idle, len(self))
        return self._engine.step(action_array(actions, (len(self), self.rules.players)), idle)[0]
