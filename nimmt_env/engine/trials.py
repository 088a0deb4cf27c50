"""Trying several things, such as each card in hand, on copies of the tables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nimmt_env.engine.state import State
from nimmt_env.plumbing import Array
from nimmt_env.tracing import Traced, tree_map


def for_each(state: State, trial: Callable[..., Any], wanted: Array, *arrays: Array) -> Any:
    """`trial(copy of state, *lines)` for each line of the (lines, tables) mask and the `arrays`.

    An array of one line serves all trials, and a trial may use no other array of tables. The
    results, an array or a tree of them, have the lines first, and are 0 where not wanted.
    """

    def masked(copy: State, here: Array, *lines: Array) -> Any:
        return tree_map(lambda result: result * here, trial(copy, here, *lines))

    if isinstance(wanted, Traced):

        def one(here: Array, *lines: Array) -> Any:
            own = iter(lines)
            return masked(state.copy(), here, *(next(own) if len(a) > 1 else a[0] for a in arrays))

        if len(wanted) == 1:
            return tree_map(lambda result: result[None], one(wanted[0]))
        return wanted.each(one, *(each for each in arrays if len(each) > 1))

    # numpy is quickest with all trials side by side, as further tables.
    (size, tables), tried = wanted.shape, np.flatnonzero(wanted.any(axis=1))

    def side_by_side(array: Array) -> Array:
        wide = np.empty((*array.shape[1:-1], len(tried), tables), array.dtype)
        wide[...] = _lines_inward(array[tried] if len(array) > 1 else array)
        return wide.reshape(*array.shape[1:-1], len(tried) * tables)

    def by_line(result: Array) -> Array:
        found = np.zeros((size, *result.shape[:-1], tables), result.dtype)
        _lines_inward(found)[..., tried, :] = result.reshape(*result.shape[:-1], len(tried), tables)
        return found

    copies = state.mapped(lambda field: side_by_side(field[None]), len(tried) * tables)
    return tree_map(by_line, masked(copies, *map(side_by_side, (wanted, *arrays))))


def _lines_inward(array: Array) -> Array:
    return array.transpose(*range(1, array.ndim - 1), 0, array.ndim - 1)
