"""One update of proximal policy optimisation. Each device brings the samples of its own tables."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_env import Rules
from nimmt_training import recipe
from nimmt_training.jax.rollout import Samples, Weights, forward, log_probs_of
from nimmt_training.jax.train_state import TrainState

DEVICES = "devices"  # the mesh's axis
_METRICS = (
    "loss",
    "policy_gradient_loss",
    "value_loss",
    "entropy_loss",
    "approx_kl",
    "clip_fraction",
)


def ppo_update(
    state: TrainState, samples: Samples, config: Any, rules: Rules, now: Any, key: Array
) -> tuple[TrainState, Array, dict[str, Array]]:
    """`now` is the scheduled learning rate and entropy coefficient, and the steps so far.

    Also returns how many samples were used, in whole batches, and the metrics.
    """
    valid, devices = samples["valid"], jax.lax.axis_size(DEVICES)
    size = min(-(-config.batch_size // devices), len(valid))
    batches = jnp.maximum(_total(valid) // (size * devices), 1)
    learning_rate, entropy, steps = now

    def rate(batch: Array) -> Array:
        warmth = recipe.warm_up(config, steps + batch * config.batch_size)
        return learning_rate * jnp.minimum(warmth, 1)

    def epoch(number: Array, carry: tuple[TrainState, Array]) -> tuple[TrainState, Array]:
        draws = jax.random.uniform(jax.random.fold_in(key, number), valid.shape)
        order = jnp.argsort(draws + ~valid * 2)  # the valid first

        def minibatch(index: Array, carry: tuple[TrainState, Array]) -> tuple[TrainState, Array]:
            state, sums = carry
            chosen = jax.lax.dynamic_slice_in_dim(order, index * size, size)
            batch = _weighted(jax.tree.map(lambda leaf: leaf[chosen], samples), config)
            given = state.weights, batch, rules, config.clip_range, entropy
            grads, metrics = jax.lax.psum(jax.grad(ppo_loss, has_aux=True)(*given), DEVICES)
            return state.descend(grads, rate(number * batches + index + 1), config), sums + metrics

        return jax.lax.fori_loop(0, batches, minibatch, carry)

    state, sums = jax.lax.fori_loop(0, config.epochs, epoch, (state, jnp.zeros(6, "float32")))
    unexplained = _std(samples["advantages"], valid) / _std(samples["returns"][:, 0], valid)
    metrics = dict(zip(_METRICS, sums / (config.epochs * batches), strict=True))
    metrics |= {"learning_rate": rate(batches), "explained_variance": 1 - unexplained**2}
    return state, _total(jnp.minimum(valid.sum(), batches * size)), metrics


def _weighted(batch: Samples, config: Any) -> Samples:
    """Means are over the valid samples of all devices."""
    valid, advantages = batch["valid"], batch["advantages"]
    if config.normalize_advantage:
        advantages = (advantages - _mean(advantages, valid)) / _std(advantages, valid)
    return batch | {"share": valid / jnp.maximum(_total(valid), 1), "advantages": advantages}


def ppo_loss(
    weights: Weights, batch: Samples, rules: Rules, clip_range: float, entropy: Array
) -> tuple[Array, Array]:
    """This device's part of it, and of the metrics."""

    def mean(values: Array) -> Array:
        return (values * batch["share"]).sum()

    logits, margins, values = forward(weights, batch["groups"], rules)
    log_probs, advantages = log_probs_of(logits, batch["legal"]), batch["advantages"]
    taken, returns = (jnp.arange(len(logits)), batch["actions"]), batch["returns"]
    log_ratio = jnp.where(batch["valid"], log_probs[taken] - batch["log_prob"], 0)
    ratio = jnp.exp(jnp.minimum(log_ratio, 20))
    clipped = ratio.clip(1 - clip_range, 1 + clip_range)
    policy_loss = -mean(jnp.minimum(advantages * ratio, advantages * clipped))
    value_loss = mean((values - returns[:, 0]) ** 2)
    entropy_loss = mean((jnp.exp(log_probs) * log_probs).sum(axis=1))
    loss = policy_loss + recipe.VF_COEF * value_loss + entropy * entropy_loss
    loss += recipe.MARGIN_COEF * mean((margins[taken] - returns[:, 1]) ** 2)
    diagnostics = mean(ratio - 1 - log_ratio), mean(ratio != clipped)
    return loss, jnp.stack([loss, policy_loss, value_loss, entropy_loss, *diagnostics])


def _total(values: Array) -> Array:
    return jax.lax.psum(values.sum(), DEVICES)


def _mean(values: Array, valid: Array) -> Array:
    return _total(values * valid) / jnp.maximum(_total(valid), 1)


def _std(values: Array, valid: Array) -> Array:
    return _mean((values - _mean(values, valid)) ** 2, valid) ** 0.5 + 1e-8
