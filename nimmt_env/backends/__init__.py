"""Choosing between the numpy engine and the compiled one."""

import numpy as np

from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State
from nimmt_env.plumbing.checks import one_of, whole

MAX_TABLES = 10_000_000
_COMPILED_VARIANTS = ("classic", "tactics")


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
    if rules.variant not in _COMPILED_VARIANTS:
        obstacle = f"serves only classic and tactics, not {rules.variant}. Use backend='auto'"
    elif trouble := _numba_trouble():
        obstacle = f"needs numba ({trouble}). Install this project's `fast` extra, or use 'auto'"
    else:
        return True
    if backend == "numba":
        raise ValueError(f"The numba backend {obstacle}.")
    return False


def make_engine(rules: Rules, tables: int, backend: str = "auto", threads: int = 1) -> Engine:
    """An engine with empty tables. Call `seed` and `new_game` to begin."""
    tables = whole("The number of tables", tables, 1, MAX_TABLES)
    if use_numba(rules, backend, threads):
        from nimmt_env.backends.engine import CompiledEngine

        engine: Engine = CompiledEngine(rules, tables, threads)
    else:
        engine = Engine(State.empty(rules, tables))
    engine.state.table[...] = np.arange(tables)
    engine.state.game[...] = -1
    return engine
