"""A table's key, and the numpy engine's shuffle, bit for bit."""

from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.jax.devices import stored
from nimmt_env.jax.wide import Wide, upper


def table_key(key: Array) -> Array:
    """(2,): what fixes a table's deals, from a JAX key of any kind.

    Threefry draws it, since under `vmap` an "rbg" generator reads only the batch's first key.
    """
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise ValueError(f"This takes one key, not a batch of {words.shape[:-1]}. Use jax.vmap.")
    threefry = jax.random.wrap_key_data(jnp.resize(words, (2,)), impl="threefry2x32")
    return jax.random.bits(reduce(jax.random.fold_in, words[2:], threefry), (2,), jnp.uint32)


def deal(pile: Any, sizes: Any, places: Any, outputs: Wide) -> Array:
    """As the engine's `chance.deal`. Each line of the generator's `outputs` serves two draws."""
    draws = len(places)
    numbers = np.arange(draws, dtype=np.uint8)[:, None]
    bits = jnp.stack(stored(outputs), axis=1).reshape(draws + draws % 2, -1)[:draws]
    choices = jnp.maximum(sizes.astype(np.int32) - numbers, 1).astype(jnp.uint32)
    partners = upper(bits, choices).astype(jnp.uint8) + numbers

    def undo(sources: Array, swap: tuple[Array, Array]) -> tuple[Array, None]:
        """Following each draw back through the swaps needs no pile to write into."""
        number, partner = swap
        return jnp.where((sources == partner) & (numbers > number), number, sources), None

    sources = jax.lax.scan(undo, partners, (jnp.asarray(numbers), partners), reverse=True)[0]
    drawn = _lines(pile, sources)
    if isinstance(places, np.ndarray) and places.all():
        return drawn
    return _lines(drawn, jnp.cumsum(places, axis=0, dtype=jnp.int32) - 1) * places


def _lines(values: Any, lines: Array) -> Array:
    return jnp.take_along_axis(jnp.asarray(values), lines.astype(jnp.int32), axis=0, mode="clip")
