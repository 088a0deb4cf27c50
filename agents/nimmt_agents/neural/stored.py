"""A network whose weights are plain arrays, and the file that holds it."""

import os
from dataclasses import asdict
from typing import Any

import numpy as np

from nimmt_agents.neural.npz import write_arrays
from nimmt_agents.neural.provenance import Training
from nimmt_agents.neural.scoring import Network
from nimmt_env import Rules, View
from nimmt_env.plumbing import Array

FORMAT, VERSION = "nimmt-agent", 4


def relu(values: Any) -> Any:
    """In place, unless the array is JAX's."""
    return np.maximum(values, 0, out=values) if isinstance(values, np.ndarray) else values.clip(0)


class Stored(Network):
    """A layer is `name.weight` and `name.bias`. A file has the first version that can hold it."""

    version, rules = 1, Rules()
    training: Training | None = None  # files before version 4 do not say
    any_rules = False

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        self.weights, self.header = weights, header
        if "training" in header:
            self.training = Training.from_dict(header["training"])

    def check(self, rules: Rules) -> None:
        if self.training and not self.any_rules:
            self.training.check(rules)

    def _logits(self, view: View, moving: bool) -> Array:
        self.check(view.rules)
        return super()._logits(view, moving)

    def layer(self, name: str, inputs: Array, rectify: bool = True) -> Array:
        outputs = inputs @ self.weights[f"{name}.weight"].T
        outputs += self.weights[f"{name}.bias"]
        return relu(outputs) if rectify else outputs

    @property
    def finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self.weights.values())

    def save(self, path: str | os.PathLike[str], training: Training | None = None) -> None:
        header = self.header | ({"training": asdict(training)} if training else {})
        version = 4 if "training" in header else self.version
        write_arrays(path, FORMAT, version, header, self.weights)
