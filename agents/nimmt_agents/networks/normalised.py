"""An observation as SB3's VecNormalize hands it to a model."""

from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Box

from nimmt_env import Encoder, Rules, View
from nimmt_env.plumbing import Array


@dataclass(frozen=True)
class Statistics:
    mean: list[float]
    deviation: list[float]
    clip: float


class Normalised:
    def __init__(self, encoder: Encoder, statistics: Statistics) -> None:
        self._encoder, self._clip = encoder, statistics.clip
        self._mean, self._deviation = np.array([statistics.mean, statistics.deviation], np.float64)

    @property
    def encoder(self) -> Encoder:
        return self._encoder

    @property
    def statistics(self) -> Statistics:
        return Statistics(self._mean.tolist(), self._deviation.tolist(), self._clip)

    def space(self, rules: Rules) -> Box:
        return self._encoder.space(rules)

    def encode(self, view: View) -> Array:
        return self.normalise(self._encoder.encode(view))

    def normalise(self, observations: Array) -> Array:
        scaled = (observations - self._mean) / self._deviation
        return scaled.clip(-self._clip, self._clip).astype(np.float32)
