"""Branch-free arithmetic on bytes, for arrays whose last axis is the table.

A choice of row or seat is a boolean mask along axis -2. Multiplying by a mask is many times
faster in numpy than `where` or indexing, and lets every table be in a different situation.
For a few tables it is the number of numpy calls that counts, so some functions have a short way.
"""

from functools import cache

import numpy as np

from nimmt_env.plumbing import Array

_FEW = 512  # numbers in an array


@cache
def indices(size: int) -> Array:
    """0, 1, 2, ... down axis -2."""
    steps = np.arange(size, dtype=np.uint8)[:, None]
    steps.flags.writeable = False
    return steps


def anywhere(mask: Array) -> bool:
    return bool(np.count_nonzero(mask))


def some(mask: Array) -> Array:
    """Where `mask` singles out anything at all."""
    return np.logical_or.reduce(mask, axis=-2)


def only(mask: Array, values: Array | int) -> Array:
    """`values` where `mask` holds, and 0 elsewhere."""
    return mask.view(np.uint8) * values


def assign(target: Array, mask: Array, values: Array | int) -> None:
    """Overwrite `target` where `mask` holds."""
    if target.size <= _FEW:
        np.copyto(target, values, "unsafe", mask)
    else:
        target ^= only(mask, target ^ values)


def pick(mask: Array, values: Array) -> Array:
    """The value that `mask` singles out, or 0 where it is empty."""
    return np.maximum.reduce(only(mask, values), axis=-2)


def highest(values: Array) -> Array:
    """The mask of the highest value above 0. All those must differ."""
    return (values == np.maximum.reduce(values, axis=-2, keepdims=True)) & (values > 0)


def total(mask: Array, values: Array) -> Array:
    return np.add.reduce(only(mask, values), axis=-2, dtype=np.uint8)


def count(mask: Array) -> Array:
    return np.add.reduce(mask.view(np.uint8), axis=-2, dtype=np.uint8)


def one_hot(index: Array, size: int) -> Array:
    """The mask of `index`: empty where that is `size` or more."""
    return index[..., None, :] == indices(size)


def holds(mask: Array, index: Array) -> Array:
    """For a (seats or 1, entries, tables) `mask`: whether it holds at each seat's `index`."""
    seats, entries, tables = mask.shape
    starts = np.arange(tables) + np.arange(seats)[:, None] * entries * tables
    return mask.ravel().take(starts + index * np.intp(tables), mode="clip") & (index < entries)


def index_of(mask: Array) -> Array:
    return pick(mask, indices(mask.shape[-2]))


def first(mask: Array) -> Array:
    """`mask` with all but its first entry cleared."""
    size = mask.shape[-2]
    return one_hot(size - pick(mask, size - indices(size)), size)


def lowest(values: Array, among: Array | None = None) -> Array:
    """The mask of the first lowest value, counting only the entries in `among`."""
    if among is not None:
        return lowest(values | only(~among, 255)) & among
    if values.size <= _FEW:
        return one_hot(values.argmin(axis=-2), values.shape[-2])
    return first(values == values.min(axis=-2, keepdims=True))


def sort_cards(cards: Array) -> None:
    """Sort in place, ascending with the zeros last. Many tables take an odd-even network."""
    size = cards.shape[-2]
    cards -= 1  # 0 wraps round to 255
    if cards.size < 2000:
        cards.sort(axis=-2)
    else:
        for sweep in range(size):
            left = cards[..., sweep % 2 : size - 1 : 2, :]
            right = cards[..., sweep % 2 + 1 :: 2, :]
            smaller = np.minimum(left, right)
            np.maximum(left, right, out=right)
            left[...] = smaller
    cards += 1
