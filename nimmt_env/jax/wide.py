"""Arithmetic on uint64 keys without 64-bit mode: each number is two uint32 halves."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array


class Wide(NamedTuple):
    high: Any
    low: Any

    @classmethod
    def of(cls, numbers: Any) -> "Wide":
        """From any numpy integers, or from JAX's of up to 32 bits."""
        if isinstance(numbers, np.ndarray):
            halves = np.divmod(numbers.astype(np.uint64), np.uint64(2**32))
            return cls(*(np.asarray(half, np.uint32) for half in halves))
        return cls(-(numbers < 0).astype(jnp.uint32), numbers.astype(jnp.uint32))

    def joined(self) -> Any:
        """On the host."""
        high, low = (np.asarray(half, np.uint64) for half in self)
        return high << np.uint64(32) | low


def upper(a: Array, b: Array) -> Array:
    """The upper half of the product of two uint32s."""
    a1, a0, b1, b0 = a >> 16, a & 0xFFFF, b >> 16, b & 0xFFFF
    middle = a1 * b0 + (a0 * b0 >> 16)
    return a1 * b1 + (middle >> 16) + (a0 * b1 + (middle & 0xFFFF) >> 16)


def _shifted(a: Wide, by: Wide) -> Wide:
    """To the right. XLA gives 0 for a shift of 32 or more, as which a negative one counts."""
    n = jnp.where(by.high > 0, 64, by.low)
    return Wide(a.high >> n, a.low >> n | a.high << 32 - n | a.high >> n - 32)


def _raised(a: Wide, by: Wide) -> Wide:
    n = jnp.where(by.high > 0, 64, by.low)
    return Wide(a.high << n | a.low >> 32 - n | a.low << n - 32, a.low << n)


def _less(a: Wide, b: Wide) -> Array:
    return (a.high < b.high) | ((a.high == b.high) & (a.low < b.low))


UFUNCS: dict[str, Any] = {
    "add": lambda a, b: Wide(a.high + b.high + (a.low + b.low < b.low), a.low + b.low),
    "subtract": lambda a, b: Wide(a.high - b.high - (a.low < b.low), a.low - b.low),
    "multiply": lambda a, b: Wide(
        upper(a.low, b.low) + a.high * b.low + a.low * b.high, a.low * b.low
    ),
    "bitwise_and": lambda a, b: Wide(a.high & b.high, a.low & b.low),
    "bitwise_or": lambda a, b: Wide(a.high | b.high, a.low | b.low),
    "bitwise_xor": lambda a, b: Wide(a.high ^ b.high, a.low ^ b.low),
    "left_shift": _raised,
    "right_shift": _shifted,
    "equal": lambda a, b: (a.high == b.high) & (a.low == b.low),
    "not_equal": lambda a, b: (a.high != b.high) | (a.low != b.low),
    "less": _less,
    "greater": lambda a, b: _less(b, a),
    "less_equal": lambda a, b: ~_less(b, a),
    "greater_equal": lambda a, b: ~_less(a, b),
}
