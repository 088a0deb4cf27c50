"""The champion's network."""

from typing import Any

from torch import Tensor, nn

from nimmt_agents.networks import Reading, SharedAgent, SharedPass, Stored
from nimmt_training.arrays import Arrays
from nimmt_training.config import Config
from nimmt_training.ppo.models.mlp import orthogonal
from nimmt_training.ppo.models.packed import fastest_dtype, members_of


class SharedModel(nn.Module):
    def __init__(self, observation_space: Any, action_space: Any, config: Any) -> None:
        super().__init__()
        self._reads, self.dtype = config.read_opponents, fastest_dtype(config.device)
        for name, (inputs, outputs) in SharedAgent.shapes(config.width).items():
            self.add_module(name, orthogonal(inputs, outputs, 0.05 if outputs == 1 else 1.2))

    @staticmethod
    def observation(config: Config) -> Reading:
        return Reading(config.read_opponents)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        weights = {name: each.to(self.dtype) for name, each in self.named_parameters()}
        found = SharedPass(weights, members_of(SharedAgent.groups(obs), self.dtype))
        return found.logits()[: len(obs)], found.value()[: len(obs)]

    def export(self, weights: Arrays) -> Stored:
        return SharedAgent(weights, {"kind": "shared", "read_opponents": self._reads})
