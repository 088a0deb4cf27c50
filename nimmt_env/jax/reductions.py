"""Reductions down an axis other than the tables', in a form that XLA compiles well.

On a CPU its own are slow, and its `min` and `max` of bytes can be wrong.
"""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.jax.devices import stored

_RUN = 10  # lines of a long sum that are taken at once


def reduced(name: str, axis: int, values: Array) -> Array:
    """By the ufunc of that name. The axis is kept."""
    size, function = values.shape[axis], getattr(jnp, name)

    def lines(start: int, stop: int) -> Array:
        return jax.lax.slice_in_dim(values, start, stop, axis=axis)

    if size <= 2 * _RUN or name not in ("add", "bitwise_or") or values.dtype.itemsize > 1:
        return stored(reduce(function, (lines(n, n + 1) for n in range(size))))

    # Line by line, each term would be stored. XLA's reduction of a short run makes them as it goes.
    whole, zero = size - size % _RUN, np.zeros((), values.dtype)
    runs = [lines(0, whole).reshape(*values.shape[:axis], -1, _RUN, *values.shape[axis + 1 :])]
    runs += [jnp.expand_dims(lines(whole, size), axis)] if whole < size else []
    sums = (stored(jax.lax.reduce(each, zero, function, [axis + 1])) for each in runs)
    return reduce(function, (reduced(name, axis, each) for each in sums))
