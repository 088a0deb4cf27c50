"""Choosing between numpy and compiled code."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from nimmt_env.backends import selftest
from nimmt_env.backends.memory import check_memory
from nimmt_env.backends.vetting import vet
from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array, one_of, whole
from nimmt_env.tracing import tree_map

MAX_TABLES = 10_000_000
LANES = 32  # tables that compiled code plays at once, at the least


def is_compiled(backend: str, threads: int) -> bool:
    """Whether compiled code will serve. Asking for it in vain is an error."""
    one_of("backend", backend, ("auto", "numpy", "numba"))
    whole("threads", threads, 1, 256)
    if backend == "numpy":
        if threads > 1:
            raise ValueError("The numpy backend has one thread: use backend='numba' or threads=1.")
        return False
    if backend == "numba" and (obstacle := selftest.obstacle()):
        raise ValueError(f"The numba backend {obstacle}, or use backend='auto'.")
    return selftest.passes()


def run(
    function: Callable[..., Any],
    state: State,
    *arrays: Array,
    threads: int = 1,
    table_first: bool = False,
) -> Any:
    """`function(state, *arrays)`, compiled if the state's engine is. It must be traceable."""
    if not (state.compiled and state.size and all(map(len, arrays)) and selftest.passes()):
        found = function(state, *arrays)
        return tree_map(lambda x: np.moveaxis(x, -1, 0).copy(), found) if table_first else found
    specs = [(each.shape[:-1], each.dtype) for each in arrays]
    kernel = _kernel(function, state.rules, *specs, table_first=table_first)
    return kernel(state, *map(np.ascontiguousarray, arrays), threads=threads, grain=LANES)


@cache
def _kernel(*what: Any, table_first: bool) -> Callable[..., Any]:
    from nimmt_env.backends.kernel import Kernel

    return Kernel(*what, table_first=table_first)


def engine_for(state: State, backend: str = "auto", threads: int = 1) -> Engine:
    if is_compiled(backend, threads):
        from nimmt_env.backends.engine import CompiledEngine

        vet(state.rules, CompiledEngine)
        return CompiledEngine(state, threads)
    vet(state.rules)
    return Engine(type(state)(state.rules, state.data, state.counters))


def make_engine(
    rules: Rules, tables: int, backend: str = "auto", threads: int = 1, shown: int = 0
) -> Engine:
    """An engine with empty tables. Call `seed` and `new_game` to begin.

    `shown` is the bytes that its caller makes for each table and step, as of observations.
    """
    tables = whole("The number of tables", tables, 1, MAX_TABLES)
    check_memory(rules, tables, shown)
    engine = engine_for(game_of(rules).empty(tables), backend, threads)
    engine.state.table[...] = np.arange(tables)
    engine.state.game[...] = -1
    return engine
