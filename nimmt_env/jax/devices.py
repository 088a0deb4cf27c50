"""What depends on where the tables are: on which kind of device, and how they are sharded."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata

T = TypeVar("T")


def skipped_unless(needed: Array, work: Callable[[T], T], given: T) -> T:
    """`work(given)`, which must change nothing unless it is `needed`.

    Only a CPU skips it. A GPU would have to wait for the host to take the branch.
    """
    work = jax.jit(work)  # so that it is traced once

    def on_cpu(given: T) -> T:
        return jax.lax.cond(needed, work, lambda given: given, given)

    return jax.lax.platform_dependent(given, cpu=on_cpu, default=work)


@jax.jit
def stored(values: T) -> T:
    """Worked out once. A CPU would otherwise fuse their making into each use, and repeat it.

    It drops a barrier before it fuses, but not a call that it may not inline.
    """

    def on_cpu(values: T) -> T:
        with set_xla_metadata(inlineable="false"):
            return jax.jit(jax.lax.optimization_barrier)(values)

    return jax.lax.platform_dependent(values, cpu=on_cpu, default=lambda values: values)


def spaced(values: Array) -> Array:
    """To be transposed. Lines a power of two apart push each other out of a CPU's cache."""

    def on_cpu(values: Array) -> Array:
        return stored(jnp.pad(values, [*[(0, 0)] * (values.ndim - 1), (0, 64)]))[..., :-64]

    return jax.lax.platform_dependent(values, cpu=on_cpu, default=lambda values: values)


def unfused(flags: Array) -> Array:
    """Fused into a user's `scan`, 5 to 8 flags crash LLVM on AVX-512. Only a branch stops that."""

    def on_cpu(flags: Array) -> Array:
        return jax.lax.cond(flags.any(), lambda: flags, lambda: jnp.zeros_like(flags))

    return jax.lax.platform_dependent(flags, cpu=on_cpu, default=lambda flags: flags)


def sharded(sharding: jax.NamedSharding, work: Callable[..., T]) -> Callable[..., T]:
    """With results sharded so. On an explicit mesh, its own lines need not say how they are."""
    axes = sharding.mesh.explicit_axes
    return jax.sharding.auto_axes(work, axes=axes, out_sharding=sharding) if axes else work


def per_table(values: Any, tables: Array) -> Array:
    """One number or (N,), as (N,) that are sharded as the `tables` are."""
    return values + (0 * tables).astype(jnp.result_type(values))


def sharded_last(tables: Array, work: Callable[..., T]) -> Callable[..., T]:
    """As `sharded`, with the last axis of each result sharded as the (N,) `tables` are."""
    placed = jax.typeof(tables).sharding

    def moved(source: int, target: int, work: Callable[..., T]) -> Callable[..., T]:
        return lambda *given: jax.tree.map(lambda x: jnp.moveaxis(x, source, target), work(*given))

    return moved(0, -1, sharded(placed, moved(-1, 0, work))) if placed.mesh.explicit_axes else work
