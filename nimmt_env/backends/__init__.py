"""Choosing between numpy and compiled code."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nimmt_env.backends.memory import check_memory
from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array, one_of, whole

MAX_TABLES = 10_000_000
LANES = 64


def is_compiled(backend: str, threads: int) -> bool:
    one_of("backend", backend, ("auto", "numpy", "numba"))
    whole("threads", threads, 1, 256)
    return False


def run(function: Callable[..., Any], state: State, *arrays: Array, threads: int = 1) -> Any:
    return function(state, *arrays)


def engine_for(state: State, backend: str = "auto", threads: int = 1) -> Engine:
    return Engine(state)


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
