"""Trying a second move against the same cards of the others, so that their luck cancels.

The policy gradient is a sum over pairs of moves, each with the product of their chances times the
difference in their worth. One pair is drawn for a decision, and weighed to be unbiased.
"""

import numpy as np

from nimmt_env.plumbing import Array

_DOUBT = 0.15  # with less chance than this on the other moves, a second is tried only sometimes
_WHIM = 0.08  # of the decisions, those that try any move, so that `values` knows the bad ones too


def second_moves(
    chances: Array, legal: Array, first: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A second move for each entry, or the first again if none is tried, and the pair's weight."""
    entries, whim = np.arange(len(first)), _WHIM / (legal.sum(axis=1, keepdims=True) - 1)

    def after(moves: Array) -> Array:
        """The chance of trying each other move."""
        doubt = np.maximum(1 - chances[entries, moves], _DOUBT)[:, None]
        others = legal & (np.arange(legal.shape[1]) != moves[:, None])
        return ((1 - _WHIM) * chances / doubt + whim) * others

    tried = after(first)
    reached = tried.cumsum(axis=1) > rng.random((len(first), 1))
    second = np.where(reached[:, -1], reached.argmax(axis=1), first)
    of_first, of_second = chances[entries, first], chances[entries, second]
    drawn = of_first * tried[entries, second] + of_second * after(second)[entries, first]
    return second, (second != first) * of_first * of_second / np.maximum(drawn, 1e-30)
