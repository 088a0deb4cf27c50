"""The JAX env beside Pgx, on whatever device JAX has: `python benchmarks/accelerator.py`.

Its arguments are numbers of tables, or `variants` for each game against `classic`.

Every contender deals its new games, makes its observations, reads each number of them once, and
draws a random legal action. The clock is the wall's, since XLA uses every core.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import pgx
from jax import Array
from pgx.experimental import auto_reset
from timing import Work, print_table, rates, short

import nimmt_env.jax
from nimmt_env import Phase, Rules

SIZES, STEPS = (1024, 4096, 16_384, 65_536), 10
Play = Callable[[Any, Array], tuple[Any, Array]]  # the next states, and the units done


def any_of(mask: Array, key: Array, seen: Any) -> Array:
    """The lot depends on all that is `seen`, so that the compiler can drop none of it."""
    draws = jax.random.uniform(key, mask.shape[:-1])
    for leaf in jax.tree.leaves(seen):
        flat = leaf.reshape(*draws.shape, -1).astype(jnp.float32)
        draws += flat @ jnp.linspace(0, 1, flat.shape[-1])
    passed = mask.astype(jnp.float32) @ jnp.triu(jnp.ones((mask.shape[-1],) * 2))
    return (passed <= draws[..., None] % 1 * passed[..., -1:]).sum(-1)


def work(reset: Callable[[Array], Any], play: Play, tables: int) -> Work:
    key = jax.random.key(0)
    states = jax.jit(jax.vmap(reset))(jax.random.split(key, tables))

    @jax.jit
    def spell(states: Any, key: Array) -> Any:
        key, now = jax.random.split(key)
        return key, *play(states, now)

    def run() -> float:
        nonlocal states, key
        key, states, units = jax.block_until_ready(spell(states, key))
        return float(units)

    return run


def stepping(step: Callable[[Any, Array], tuple[Any, Any]], steps: int = STEPS) -> Play:
    def play(states: Any, key: Array) -> tuple[Any, Array]:
        states, units = jax.lax.scan(step, states, jax.random.split(key, steps))
        return states, units.sum()

    return play


def peer(name: Any, tables: int, whole_games: int = 0) -> Work:
    """With Pgx's auto-reset or, as our rollout does, dealing once for `whole_games` steps."""
    env = pgx.make(name)
    move = jax.vmap(env.step if whole_games else auto_reset(env.step, env.init))

    def step(states: Any, key: Array) -> tuple[Any, Any]:
        keys = jax.random.split(key, tables + 1)
        moved = (~states.terminated).sum() if whole_games else jnp.int32(tables)
        actions = any_of(states.legal_action_mask, keys[0], states.observation)
        return move(states, actions, keys[1:]), moved

    def game(_: Any, key: Array) -> tuple[Any, Array]:
        keys = jax.random.split(key, tables + 1)
        return stepping(step, whole_games)(jax.vmap(env.init)(keys[1:]), keys[0])

    return work(env.init, game if whole_games else stepping(step), tables)


def steps(tables: int, variant: str = "classic") -> Work:
    env = nimmt_env.jax.AutoReset(nimmt_env.jax.make(variant=variant))

    def step(states: Any, key: Array) -> tuple[Any, Any]:
        decisions = jnp.where(states.phase == Phase.PLAY, env.rules.players, 1).sum()
        actions = any_of(jax.vmap(env.legal)(states), key, jax.vmap(env.observe)(states))
        return jax.vmap(env.step)(states, actions), decisions

    return work(env.reset, stepping(step), tables)


def rounds(tables: int, observation: str | None, variant: str = "classic") -> Work:
    """Seat decisions or, without observations, turns."""
    env = nimmt_env.jax.make(variant=variant, observation=observation or "features")

    def policy(view: nimmt_env.jax.View, key: Array) -> Any:
        if observation is None:
            return view.random_actions(key)
        seen = env.groups(view) if observation == "entities" else env.observe(view)
        return any_of(env.legal(view), key, seen)

    def play(states: Any, key: Array) -> tuple[Any, Array]:
        states, played = nimmt_env.jax.rollout(env, policy, states, key)
        units = played.asked.sum() if observation else jnp.int32(played.done.size)
        return states.replace(reward=played.reward.sum(axis=0)), units

    return work(env.reset, play, tables)


CONTENDERS: dict[str, Callable[[int], Work]] = {
    "`leduc_holdem`, auto-reset": partial(peer, "leduc_holdem"),
    "`leduc_holdem`, whole games": partial(peer, "leduc_holdem", whole_games=8),
    "`sparrow_mahjong`, auto-reset": partial(peer, "sparrow_mahjong"),
    "`AutoReset`, `features`": steps,
    "`rollout`, `features`": partial(rounds, observation="features"),
    "`rollout`, `entities`": partial(rounds, observation="entities"),
    "`rollout`, turns without observations": partial(rounds, observation=None),
}


def main(sizes: list[int]) -> None:
    columns = []
    for tables in sizes:
        works = [make(tables) for make in CONTENDERS.values()]
        found = rates(*works, seconds=0.5, clock=time.perf_counter, repeats=5)
        columns.append([f"{short(rate)}, {rate / found[0]:.2g}x" for rate in found])
    title = f"A second on {jax.devices()[0].device_kind}, and as a multiple of the first line"
    print_table(
        title, ["Tables", *map("{:,}".format, sizes)], zip(CONTENDERS, *columns, strict=True)
    )


def variants(tables: int = 4096) -> None:
    ours: dict[str, Any] = {name: CONTENDERS[name] for name in list(CONTENDERS)[3:5]}
    columns = []
    for make in ours.values():
        works = [make(tables, variant=variant) for variant in Rules.variants()]
        found = rates(*works, seconds=0.5, clock=time.perf_counter, repeats=5)
        columns.append([f"{short(rate)}, {rate / found[0]:.2g}x" for rate in found])
    title = f"Decisions a second at {tables:,} tables, and as a multiple of the first line"
    print_table(title, ["Variant", *ours], zip(Rules.variants(), *columns, strict=True))


if __name__ == "__main__":
    if sys.argv[1:] == ["variants"]:
        variants()
    else:
        main([int(size) for size in sys.argv[1:]] or list(SIZES))
