"""The engine with its hot paths compiled."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from nimmt_env.backends.kernel import Kernel
from nimmt_env.engine import steps
from nimmt_env.engine.core import Engine
from nimmt_env.engine.overflow import overflows
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.plumbing import Array

_LINE = 64  # bytes of a cache line
_FLAG = (), np.dtype(bool)
_INT = np.dtype(np.int64)


def _any(flags: Array) -> bool:
    """At a lone table, this takes a tenth of the time of `flags.any()`."""
    return 1 in flags.tobytes()


def _admit(state: State, actions: Array, idle: Array | None = None) -> tuple[Array, Array]:
    game, asked = state.variant, state.deciding if idle is None else state.deciding & ~idle
    return steps.admit(game.options(state, state.rules.players), asked, actions, game.wait)


def _advance(state: State, moves: Array) -> tuple[Array, Array]:
    return steps.advance(state, moves).astype(np.float32), state.phase == Phase.ROUND_OVER


def _random_actions(state: State, bits: Array) -> Array:
    options = state.variant.options(state, state.rules.players)
    return steps.random_actions(options, state.deciding, bits, state.variant.wait)


class _Kernels:
    """Each is compiled when first needed."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._admit = rules, dict[tuple[bool, bool], Kernel]()

    def _by_seat(self, dtype: Any) -> Any:
        return (self._rules.players,), np.dtype(dtype)

    def admit(self, of_bytes: bool, idle: bool) -> Kernel:
        if (of_bytes, idle) not in self._admit:
            specs = self._by_seat(np.uint8 if of_bytes else _INT), *[_FLAG] * idle
            self._admit[of_bytes, idle] = Kernel(_admit, self._rules, *specs)
        return self._admit[of_bytes, idle]

    @cached_property
    def advance(self) -> Kernel:
        return Kernel(_advance, self._rules, self._by_seat(np.uint8), table_first=True)

    @cached_property
    def overflows(self) -> Kernel:
        return Kernel(overflows, self._rules, self._by_seat(np.uint8))

    @cached_property
    def deal(self) -> Kernel:
        return Kernel(steps.deal_at, self._rules, _FLAG, ((), np.dtype(np.uint64)))

    @cached_property
    def legal(self) -> Kernel:
        return Kernel(steps.masks, self._rules, table_first=True)

    @cached_property
    def random_actions(self) -> Kernel:
        return Kernel(_random_actions, self._rules, self._by_seat(np.uint32))

    def __reduce__(self) -> tuple[Any, ...]:
        return _kernels, (self._rules,)


@cache
def _kernels(rules: Rules) -> _Kernels:
    return _Kernels(rules)


class CompiledEngine(Engine):
    backend = "numba"

    def __init__(self, state: State, threads: int = 1) -> None:
        data = state.data
        if state.size > _LINE:  # an odd number of lines keeps the fields from sharing a cache set
            columns = (-(-state.size // _LINE) | 1) * _LINE
            room = np.zeros(len(data) * columns + _LINE, np.uint8)
            start = -room.ctypes.data % _LINE
            data = room[start : start - _LINE].reshape(-1, columns)
            data[:, : state.size] = state.data[:, : state.size]
        super().__init__(type(state)(state.rules, data, state.counters, True), threads)
        self._kernels, self._seats = _kernels(self.rules), (self.size, self.rules.players)

    def legal(self) -> Array:
        return self._kernels.legal(self.state, threads=self.threads)

    def random_actions(self, bits: Array) -> Array:
        return self._kernels.random_actions(self.state, bits, threads=self.threads).T

    def _admit(self, actions: Array, idle: Array | None) -> Array | None:
        if actions.shape != self._seats:
            raise ValueError(f"Actions must be (tables, players), but got shape {actions.shape}.")
        if actions.dtype is not _INT and actions.dtype != np.uint8:  # it is compiled for these
            actions = actions.astype(_INT)
        admit = self._kernels.admit(actions.itemsize == 1, idle is not None)
        given = (actions.T,) if idle is None else (actions.T, idle)
        moves, illegal = admit(self.state, *given, threads=self.threads)
        return None if _any(illegal) else moves

    def _advance(self, moves: Array) -> tuple[Array, bool]:
        scored, over = self._kernels.advance(self.state, moves, threads=self.threads)
        return scored, _any(over)

    def _overflows(self, moves: Array) -> Array:
        return self._kernels.overflows(self.state, moves, threads=self.threads)

    def _deal(self, tables: Array) -> None:
        self._kernels.deal(self.state, tables, self.keys, threads=self.threads)
