"""A Student's first weights, and its place in a checkpoint, under names of our own."""

import jax
import numpy as np

from nimmt_agents.neural.entity.network import shapes
from nimmt_training.arrays import Arrays, filed, unfiled
from nimmt_training.jax.ppo import Student
from nimmt_training.league import recipe


def fresh(width: int, rng: np.random.Generator) -> Student:
    """Orthogonal matrices, drawn in numpy, since JAX would compile for each shape."""
    weights, started = {}, recipe.started()
    for name, shape in shapes(width).items():
        left, _, right = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
        weights[name] = np.float32(left @ right * recipe.gain(name, shape) * started.get(name, 1))
    return Student.of(weights)


def arrays_of(student: Student) -> Arrays:
    weights, adam, muon = jax.device_get(student)
    moments = filed("adam", {0: adam.mu, 1: adam.nu}) | filed("muon", {0: muon.mu})
    return filed("policy", {0: weights}) | moments | filed("batches", {0: {"count": adam.count}})


def restored(like: Student, arrays: Arrays) -> Student:
    if faults := [n for n, each in arrays_of(like).items() if arrays[n].shape != each.shape]:
        raise ValueError(f"{faults[0]} has the wrong shape")
    weights, adam, muon, batches = (
        unfiled(group, arrays) for group in ("policy", "adam", "muon", "batches")
    )
    return Student(
        jax.device_put(weights[0]),
        like.adam._replace(mu=adam[0], nu=adam[1], **batches[0]),
        like.muon._replace(mu=muon[0], **batches[0]),
    )
