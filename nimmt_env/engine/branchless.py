"""Branch-free arithmetic on bytes, for arrays whose last axis is the table.

A choice of row or seat is a boolean mask along axis -2. Multiplying by a mask is many times
faster in numpy than `where` or indexing, and lets every table be in a different situation.
For a few tables it is the number of numpy calls that counts, so some functions have a short way.
"""

from functools import cache

import numpy as np

from nimmt_env.plumbing import Array
from nimmt_env.tracing import Traced


def _few(array: Array, most: int = 512) -> bool:
    return not isinstance(array, Traced) and array.size <= most


@cache
def indices(size: int) -> Array:
    """0, 1, 2, ... down axis -2."""
    steps = np.arange(size, dtype=np.uint8)[:, None]
    steps.flags.writeable = False
    return steps


def some(mask: Array) -> Array:
    """Where `mask` singles out anything at all."""
    return np.logical_or.reduce(mask, axis=-2)


def only(mask: Array, values: Array | int) -> Array:
    """`values` where `mask` holds, and 0 elsewhere."""
    return mask.view(np.uint8) * values


def assign(target: Array, mask: Array, values: Array | int) -> None:
    """Overwrite `target` where `mask` holds."""
    if _few(target) or isinstance(target, Traced):
        np.copyto(target, values, "unsafe", mask)
    else:
        values = np.asarray(values, target.dtype)
        target ^= (mask if target.dtype == bool else mask.view(np.uint8)) * (target ^ values)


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
    if isinstance(mask, Traced):
        return some(mask & one_hot(index, entries))
    starts = np.arange(tables) + np.arange(seats)[:, None] * entries * tables
    return mask.ravel().take(starts + index * np.intp(tables), mode="clip") & (index < entries)


def marks(numbers: Array, size: int) -> Array:
    """(size, tables): which of 0 to `size` - 1 are among the (any, tables) `numbers`."""
    if isinstance(numbers, Traced):
        return one_hot(numbers, size).any(axis=0)
    found = np.zeros((size, numbers.shape[1]), bool)
    found[numbers, np.arange(numbers.shape[1])] = True
    return found


def look_up(table: Array, index: Array) -> Array:
    """`table[index]`, for at most 256 bytes that all tables share. Past the end is the last."""
    given, table = table, np.asarray(table).astype(np.uint8, copy=False)
    if table is not given and (table.size > 256 or not np.array_equal(table, given)):
        raise ValueError("look_up takes at most 256 whole numbers, each from 0 to 255")
    if isinstance(index, Traced):
        return index.look_up(table)
    return index.__array_wrap__(table.take(index, mode="clip"))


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
    if _few(values):
        return one_hot(values.argmin(axis=-2), values.shape[-2])
    return first(values == values.min(axis=-2, keepdims=True))


def from_zero(cards: Array) -> Array:
    """Each card less 1, so that no card is 255, and comes last."""
    return (cards - 1) & 255


def sort_cards(cards: Array) -> None:
    """Sort in place, ascending with the zeros last. Many tables take an odd-even network."""
    size, ranks = cards.shape[-2], from_zero(cards)
    if _few(cards, 2000):
        ranks.sort(axis=-2)
    else:
        for sweep in range(size):
            left = ranks[..., sweep % 2 : size - 1 : 2, :]
            right = ranks[..., sweep % 2 + 1 :: 2, :]
            smaller = np.minimum(left, right)
            np.maximum(left, right, out=right)
            left[...] = smaller
    cards[...] = (ranks + 1) & 255
