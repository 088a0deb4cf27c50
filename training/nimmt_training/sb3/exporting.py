"""From an SB3 policy to plain arrays that play without torch."""

from dataclasses import asdict
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from torch import nn

from nimmt_agents.networks import MlpAgent, Statistics, Stored
from nimmt_env import Encoder, Rules, action_encoding, encoder
from nimmt_training.ppo.tensors import arrays_of
from nimmt_training.sb3.policies import EntityPolicy, SharedPolicy
from nimmt_training.sb3.statistics import Source, statistics_of

_ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}
_PLAIN = MaskableActorCriticPolicy, ActorCriticPolicy
_ACTING = "forward", "extract_features", "get_distribution", "_get_action_dist_from_latent"


def plain_agent(model: Any, rules: Rules, observation: str, actions: str, source: Source) -> Stored:
    found = statistics_of(vars(model), source, "export(..., statistics='vecnormalize.pkl')")
    agent = _agent(model.policy, rules, observation, actions, found)
    if not agent.finite:
        raise ValueError("Some of this model's weights are NaN or infinite. Export an earlier one.")
    return agent


def _agent(
    policy: Any, rules: Rules, observation: str, actions: str, statistics: Statistics | None
) -> Stored:
    if isinstance(policy, SharedPolicy | EntityPolicy) and not statistics:
        return policy.agent()
    if not _is_plain(policy):
        raise ValueError(
            "Only MlpPolicy with Tanh or ReLU, and EntityPolicy or SharedPolicy on raw "
            f"observations, can be exported as .npz, and not this {type(policy).__name__}. "
            "Export it as .onnx, or save it as a .zip, which loads as an agent too."
        )
    check_fit(policy, encoder(str(observation)), actions, rules)
    layers = [layer for layer in policy.mlp_extractor.policy_net if isinstance(layer, nn.Linear)]
    header = MlpAgent.describe(rules, observation, actions, _ACTIVATIONS[policy.activation_fn])
    header |= {"statistics": asdict(statistics)} if statistics else {}
    return MlpAgent(arrays_of(nn.Sequential(*layers, policy.action_net).state_dict()), header)


def _is_plain(policy: Any) -> bool:
    """Nothing but linear layers and their activation stands between observation and logits."""
    return (
        any(all(getattr(type(policy), m, None) is getattr(p, m) for m in _ACTING) for p in _PLAIN)
        and type(policy.pi_features_extractor) is FlattenExtractor
        and type(policy.mlp_extractor) is MlpExtractor
        and policy.activation_fn in _ACTIVATIONS
    )


def check_fit(policy: Any, observing: Encoder, encoding: str, rules: Rules) -> None:
    space, actions = observing.space(rules), action_encoding(encoding).space(rules).n
    seen = policy.observation_space
    own = seen.shape, getattr(policy.action_space, "n", None)
    if own != (space.shape, actions):
        raise ValueError(
            f"The model takes observations of shape {own[0]} and has {own[1]} actions, but these "
            f"rules and encodings give {space.shape} and {actions}. Give the rules, observation= "
            "and actions= that it was trained with: to export() as keywords, or as in "
            "model.zip,observation=planes,actions=card. For stacked frames or a Dict, wrap the "
            "model with from_model."
        )
    if not (np.allclose(seen.low, space.low) and np.allclose(seen.high, space.high)):
        raise ValueError(
            "The model's observations have other bounds than this encoding's, so a wrapper changed "
            "them in training. Give an encoder that does the same, as observation=."
        )
