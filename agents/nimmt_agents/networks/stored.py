"""A network whose weights are plain arrays, and the file that holds it."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from nimmt_agents.networks.agent import Network
from nimmt_agents.networks.npz import write_arrays
from nimmt_agents.networks.provenance import Training
from nimmt_env import Rules, View
from nimmt_env.plumbing import Array

FORMAT, VERSION = "nimmt-agent", 7


def linear(weights: Mapping[str, Any], name: str, inputs: Any) -> Any:
    outputs = inputs @ weights[f"{name}.weight"].T
    outputs += weights[f"{name}.bias"]
    return outputs


class Stored(Network):
    """Its file has the first version that can hold it."""

    version = 1

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        self.weights, self.header = weights, header
        if "training" in header:
            self.training = Training.from_dict(header["training"])

    def _logits(self, view: View, moving: bool) -> Array:
        self.check(view.rules)
        return super()._logits(view, moving)

    def weights_for(self, rules: Rules) -> dict[str, Array]:
        """Those that it plays by under these rules."""
        return self.weights

    @property
    def arrays(self) -> dict[str, Array]:
        """All that its file holds."""
        return self.weights

    @property
    def finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self.arrays.values())

    def save(self, path: str | os.PathLike[str]) -> None:
        header = self.header | ({"training": self.training.to_dict()} if self.training else {})
        version = max(self.version, self.training.version if self.training else 1)
        write_arrays(path, FORMAT, version, header, self.arrays)
