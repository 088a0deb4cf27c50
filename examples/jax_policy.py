"""Train a policy in plain JAX against `greedy`, then rank it in the arena.

python examples/jax_policy.py [--updates N] [--deals N]
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
import typer
from jax import Array

import nimmt_env.jax
from nimmt_agents import Tournament, from_model, jax_policy, tournament

TABLES, WIDTH = 512, 32
SHAPES = {"card": (10, WIDTH), "table": (40, WIDTH), "score": (WIDTH,), "rest": (WIDTH, 6)}
Weights = dict[str, Array]
env, greedy = nimmt_env.jax.make(reward="relative"), jax_policy("greedy")
optimiser = optax.adam(1e-2)


def forward(weights: Weights, obs: Array, mask: Array) -> tuple[Array, Array]:
    """The logits and the value. Each card is scored from its ten features, and the table's."""
    xp: Any = obs.__array_namespace__()  # JAX's in training, and numpy's in the arena
    table = obs[..., 100:] @ weights["table"]
    cards = obs[..., :100].reshape(*obs.shape[:-1], 10, 10).mT @ weights["card"]
    scores = xp.maximum(cards + table[..., None, :], 0) @ weights["score"]
    rest = xp.maximum(table, 0) @ weights["rest"]  # four rows, wait, and the value
    return xp.where(mask, xp.concat([scores, rest[..., :-1]], axis=-1), -1e9), rest[..., -1]


def loss(weights: Weights, played: nimmt_env.jax.Rollout) -> Array:
    """Actor-critic for seat 0. A turn's first call is for its card, and the last for a row."""
    calls = jnp.array([0, -1])
    mine = (played.asked & (played.seat == 0))[:, :, calls]
    obs, mask, action = (each[:, :, calls] for each in (*played.notes, played.action))
    logits, values = forward(weights, obs, mask)
    ahead = jnp.pad(values[1:, :, :1], ((0, 1), (0, 0), (0, 0)))
    errors = jax.lax.stop_gradient(played.reward[..., :1] / 5 + ahead) - values
    log_prob = -optax.softmax_cross_entropy_with_integer_labels(logits, action)
    return jnp.mean(mine * (-log_prob * jax.lax.stop_gradient(errors) + errors**2 / 2))


@jax.jit
def update(weights: Weights, opt_state: Any, states: nimmt_env.jax.State, key: Array) -> Any:
    """One round at every table, and one step of the optimiser."""

    def policy(view: nimmt_env.jax.View, key: Array) -> tuple[Array, Any]:
        seen = env.observe(view), env.legal(view)
        own = jax.random.categorical(key, forward(weights, *seen)[0])
        return jnp.where(view.seat == 0, own, greedy(view, key)), seen

    states, played = nimmt_env.jax.rollout(env, policy, states, key)
    updates, opt_state = optimiser.update(jax.grad(loss)(weights, played), opt_state)
    return optax.apply_updates(weights, updates), opt_state, states


def train(updates: int) -> Weights:
    start, deals, moves = jax.random.split(jax.random.key(0), 3)
    keys = dict(zip(SHAPES, jax.random.split(start, len(SHAPES)), strict=True))
    weights = {name: 0.2 * jax.random.normal(keys[name], SHAPES[name]) for name in SHAPES}
    opt_state = optimiser.init(weights)
    states = jax.vmap(env.reset)(jax.random.split(deals, TABLES))
    for key in jax.random.split(moves, updates):
        weights, opt_state, states = update(weights, opt_state, states, key)
    return weights


def main(updates: int = 300, deals: int = 1000) -> Tournament:
    weights = jax.device_get(train(updates))

    def learner(obs: Array, mask: Array) -> Array:
        return forward(weights, obs, mask)[0]

    ranked = tournament([from_model(learner), "greedy", "random"], deals)
    for result in ranked.ranking:
        print(f"{result.agent:10} margin {result.margin:+.2f} ± {result.margin_ci:.2f}")
    return ranked


if __name__ == "__main__":
    typer.run(main)
