"""The master's network in torch, beside the running mean of its weights that is exported."""

import torch
from torch import nn

from nimmt_agents.neural.master.agent import Master
from nimmt_agents.neural.master.features import FEATURES
from nimmt_agents.neural.master.network import Mind, shapes
from nimmt_agents.neural.stored import Stored
from nimmt_training.arrays import Arrays
from nimmt_training.entity.muon import optimisers_of
from nimmt_training.entity.packed import members_of
from nimmt_training.entity.policy import orthogonal
from nimmt_training.runs.config import Config
from nimmt_training.tensors import arrays_of, quickest_type, tensors_of


class MasterTrainee:
    def __init__(self, config: Config, seed: int) -> None:
        self._header = {"kind": "master", "temperature": config.temperature}
        self._dtype = quickest_type()
        self._latest, self._mean = (_fresh(config.width, seed) for _ in range(2))
        self.module: nn.Module = nn.ModuleDict({"latest": self._latest, "mean": self._mean})
        self.optimisers = optimisers_of(self._latest, self._dtype)

    def mind(self, seen: Arrays) -> Mind:
        weights = {name: matrix.to(self._dtype) for name, matrix in self._latest.items()}
        return Mind(torch, weights, members_of(seen, self._dtype), torch.relu_)

    @torch.no_grad()
    def average(self, share: float) -> None:
        """Move the mean so much of the way to the latest weights."""
        for name, matrix in self._mean.items():
            matrix.lerp_(self._latest[name], share)

    def latest(self) -> Master:
        return Master(arrays_of(self._latest), self._header | {"temperature": 1.0})

    def agent(self, weights: Arrays | None = None) -> Master:
        return Master(weights or arrays_of(self._mean), self._header)

    def adopt(self, agent: Stored) -> None:
        for weights in (self._latest, self._mean):
            weights.load_state_dict(tensors_of(agent.weights))


def _fresh(width: int, seed: int) -> nn.ParameterDict:
    """What only longer games show starts with a weight of 0, so that it is harmless if unlearnt."""
    weights = orthogonal(shapes(width), torch.Generator().manual_seed(seed))
    late = "score_", "win_", "stake", "to_target", "rounds_", "met", "earlier_"
    for group, features in FEATURES.items():
        weights[group].data[[name.startswith(late) for name in features]] = 0
    return weights
