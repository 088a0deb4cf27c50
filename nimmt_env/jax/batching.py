"""From functions of many tables, with the table axis last, to functions of one.

`vmap` would put its axis first, and leave a last axis of four rows or seats, which no processor's
vector instructions suit. Folding it into the table axis instead is up to ten times faster.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import custom_vmap

from nimmt_env.jax.devices import sharded

T = TypeVar("T")


def tables_last(tree: T) -> T:
    return jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 0, -1), tree)


def tables_first(tree: T) -> T:
    """Fused with the work before it, moving an axis of 5 to 8 bytes crashes LLVM on AVX-512."""
    return jax.tree.map(lambda leaf: jnp.moveaxis(jax.lax.optimization_barrier(leaf), -1, 0), tree)


def of_one_table(of_many: Callable[..., T]) -> Callable[..., T]:
    folding = custom_vmap(of_many)

    @folding.def_vmap
    def _(size: int, mapped: list[Any], *given: Any) -> tuple[T, Any]:
        def fold(leaf: Array, is_mapped: bool) -> Array:
            leaf = leaf if is_mapped else jnp.broadcast_to(leaf, (size, *leaf.shape))
            return jnp.moveaxis(leaf, 0, -2).reshape(*leaf.shape[1:-1], size * leaf.shape[-1])

        def unfold(leaf: Array) -> Array:
            return tables_first(leaf).reshape(size, tables, *leaf.shape[:-1])

        def of_all(*given: Any) -> T:
            return jax.tree.map(unfold, folding(*jax.tree.map(fold, given, tuple(mapped))))

        batch = jax.tree.leaves(given)[jax.tree.leaves(mapped).index(True)]
        tables, placed = batch.shape[-1], jax.typeof(batch).sharding
        by_table = placed.update(spec=jax.P(placed.spec[0], placed.spec[-1]))
        results = sharded(by_table, of_all)(*given)
        results = jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 1, -1), results)
        return results, jax.tree.map(lambda _: True, results)

    @jax.jit
    def of_one(*given: Any) -> T:
        results = folding(*jax.tree.map(lambda leaf: leaf[..., None], given))
        return jax.tree.map(lambda leaf: leaf[..., 0], results)

    return of_one
