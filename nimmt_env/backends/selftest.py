"""Finding out, once in a process, whether the installed numba runs our kernels, and rightly."""

import warnings
from collections.abc import Callable

import numpy as np

from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import game_of

SelfTest = Callable[[], bool]  # runs some kernels, and tells whether numpy gives the same
SMALL = Rules(players=3, cards=60, row_size=2, hand_size=3)  # rows soon fill up


class SelfTests:
    """After one has failed, numba serves nothing more."""

    def __init__(self) -> None:
        self._passed: set[SelfTest] = set()
        self._fault, self._told = "", False

    def fault(self, self_test: SelfTest) -> str:
        if not self._fault and self_test not in self._passed:
            try:
                if self_test():
                    self._passed.add(self_test)
                else:
                    self._fault = "its results differ from numpy's"
            except Exception as error:  # a numba that does not suit can fail in any way
                self._fault = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        return self._fault

    def warn(self) -> None:
        if not self._told:
            self._told = True
            warnings.warn(
                f"The installed numba cannot run nimmt-env's kernels ({self._fault}), so the "
                "slower numpy backend plays the same games. Install another release of numba, "
                "or pass backend='numpy'.",
                stacklevel=2,
            )


def pair() -> tuple[Engine, Engine]:
    """A numpy engine and a compiled one, each with the same few small games just dealt."""
    from nimmt_env.backends.engine import CompiledEngine

    engines = [kind(game_of(SMALL).empty(8)) for kind in (Engine, CompiledEngine)]
    for engine in engines:
        engine.seed(range(engine.size))
        engine.new_game()
    return engines[0], engines[1]


def steps() -> bool:
    plain, fast = engines = pair()
    for bits in np.random.default_rng(0).integers(2**32, size=(6, 3, 8), dtype=np.uint32):
        actions = [engine.random_actions(bits) for engine in engines]
        scored = [engine.step(actions[1])[0] for engine in engines]
        states = [engine.state.take().data for engine in engines]
        if not all(np.array_equal(one, other) for one, other in (actions, scored, states)):
            return False
    return np.array_equal(plain.legal(), fast.legal())
