"""A network whose weights are plain arrays, and the file that holds it."""

import os
from typing import Any

import numpy as np

from nimmt_agents.neural.npz import write_arrays
from nimmt_agents.neural.scoring import Network
from nimmt_env import Rules
from nimmt_env.plumbing import Array

FORMAT, VERSION = "nimmt-agent", 3


def relu(values: Any) -> Any:
    """In place, unless the array is JAX's."""
    return np.maximum(values, 0, out=values) if isinstance(values, np.ndarray) else values.clip(0)


class Stored(Network):
    """A layer is `name.weight` and `name.bias`. A file has the first version that can hold it."""

    version, rules = 1, Rules()

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        self.weights, self.header = weights, header

    def layer(self, name: str, inputs: Array, rectify: bool = True) -> Array:
        outputs = inputs @ self.weights[f"{name}.weight"].T
        outputs += self.weights[f"{name}.bias"]
        return relu(outputs) if rectify else outputs

    @property
    def finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self.weights.values())

    def save(self, path: str | os.PathLike[str]) -> None:
        write_arrays(path, FORMAT, self.version, self.header, self.weights)
