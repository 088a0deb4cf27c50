"""A run's network as a MaskablePPO, for its `model.zip`."""

import io
from typing import Any

import torch
from sb3_contrib import MaskablePPO

from nimmt_agents.networks import Reading, Training
from nimmt_training.ppo.tensors import seeded
from nimmt_training.sb3.policies import EntityPolicy, SharedPolicy
from nimmt_training.sb3.provenance import TRAINING
from nimmt_training.sb3.vec_env import make_vec_env


def zipped(module: torch.nn.Module, config: Any, steps: int) -> bytes:
    width, reads = config.width, config.read_opponents
    mlp = {"net_arch": [width] * 2, "activation_fn": torch.nn.ReLU}
    shared, entity = (
        {"width": width, "read_opponents": reads},
        {"width": width, "rules": config.rules},
    )
    kinds: dict[str, Any] = {  # the policy, its observation and keywords, and the module's place
        "mlp": ("MlpPolicy", config.observation, mlp, ""),
        "shared": (SharedPolicy, Reading(reads), shared, "mlp_extractor"),
        "entity": (EntityPolicy, "entities", entity, "mlp_extractor.weights"),
    }
    policy, observation, network, part = kinds[config.policy]
    env = make_vec_env(
        1, "random", rules=config.rules, observation=observation, actions=config.actions
    )
    names = "learning_rate", "batch_size", "gamma", "gae_lambda", "clip_range"
    settings = {name: getattr(config, name) for name in names} | {"n_epochs": config.epochs}
    with seeded(0, torch.device("cpu")):
        model = MaskablePPO(policy, env, policy_kwargs=network, device="cpu", **settings)
    model.policy.get_submodule(part).load_state_dict(module.state_dict())
    if config.policy == "mlp":
        model.n_envs, model.n_steps = config.tables, config.rollout
    model.seed, model.num_timesteps = config.seed, steps
    setattr(model, TRAINING, Training(config.rules, config.seed, steps).to_dict())
    model.save(file := io.BytesIO())
    return file.getvalue()
