"""The numpy engine's chance, bit for bit, without 64-bit numbers: a key is two uint32 halves."""

from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.engine.chance import GOLDEN, MIX_1, MIX_2

Wide = tuple[Array, Array]  # the upper and the lower half


def table_key(key: Array) -> Array:
    """(2,): what fixes a table's deals, from a JAX key of any kind.

    Threefry draws it, since under `vmap` an "rbg" generator reads only the batch's first key.
    """
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise ValueError(f"This takes one key, not a batch of {words.shape[:-1]}. Use jax.vmap.")
    threefry = jax.random.wrap_key_data(jnp.resize(words, (2,)), impl="threefry2x32")
    return jax.random.bits(reduce(jax.random.fold_in, words[2:], threefry), (2,), jnp.uint32)


def derive(key: Wide, labels: Array) -> Wide:
    """An independent key for each label: the label-th output of SplitMix64 at `key`."""
    count = labels.astype(jnp.uint32) + 1
    high, low = _times((jnp.zeros_like(count), count), GOLDEN)
    z = high + key[0] + (low + key[1] < low), low + key[1]
    return _mixed(_times(_mixed(_times(_mixed(z, 30), MIX_1), 27), MIX_2), 31)


def draw(size: int, draws: int, key: Wide) -> Array:
    """(draws, tables): the first cards of 1 to `size` after a Fisher-Yates shuffle."""
    places = np.arange(draws, dtype=np.int8)[:, None]
    outputs = derive(key, jnp.arange((draws + 1) // 2)[:, None])  # each serves two draws
    bits = jnp.stack(outputs, axis=1).reshape(draws + draws % 2, -1)[:draws]
    partners = _upper(bits, (size - places).astype(np.uint32)).astype(jnp.int8) + places

    def undo(sources: Array, swap: tuple[Array, Array]) -> tuple[Array, None]:
        """Following each draw back through the swaps needs no pile to write into."""
        place, partner = swap
        return jnp.where((sources == partner) & (places > place), place, sources), None

    return jax.lax.scan(undo, partners, (jnp.asarray(places), partners), reverse=True)[0] + 1


def _upper(a: Array, b: Any) -> Array:
    """The upper half of the product."""
    a1, a0, b1, b0 = a >> 16, a & 0xFFFF, b >> 16, b & 0xFFFF
    middle = a1 * b0 + (a0 * b0 >> 16)
    return a1 * b1 + (middle >> 16) + (a0 * b1 + (middle & 0xFFFF) >> 16)


def _times(z: Wide, factor: np.uint64) -> Wide:
    high, low = map(np.uint32, divmod(int(factor), 2**32))
    return _upper(z[1], low) + z[0] * low + z[1] * high, z[1] * low


def _mixed(z: Wide, shift: int) -> Wide:
    return z[0] ^ z[0] >> shift, z[1] ^ (z[1] >> shift | z[0] << 32 - shift)
