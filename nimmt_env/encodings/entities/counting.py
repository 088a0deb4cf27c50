"""The arithmetic of the "entities" features, on any array namespace `xp`.

Nothing here or in the features writes into an array, or branches on its values, so that they can
also be traced. All results are whole numbers, and so equal on every backend.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from nimmt_env.engine.control import by_line
from nimmt_env.plumbing import Array
from nimmt_env.tracing import Traced

Features = dict[str, tuple[Array, int]]  # by name: (members, N) values from 0, and their top


def count(xp: Any, mask: Array, axis: int = 0) -> Array:
    return xp.sum(mask.astype(np.int8), axis=axis, dtype=np.int8)


def share(xp: Any, part: Array, of: Array | int, scale: int) -> Array:
    """`part * scale // of`, in floats for speed. The half keeps rounding from mattering."""
    if isinstance(of, int) and not scale % max(of, 1):
        return part.astype(np.int16) * (scale // max(of, 1))
    divisor = max(of, 1) if isinstance(of, int) else xp.maximum(of, 1).astype(np.float32)
    return ((part.astype(np.float32) * scale + 0.5) / divisor).astype(np.int16)


def most(xp: Any, values: Array, axis: int = 0) -> Array:
    """Of values from 0, along an axis that may be empty."""
    return (
        xp.max(values, axis=axis)
        if values.shape[axis]
        else xp.sum(values, axis, dtype=values.dtype)
    )


def least(xp: Any, values: Array, among: Array, top: int) -> Array:
    """Down the first axis, the lowest of `values` in the mask `among`, and at most `top`."""
    return top - xp.maximum(most(xp, (top - values) * among), 0)


def looked_up(xp: Any, table: Array, line: Array, column: Array) -> Array:
    """In a table of bytes, as int16. Its last line is all 0, and serves for any beyond it."""
    if isinstance(column, Traced):
        found = ((line == at) * column.look_up(each) for at, each in enumerate(table[:-1]))
        return xp.max(xp.stack([*found]), axis=0).astype(np.int16)
    places = table.shape[1] * xp.minimum(line, len(table) - 1) + column
    return xp.take(xp.asarray(table.ravel(), np.int16), places, mode="clip")


def by_member(of: Callable[..., Features], present: Array, *more: Array) -> Features:
    """As `by_line`, which compiles `of` once for all members."""
    tops: dict[str, int] = {}

    def values(*lines: Array) -> dict[str, Array]:
        found = of(*lines)
        tops.update({name: top for name, (_, top) in found.items()})
        return {name: each for name, (each, _) in found.items()}

    return {name: (each, tops[name]) for name, each in by_line(values, present, *more).items()}


def stacked(xp: Any, features: Features) -> Array:
    """(features, members, N) bytes. The first feature says which members are there."""
    capped = [xp.minimum(v, top) if v.dtype != bool else v for v, top in features.values()]
    numbers = xp.stack([each.astype(np.uint8) for each in capped])
    return numbers * numbers[0]
