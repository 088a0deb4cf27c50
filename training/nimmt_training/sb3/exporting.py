"""From an SB3 policy to plain arrays that play without torch."""

import os
from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from nimmt_agents.neural.networks import Mlp, Shared
from nimmt_env import Encoder, Rules, action_encoding, encoder
from nimmt_env.plumbing import Array, revised
from nimmt_training.policy import SharedPolicy

_ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    observation: str = "features",
    actions: str = "slot",
    rules: Rules | None = None,
    **fields: Any,
) -> None:
    """Save a model with MlpPolicy or SharedPolicy as an `.npz` agent.

    For MlpPolicy, give the rules and encodings of its env if they are not the defaults.
    """
    if not os.fspath(path).endswith(".npz"):
        raise ValueError(f"An exported agent's file name must end in .npz, but got {path}.")
    rules = revised(Rules, rules, fields, ("observation", "actions", "rules"))
    freeze(model.policy, rules, observation, actions).save(path)


def arrays_of(module: nn.Module) -> dict[str, Array]:
    """Copies, so that further training does not change them."""
    return {
        name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()
    }


def freeze_shared(policy: SharedPolicy) -> Shared:
    header = {"kind": "shared", "read_opponents": policy.read_opponents}
    return Shared(arrays_of(policy.mlp_extractor), header)


def freeze(policy: Any, rules: Rules, observation: str, actions: str) -> Mlp | Shared:
    if isinstance(policy, SharedPolicy):
        return freeze_shared(policy)
    if not (
        isinstance(policy, MaskableActorCriticPolicy | ActorCriticPolicy)
        and type(policy.pi_features_extractor) is FlattenExtractor
        and policy.activation_fn in _ACTIVATIONS
    ):
        raise ValueError(
            "Only SharedPolicy, and MlpPolicy with Tanh or ReLU, can be exported. "
            "Save any other model as a .zip, which loads as an agent too."
        )
    check_fit(policy, encoder(str(observation)), actions, rules)
    layers = [layer for layer in policy.mlp_extractor.policy_net if isinstance(layer, nn.Linear)]
    header = Mlp.describe(rules, observation, actions, _ACTIVATIONS[policy.activation_fn])
    return Mlp(arrays_of(nn.Sequential(*layers, policy.action_net)), header)


def check_fit(policy: Any, observing: Encoder, encoding: str, rules: Rules) -> None:
    shape, actions = observing.space(rules).shape, action_encoding(encoding).space(rules).n
    own = policy.observation_space.shape, getattr(policy.action_space, "n", None)
    if own != (shape, actions):
        raise ValueError(
            f"The model takes observations of shape {own[0]} and has {own[1]} actions, but these "
            f"rules and encodings give {shape} and {actions}. Give the rules, observation= and "
            "actions= that it was trained with, as in model.zip,observation=planes,actions=card."
        )
