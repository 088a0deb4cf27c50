"""Finding out, once in a process, whether the installed llvmlite runs our code, and rightly."""

import warnings
from functools import cache
from importlib.util import find_spec

import numpy as np

from nimmt_env.engine import steps
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array


@cache
def obstacle() -> str:
    """Why nothing can be compiled, with the remedy, or nothing."""
    if not find_spec("llvmlite"):
        return "needs llvmlite. Install this project's `fast` extra"
    try:
        fault = "" if _agrees() else "its results differ from numpy's"
    except Exception as error:  # an llvmlite that does not suit can fail in any way
        fault = " ".join(f"{type(error).__name__}: {error}".split())[:200]
    return fault and f"cannot run on this llvmlite ({fault}). Install another release of it"


@cache
def passes() -> bool:
    if obstacle() and find_spec("llvmlite"):
        warnings.warn(
            f"The slower numpy backend plays the same games, since the compiled one {obstacle()}, "
            "or pass backend='numpy'.",
            stacklevel=2,
        )
    return not obstacle()


def _first_turn(state: State, keys: Array) -> Array:
    steps.deal(state, keys)
    state.variant.step(state, state.zeros(state.rules.players))
    return state.variant.legal(state, state.rules.players)


def _agrees() -> bool:
    from nimmt_env.backends.kernel import Kernel

    rules, keys = Rules(players=2, rows=2, row_size=1, hand_size=5), np.arange(70, dtype=np.uint64)
    plain, compiled = (game_of(rules).empty(len(keys)) for _ in range(2))
    legal = Kernel(_first_turn, rules, ((), keys.dtype), table_first=True)(compiled, keys)
    same = np.array_equal(legal, _first_turn(plain, keys).transpose(2, 0, 1))
    return same and np.array_equal(plain.data, compiled.data)
