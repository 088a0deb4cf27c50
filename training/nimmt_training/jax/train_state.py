"""The weights and their optimisers, and their place in a checkpoint, under names of our own."""

from functools import partial
from typing import Any, NamedTuple

import jax
import optax
from jax import Array

from nimmt_agents.networks import EntityGroups
from nimmt_training import recipe
from nimmt_training.arrays import Arrays, flatten, unflatten
from nimmt_training.config import Config
from nimmt_training.jax.rollout import Weights

_ADAM = optax.scale_by_adam(eps=recipe.ADAM_EPSILON)
_MUON = optax.contrib.scale_by_muon(
    weight_dimension_numbers=partial(jax.tree.map, lambda _: optax.contrib.MuonDimensionNumbers())
)
_CLIP = optax.clip_by_global_norm(recipe.MAX_GRAD_NORM)


class TrainState(NamedTuple):
    """Every device has the same one."""

    weights: Any
    adam: Any
    muon: Any

    @staticmethod
    @jax.jit
    def of(weights: Any) -> "TrainState":
        heads, others = _parted(weights)
        return TrainState(weights, _ADAM.init(heads), _MUON.init(others))

    def descend(self, grads: Weights, rate: Array, config: Config) -> "TrainState":
        masks = recipe.grad_masks(EntityGroups.features, config)
        grads |= {group: grads[group] * mask for group, mask in masks.items()}
        heads, others = _parted(_CLIP.update(grads, optax.EmptyState())[0])
        heads, adam = _ADAM.update(heads, self.adam)
        others, muon = _MUON.update(others, self.muon)
        steps = heads | {
            name: each * recipe.muon_scale(each.shape) for name, each in others.items()
        }
        return TrainState(optax.tree.add_scale(self.weights, -rate, steps), adam, muon)

    def arrays(self) -> Arrays:
        weights, adam, muon = jax.device_get(self)
        arrays = flatten("policy", {0: weights}) | flatten("batches", {0: {"count": adam.count}})
        return arrays | flatten("adam", {0: adam.mu, 1: adam.nu}) | flatten("muon", {0: muon.mu})

    def restored(self, arrays: Arrays) -> "TrainState":
        if faults := [n for n, each in self.arrays().items() if arrays[n].shape != each.shape]:
            raise ValueError(f"{faults[0]} has the wrong shape")
        weights, adam, muon, batches = (
            unflatten(group, arrays) for group in ("policy", "adam", "muon", "batches")
        )
        return TrainState(
            jax.device_put(weights[0]),
            self.adam._replace(mu=adam[0], nu=adam[1], **batches[0]),
            self.muon._replace(mu=muon[0], **batches[0]),
        )


def _parted(matrices: Weights) -> tuple[Weights, Weights]:
    heads = {name: each for name, each in matrices.items() if recipe.is_head(name)}
    return heads, {name: each for name, each in matrices.items() if name not in heads}
