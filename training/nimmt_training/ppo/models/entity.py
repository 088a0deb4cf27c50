"""The entity network, whose matrices Muon trains."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nimmt_agents.networks import EntityAgent, EntityGroups, EntityPass, Stored
from nimmt_env import Rules
from nimmt_training import recipe
from nimmt_training.arrays import Arrays
from nimmt_training.config import Config
from nimmt_training.ppo.models.packed import fastest_dtype, members_of
from nimmt_training.ppo.muon import Muon


def initial_parameters(network: Any, width: Any) -> dict[str, nn.Parameter]:
    rng = np.random.default_rng(int(torch.randint(2**62, ())))
    weights = recipe.initial_weights(network, width, rng)
    return {name: nn.Parameter(torch.as_tensor(each)) for name, each in weights.items()}


class EntityModel(nn.Module):
    observation: Any = EntityGroups
    network: Any = EntityAgent
    chunk_size = 1024

    def __init__(self, observation_space: Any, action_space: Any, config: Config) -> None:
        super().__init__()
        self._config, self._dtype = config, fastest_dtype(config.device)
        for name, matrix in initial_parameters(self.network, config.width).items():
            self.register_parameter(name, matrix)
        for group, mask in recipe.grad_masks(self.observation.features, config).items():
            self.get_parameter(group).register_hook(lambda g, mask=mask: g * g.new_tensor(mask))

    def trunk(self, obs: dict[str, Tensor], kind: type[EntityPass] = EntityPass) -> Any:
        weights = {name: each.to(self._dtype) for name, each in self.named_parameters()}
        return kind(weights, members_of(obs, self._dtype), self.observation.features)

    def forward(
        self, obs: dict[str, Tensor], rules: Rules | None = None
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        heads = self.trunk(obs).heads(rules or self._config.rules)
        logits, value, margin, by_action = (each[: len(obs["table"])].float() for each in heads)
        return logits, value, {"margins": margin[:, None] + by_action}

    def optimizers(self) -> dict[str, torch.optim.Optimizer]:
        heads = [each for name, each in self.named_parameters() if recipe.is_head(name)]
        others = [each for name, each in self.named_parameters() if not recipe.is_head(name)]
        adam = torch.optim.Adam(heads, eps=recipe.ADAM_EPSILON, fused=True)
        return {"adam": adam, "muon": Muon(others, self._dtype)}

    def export(self, weights: Arrays) -> Stored:
        return EntityAgent(weights, {"kind": "entity", "margins": True})
