"""Choosing between the numpy engine and the compiled one."""

import numpy as np

from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import SETUPS, Rules
from nimmt_env.engine.state import State
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import one_of, whole

MAX_TABLES = 10_000_000


def _numba_trouble() -> str:
    try:
        import numba
    except ImportError as error:  # also raised when numba does not support this numpy
        return str(error)
    return "NUMBA_DISABLE_JIT is set" if numba.config.DISABLE_JIT else ""


def use_numba(rules: Rules, backend: str, threads: int) -> bool:
    """Whether the compiled kernels will serve. Asking for them in vain is an error."""
    one_of("backend", backend, ("auto", "numpy", "numba"))
    whole("threads", threads, 1, 256)
    if backend == "numpy":
        if threads > 1:
            raise ValueError("The numpy backend has one thread: use backend='numba' or threads=1.")
        return False
    if not SETUPS[rules.variant].compiled:
        served = " and ".join(name for name, setup in SETUPS.items() if setup.compiled)
        obstacle = f"serves only {served}, not {rules.variant}. Use backend='auto'"
    elif trouble := _numba_trouble():
        obstacle = f"needs numba ({trouble}). Install this project's `fast` extra, or use 'auto'"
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


def make_engine(rules: Rules, tables: int, backend: str = "auto", threads: int = 1) -> Engine:
    """An engine with empty tables. Call `seed` and `new_game` to begin."""
    tables = whole("The number of tables", tables, 1, MAX_TABLES)
    engine = engine_for(game_of(rules).empty(tables), backend, threads)
    engine.state.table[...] = np.arange(tables)
    engine.state.game[...] = -1
    return engine
