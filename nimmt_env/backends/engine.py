"""The engine with its hot paths handed to the kernels."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from nimmt_env.backends import step
from nimmt_env.backends.lanes import WIDTH
from nimmt_env.backends.threads import share
from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State, layout
from nimmt_env.plumbing import Array

_GRAIN = 64 * WIDTH  # fewer tables than this are not worth a thread
_NONE_IDLE = np.zeros(0, bool)


def record(numbers: dict[str, int]) -> Array:
    """Named numbers for a kernel, which reads them as `record[0].name`."""
    return np.array([tuple(numbers.values())], _record_type(*numbers))


@cache
def _record_type(*names: str) -> np.dtype[Any]:
    """On each call of a kernel, numba knows the same dtype at once, and an equal one slowly."""
    return np.dtype([(name, np.int64) for name in names])


@cache
def make_plan(rules: Rules) -> Array:
    """One record with the first row of each state field, and the board's sizes."""
    plan = {name: rows.start for name, (rows, _) in layout(State, rules).items()}
    plan |= {name: getattr(rules, name) for name in ("players", "hand_size", "row_size", "deck")}
    plan |= {"row_count": rules.rows, "cheapest": rules.row_choice == "cheapest"}
    return record(plan)


class CompiledEngine(Engine):
    backend = "numba"

    def __init__(self, state: State, threads: int = 1) -> None:
        # An odd number of blocks keeps a table's fields from sharing one cache set.
        columns = (-(-state.size // WIDTH) | 1) * WIDTH
        room = np.zeros(len(state.data) * columns + WIDTH, np.uint8)
        start = -room.ctypes.data % WIDTH  # and each block is one cache line
        data = room[start : start - WIDTH].reshape(-1, columns)
        data[:, : state.size] = state.data
        super().__init__(State(state.rules, data, state.counters), threads)
        self._plan = make_plan(state.rules)
        self._moves = np.zeros((self.rules.players, columns), np.uint8)
        self._seats = self.size, self.rules.players  # the shape of a value for each

    def run(self, kernel: Callable[..., Any], *args: Any) -> bool:
        if self.threads == 1:
            return kernel(0, self.size, self.state.data, self._plan, *args)
        return share(kernel, self.size, _GRAIN, self.threads, self.state.data, self._plan, *args)

    def legal(self) -> Array:
        shape = *self._seats, self.game.actions
        masks = np.empty((1, shape[0] * shape[1] * shape[2] + WIDTH), np.uint8)
        self.run(step.legal, masks)
        return np.ndarray(shape, bool, masks)

    def random_actions(self, bits: Array) -> Array:
        actions = np.empty((self.rules.players, self.size), np.uint8)
        self.run(step.random_actions, bits, actions)
        return actions.T

    def _admit(self, actions: Array, idle: Array | None) -> Array | None:
        if actions.shape != self._seats:
            raise ValueError(f"Actions must be (tables, players), but got shape {actions.shape}.")
        if actions.dtype != np.uint8:  # so that the kernel is compiled for two types only
            actions = actions.astype(np.int64, order="C", copy=False)
        illegal = self.run(step.admit, actions, _NONE_IDLE if idle is None else idle, self._moves)
        return None if illegal else self._moves

    def _advance(self, moves: Array) -> tuple[Array, bool]:
        scored = np.empty(self._seats, np.float32)
        return scored, self.run(step.advance, self.state.counters, moves, scored)

    def _deal(self, tables: Array) -> None:
        self.run(step.deal, self.state.counters, self.keys, tables)
