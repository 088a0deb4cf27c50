"""The entity network in the league."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from torch import Tensor

from nimmt_agents.neural.entity.agent import EntityAgent
from nimmt_agents.neural.entity.network import ENTITIES, judge
from nimmt_agents.neural.stored import Stored
from nimmt_env import View
from nimmt_training.arrays import Arrays
from nimmt_training.entity.muon import optimisers_of
from nimmt_training.entity.packed import members_of
from nimmt_training.entity.policy import EntityPolicy, fresh_weights
from nimmt_training.league import recipe
from nimmt_training.league.trainee import Judge
from nimmt_training.runs.config import Config
from nimmt_training.sb3.learner import ppo_of
from nimmt_training.sb3.vec_env import make_vec_env
from nimmt_training.tensors import arrays_of, quickest_type, tensors_of


class EntityTrainee:
    def __init__(self, config: Config, seed: int) -> None:
        self._rules, self._dtype = config.rules, quickest_type()
        self._config, self._seed = config, seed
        self.module = weights = fresh_weights(config.width, torch.Generator().manual_seed(seed))
        for group, heeded in recipe.heeded(config.needs_scores).items():
            weights[group].register_hook(torch.as_tensor(heeded).mul)
        self.optimisers = optimisers_of(weights, self._dtype)

    def observe(self, view: View) -> Arrays:
        return ENTITIES.groups(view)

    def judge(self, observations: Arrays) -> tuple[Tensor, Tensor, Tensor]:
        return self._judge({n: w.to(self._dtype) for n, w in self.module.items()}, observations)

    def frozen_judge(self) -> Judge:
        copies = {name: w.detach().to(self._dtype, copy=True) for name, w in self.module.items()}
        return partial(self._judge, copies)

    def _judge(self, weights: Mapping[str, Tensor], seen: Arrays) -> tuple[Tensor, Tensor, Tensor]:
        size, groups = len(seen["table"]), members_of(seen, self._dtype)
        logits, margins, values = judge(torch, weights, groups, self._rules, torch.relu_)
        return logits[:size].float(), values[:size].float(), margins[:size].float()

    def agent(self, weights: Arrays | None = None) -> EntityAgent:
        return EntityAgent(weights or arrays_of(self.module), {"kind": "entity", "margins": True})

    def sb3_model(self) -> MaskablePPO:
        env = make_vec_env(1, "random", observation="entities", rules=self._rules)
        network = {"width": self._config.width, "rules": self._rules}
        model: Any = ppo_of(self._config, self._seed, EntityPolicy, env, network)
        model.policy.mlp_extractor.weights.load_state_dict(self.module.state_dict())
        return model

    def adopt(self, agent: Stored) -> None:
        self.module.load_state_dict(tensors_of(agent.weights))
