"""Checks of what users pass in. Shapes and types are always known, and values unless traced."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.plumbing import whole


def traced(given: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(given))


def integers(what: str, given: Any) -> Array:
    """As int32. A number too large for that stays too large, and does not wrap round."""
    xp: Any = jnp if traced(given) or isinstance(given, Array) else np
    values = xp.asarray(given)
    if values.dtype.kind not in "iu":
        raise TypeError(f"{what} must be whole numbers, but got {values.dtype}.")
    if values.dtype.itemsize > 4:
        values = values.clip(-(2**31) if values.dtype.kind == "i" else 0, 2**31 - 1)
    return jnp.asarray(values.astype(np.int32))


def up_to(most: int, what: str, given: Any) -> Array:
    """Whole numbers from 0 to `most`, as bytes. Traced ones are moved into that range."""
    values = integers(f"The {what}s", given)
    if not traced(given):
        for extreme in (np.asarray(given).min(initial=0), np.asarray(given).max(initial=0)):
            whole(f"A {what}", extreme, 0, most)
    return values.clip(0, most).astype(jnp.uint8)
