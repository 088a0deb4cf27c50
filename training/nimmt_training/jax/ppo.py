"""One update of proximal policy optimisation. Each device brings the samples of its own tables."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from nimmt_agents.neural.traced import judge_entities
from nimmt_env import Rules
from nimmt_training.jax.games import Samples, Weights, log_chances
from nimmt_training.league import recipe
from nimmt_training.runs.config import Config

DEVICES = "devices"  # the mesh's axis
_ADAM = optax.scale_by_adam(eps=recipe.ADAM_EPSILON)
_MUON = optax.contrib.scale_by_muon(
    weight_dimension_numbers=partial(jax.tree.map, lambda _: optax.contrib.MuonDimensionNumbers())
)
_CLIP = optax.clip_by_global_norm(recipe.MAX_GRADIENT)


class Student(NamedTuple):
    """Every device has the same one."""

    weights: Weights
    adam: Any
    muon: Any

    @staticmethod
    @jax.jit
    def of(weights: Weights) -> "Student":
        heads, others = _parted(weights)
        return Student(weights, _ADAM.init(heads), _MUON.init(others))


def improve(
    student: Student,
    samples: Samples,
    config: Config,
    rules: Rules,
    pace: Array,
    steps: Array,
    key: Array,
) -> tuple[Student, Array, dict[str, Array]]:
    """Also returns how many samples were used, in whole batches, and the recipe's STATISTICS."""
    live, devices = samples["live"], jax.lax.axis_size(DEVICES)
    size = min(-(-config.batch_size // devices), len(live))
    batches = jnp.maximum(_total(live) // (size * devices), 1)

    def rate(batch: Array) -> Array:
        warmth = (steps / config.batch_size + batch) / recipe.WARM_UP if config.start else 1
        return config.learning_rate * jnp.minimum(warmth, 1) * pace

    def epoch(number: Array, so_far: tuple[Student, Array]) -> tuple[Student, Array]:
        lots = jax.random.uniform(jax.random.fold_in(key, number), live.shape)
        order = jnp.argsort(lots + ~live * 2)  # the live first

        def learn(index: Array, so_far: tuple[Student, Array]) -> tuple[Student, Array]:
            student, sums = so_far
            chosen = jax.lax.dynamic_slice_in_dim(order, index * size, size)
            batch = _weighted(jax.tree.map(lambda leaf: leaf[chosen], samples))
            objective = student.weights, batch, rules, config.clip_range, pace * config.entropy
            slopes, figures = jax.lax.psum(jax.grad(loss, has_aux=True)(*objective), DEVICES)
            now = rate(number * batches + index + 1)
            return _descend(student, slopes, now, config.needs_scores), sums + figures

        return jax.lax.fori_loop(0, batches, learn, so_far)

    student, sums = jax.lax.fori_loop(0, config.epochs, epoch, (student, jnp.zeros(3, "float32")))
    value_loss, divergence, spread = sums / (config.epochs * batches)
    unexplained = _spread(samples["advantages"], live) / _spread(samples["returns"][:, 0], live)
    found = rate(batches), value_loss, 1 - unexplained**2, divergence, spread
    used = _total(jnp.minimum(live.sum(), batches * size))
    return student, used, dict(zip(recipe.STATISTICS, found, strict=True))


def _weighted(batch: Samples) -> Samples:
    """Means are over the live samples of all devices."""
    live, advantages = batch["live"], batch["advantages"]
    standard = (advantages - _mean(advantages, live)) / _spread(advantages, live)
    return batch | {"share": live / jnp.maximum(_total(live), 1), "advantages": standard}


def loss(
    weights: Weights, batch: Samples, rules: Rules, clip: float, bonus: Array
) -> tuple[Array, Array]:
    """This device's part of it, and of the value loss, the divergence and the entropy."""

    def mean(values: Array) -> Array:
        return (values * batch["share"]).sum()

    logits, margins, values = judge_entities(weights, batch["groups"], rules)
    chances, advantages = log_chances(logits, batch["legal"]), batch["advantages"]
    taken, returns = (jnp.arange(len(logits)), batch["actions"]), batch["returns"]
    change = jnp.where(batch["live"], chances[taken] - batch["log_chance"], 0)
    ratio = jnp.exp(jnp.minimum(change, 20))
    gain = mean(jnp.minimum(advantages * ratio, advantages * ratio.clip(1 - clip, 1 + clip)))
    entropy = mean(-(jnp.exp(chances) * chances).sum(axis=1))
    value_loss = mean((values - returns[:, 0]) ** 2)
    critics = recipe.VALUE_WEIGHT * value_loss
    critics += recipe.MARGIN_WEIGHT * mean((margins[taken] - returns[:, 1]) ** 2)
    figures = jnp.stack([value_loss, mean(ratio - 1 - change), entropy])
    return critics - gain - bonus * entropy, figures


def _descend(student: Student, slopes: Weights, rate: Array, needs_scores: bool) -> Student:
    slopes |= {group: slopes[group] * mask for group, mask in recipe.heeded(needs_scores).items()}
    heads, others = _parted(_CLIP.update(slopes, optax.EmptyState())[0])
    heads, adam = _ADAM.update(heads, student.adam)
    others, muon = _MUON.update(others, student.muon)
    steps = heads | {name: step * recipe.muon_scale(step.shape) for name, step in others.items()}
    return Student(optax.tree.add_scale(student.weights, -rate, steps), adam, muon)


def _parted(matrices: Weights) -> tuple[Weights, Weights]:
    heads = {name: each for name, each in matrices.items() if recipe.is_head(name)}
    return heads, {name: each for name, each in matrices.items() if name not in heads}


def _total(values: Array) -> Array:
    return jax.lax.psum(values.sum(), DEVICES)


def _mean(values: Array, live: Array) -> Array:
    return _total(values * live) / jnp.maximum(_total(live), 1)


def _spread(values: Array, live: Array) -> Array:
    return _mean((values - _mean(values, live)) ** 2, live) ** 0.5 + 1e-8
