"""The arithmetic of the "entities" features, on any array namespace `xp`.

Nothing here or in the features writes into an array, or branches on its values, so that they also
run under a tracing compiler. All results are whole numbers, and so equal on every backend.
"""

from typing import Any

from nimmt_env.plumbing import Array

Features = dict[str, tuple[Array, int]]  # by name: (members, N) values from 0, and their top


def count(xp: Any, mask: Array, axis: int = 0) -> Array:
    return xp.sum(xp.astype(mask, xp.int8), axis=axis, dtype=xp.int8)


def share(xp: Any, part: Array, of: Array | int, scale: int) -> Array:
    """`part * scale // of`, in floats for speed. The half keeps rounding from mattering."""
    divisor = max(of, 1) if isinstance(of, int) else xp.astype(xp.maximum(of, 1), xp.float32)
    return xp.astype((xp.astype(part, xp.float32) * scale + 0.5) / divisor, xp.int16)


def least(xp: Any, values: Array, among: Array, most: int) -> Array:
    """Down the first axis, the lowest of `values` in the mask `among`, and at most `most`."""
    return most - xp.max((most - values) * among, axis=0, initial=0)


def stacked(xp: Any, features: Features) -> Array:
    """(features, members, N) bytes. The first feature says which members are there."""
    capped = [xp.minimum(v, top) if v.dtype != xp.bool else v for v, top in features.values()]
    numbers = xp.stack([xp.astype(each, xp.uint8) for each in capped])
    return numbers * numbers[0]
