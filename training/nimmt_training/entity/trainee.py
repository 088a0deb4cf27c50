"""The entity network in the league."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from torch import Tensor

from nimmt_agents.neural.entity.agent import EntityAgent
from nimmt_agents.neural.entity.network import ENTITIES, Members, judge
from nimmt_agents.neural.stored import Stored
from nimmt_env import View
from nimmt_training.arrays import Arrays
from nimmt_training.entity.muon import Muon
from nimmt_training.entity.packed import Packed
from nimmt_training.entity.policy import EntityPolicy, fresh_weights
from nimmt_training.league import recipe
from nimmt_training.league.trainee import Judge
from nimmt_training.runs.config import Config
from nimmt_training.sb3.learner import ppo_of
from nimmt_training.sb3.vec_env import make_vec_env
from nimmt_training.tensors import arrays_of, has_bfloat16, tensors_of


class EntityTrainee:
    def __init__(self, config: Config, seed: int) -> None:
        self._rules, self._dtype = config.rules, torch.bfloat16 if has_bfloat16() else torch.float32
        self._config, self._seed = config, seed
        self.module = weights = fresh_weights(config.width, torch.Generator().manual_seed(seed))
        heads = [name for name in weights if recipe.is_head(name)]
        for group, heeded in recipe.heeded(config.needs_scores).items():
            weights[group].register_hook(torch.as_tensor(heeded).mul)
        self.optimisers = {
            "adam": torch.optim.Adam(
                [weights[name] for name in heads], eps=recipe.ADAM_EPSILON, fused=True
            ),
            "muon": Muon([w for name, w in weights.items() if name not in heads], self._dtype),
        }

    def observe(self, view: View) -> Arrays:
        return ENTITIES.groups(view)

    def judge(self, observations: Arrays) -> tuple[Tensor, Tensor, Tensor]:
        return self._judge({n: w.to(self._dtype) for n, w in self.module.items()}, observations)

    def frozen_judge(self) -> Judge:
        copies = {name: w.detach().to(self._dtype, copy=True) for name, w in self.module.items()}
        return partial(self._judge, copies)

    def _judge(self, weights: Mapping[str, Tensor], seen: Arrays) -> tuple[Tensor, Tensor, Tensor]:
        size, groups = len(seen["table"]), dict[str, Members]()
        for name in ENTITIES.features:
            group = seen[name]
            if size % 64:  # each new length would cost a new kernel
                group = np.concatenate([group, np.zeros((-size % 64, *group.shape[1:]), np.uint8)])
            if name in ("card", "seat"):
                groups[name] = Packed(group, self._dtype)
            else:
                groups[name] = Members(torch, torch.as_tensor(group).to(self._dtype))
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
