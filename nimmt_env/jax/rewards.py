"""The rewards, from the variant's own `margins` and `win_shares`. The table axis is last."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.lib.mixins import NDArrayOperatorsMixin

from nimmt_env.engine.variants import game_of
from nimmt_env.jax.state import State


def margins(before: State, after: State) -> Array:
    return _in_jax(game_of(after.rules).margins, _scored(before, after))


def reward(name: str, before: State, after: State, finished: Array) -> Array:
    if name == "win":
        return _in_jax(game_of(after.rules).win_shares, after.scores) * finished
    if name == "relative":
        return 0 - margins(before, after)
    return (before.scores - after.scores)[: after.rules.players].astype(jnp.float32)


def _scored(before: State, after: State) -> Array:
    return (after.scores - before.scores).astype(jnp.float32)


def _in_jax(method: Callable[[Any], Any], array: Array) -> Array:
    try:
        return method(_AsNumpy(array)).array.astype(jnp.float32)
    except (TypeError, AttributeError) as error:
        raise ValueError(
            f"JAX cannot run {method.__qualname__}. Write it with operators and numpy's "
            "functions, and neither branch on the values nor write into an array."
        ) from error


class _AsNumpy(NDArrayOperatorsMixin):
    """A JAX array that numpy's functions take, and that divides as numpy does."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __bool__(self) -> bool:
        return bool(self.array)

    def __getitem__(self, key: Any) -> Any:
        return _call(self.array.__getitem__, key)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.array, name)
        return (lambda *a, **k: _call(found, *a, **k)) if callable(found) else _wrapped(found)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        function = _divide if ufunc is np.divide else getattr(jnp, ufunc.__name__)
        return _call(getattr(function, method), *args, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return _call(getattr(jnp, function.__name__), *args, **options)


def _wrapped(value: Any) -> Any:
    return _AsNumpy(value) if isinstance(value, Array) else value


def _call(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    given = jax.tree.map(lambda x: x.array if isinstance(x, _AsNumpy) else x, (args, options))
    return _wrapped(function(*given[0], **given[1]))


def _divide(a: Any, b: Any) -> Array:
    """XLA's quotient is off in the last bit. For a small whole `b`, the remainder mends it."""
    a, b = jnp.asarray(a, jnp.float32), jnp.asarray(b, jnp.float32)
    quotient = a / b
    upper = (quotient.view(jnp.int32) & -4096).view(jnp.float32)  # 12 bits, so products are exact
    mended = quotient + (a - upper * b - (quotient - upper) * b) / b
    return jnp.where(jnp.isfinite(mended), mended, quotient)
