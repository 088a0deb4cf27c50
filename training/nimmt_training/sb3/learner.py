"""An MLP that MaskablePPO trains against fixed opponents."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from nimmt_agents.neural.stored import Stored
from nimmt_env import Outcome, reward_function
from nimmt_env.plumbing import Array
from nimmt_training import tensors
from nimmt_training.arrays import Arrays
from nimmt_training.runs.config import Config, seed_at
from nimmt_training.sb3.exporting import freeze
from nimmt_training.sb3.vec_env import make_vec_env


def ppo_of(
    config: Config, seed: int, policy: Any, env: Any, network: dict[str, Any], **own: Any
) -> MaskablePPO:
    settings: dict[str, Any] = {
        "learning_rate": config.learning_rate,
        "batch_size": config.batch_size,
        "n_epochs": config.epochs,
        "gamma": config.gamma,
        "gae_lambda": config.gae_lambda,
        "clip_range": config.clip_range,
        "policy_kwargs": {"optimizer_kwargs": {"eps": 1e-5, "fused": True}, **network},
    }
    return MaskablePPO(policy, env, seed=seed, device="cpu", **settings | own)


class MlpLearner:
    def __init__(self, config: Config, steps: int) -> None:
        self.config = config
        unscaled = reward_function(config.reward, config.rules)

        def reward(outcome: Outcome) -> Array:
            return unscaled(outcome) * np.float32(config.reward_scale)

        self._env = env = make_vec_env(
            config.tables, config.opponents, rules=config.rules, reward=reward, illegal="raise",
            observation=config.observation, actions=config.actions,
        )  # fmt: skip
        network = {"net_arch": [config.width] * 2, "activation_fn": torch.nn.ReLU}
        batch = config.batch_size
        while config.tables * config.rollout % batch == 1:  # one sample has no spread to divide by
            batch += 1
        own = {"n_steps": config.rollout, "batch_size": batch}
        self.model = ppo_of(config, seed_at(config, steps), "MlpPolicy", env, network, **own)
        self.model.num_timesteps = steps
        self.model.set_logger(Logger(None, []))
        self._optimisers = {"adam": self.model.policy.optimizer}

    def running(self, tell: Callable[[str], None]) -> AbstractContextManager[None]:
        return tensors.threads(self.config.threads)

    def close(self) -> None:
        self._env.close()

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def update(self, pace: float) -> None:
        rate = pace * self.config.learning_rate
        self.model.lr_schedule = lambda _: rate
        self.model.ent_coef = pace * self.config.entropy
        self.model.learn(1, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]

    @property
    def statistics(self) -> dict[str, float]:
        latest = self.model.logger.name_to_value
        names = "learning_rate", "value_loss", "explained_variance", "approx_kl"
        entropy = {"entropy": -float(latest["train/entropy_loss"])}
        return {name: float(latest[f"train/{name}"]) for name in names} | entropy

    def agent(self) -> Stored:
        config = self.config
        return freeze(self.model.policy, config.rules, config.observation, config.actions)

    def sb3_model(self) -> MaskablePPO:
        return self.model

    def state(self) -> Arrays:
        return tensors.state_of(self.model.policy, self._optimisers)

    def restore(self, arrays: Arrays) -> None:
        tensors.restore(self.model.policy, self._optimisers, arrays)
