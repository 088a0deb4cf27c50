"""The shared policy in the league. It lives in an SB3 model, which a run saves as `model.zip`."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from torch import Tensor

from nimmt_agents.neural.shared.network import Shared
from nimmt_agents.neural.shared.reading import Reading
from nimmt_agents.neural.stored import Stored
from nimmt_env import Rules, View
from nimmt_training.arrays import Arrays
from nimmt_training.runs.config import Config
from nimmt_training.sb3.learner import ppo_of
from nimmt_training.sb3.vec_env import make_vec_env
from nimmt_training.shared.policy import SharedPolicy, freeze_shared
from nimmt_training.tensors import has_bfloat16, tensors_of


class SharedTrainee:
    def __init__(self, config: Config, seed: int) -> None:
        self._reading = Reading(config.read_opponents)
        self._scales = torch.as_tensor(self._reading.scales(Rules())[1])
        goal: dict[str, Any] = {"rules": config.rules, "reward": config.reward}  # to be warned of
        env = make_vec_env(1, "random", observation=self._reading, **goal)
        network = {"width": config.width, "read_opponents": config.read_opponents}
        self._model = ppo_of(config, seed, SharedPolicy, env, network)
        policy: Any = self._model.policy
        self.module, policy.mlp_extractor.low_precision = policy, has_bfloat16()
        self.optimisers = {"adam": self.module.optimizer}

    def observe(self, view: View) -> Arrays:
        return {"numbers": self._reading.numbers(view)}

    def judge(self, observations: Arrays) -> tuple[Tensor, Tensor, None]:
        size = len(numbers := observations["numbers"])
        padded = torch.as_tensor(np.pad(numbers, ((0, -size % 128), (0, 0))))  # for few kernels
        logits, values = self.module.mlp_extractor(padded.float().mul_(self._scales))
        return logits[:size], values[:size, 0], None

    def frozen_judge(self) -> None:
        """Its presets are tuned to games played by the latest weights."""

    def agent(self, weights: Arrays | None = None) -> Shared:
        own = freeze_shared(self.module)
        return Shared(weights, own.header) if weights else own

    def sb3_model(self) -> MaskablePPO:
        return self._model

    def adopt(self, agent: Stored) -> None:
        self.module.mlp_extractor.load_state_dict(tensors_of(agent.weights))
