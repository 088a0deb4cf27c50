"""Choosing between the numpy engine and the compiled one."""

import os
from importlib.util import find_spec

import numpy as np

from nimmt_env.backends.memory import check_memory
from nimmt_env.backends.selftest import SelfTest, SelfTests, steps
from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import one_of, whole

MAX_TABLES = 10_000_000
_SELF_TESTS = SelfTests()


def use_numba(rules: Rules, backend: str, threads: int, self_test: SelfTest = steps) -> bool:
    """Whether the kernels that `self_test` runs will serve. Asking for them in vain is an error."""
    one_of("backend", backend, ("auto", "numpy", "numba"))
    whole("threads", threads, 1, 256)
    if backend == "numpy":
        if threads > 1:
            raise ValueError("The numpy backend has one thread: use backend='numba' or threads=1.")
        return False
    if rules.variant not in ("classic", "tactics"):
        served = "classic and tactics"
        obstacle = f"serves only {served}, not {rules.variant}. Use backend='auto'"
    elif not find_spec("numba"):
        obstacle = "needs numba. Install this project's `fast` extra, or use 'auto'"
    elif os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        obstacle = "must compile. Unset NUMBA_DISABLE_JIT, or use 'auto'"
    elif fault := _SELF_TESTS.fault(self_test):
        obstacle = f"cannot run on this numba ({fault}). Install another release, or use 'auto'"
        if backend == "auto":
            _SELF_TESTS.warn()
    else:
        return True
    if backend == "numba":
        raise ValueError(f"The numba backend {obstacle}.")
    return False


def engine_for(state: State, backend: str = "auto", threads: int = 1) -> Engine:
    if use_numba(state.rules, backend, threads):
        from nimmt_env.backends.engine import CompiledEngine

        return CompiledEngine(state, threads)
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
