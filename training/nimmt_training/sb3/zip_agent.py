"""A user's own SB3 .zip as an agent. Such a file is a pickle: loading it runs its code."""

# ruff: noqa: E402  # a missing extra is named first
import os
from pathlib import Path
from typing import Any

from nimmt_agents.networks import Memory, Model, Normalised, Reading, Recurrent
from nimmt_env import Encoder, Rules, action_encoding, encoder
from nimmt_env.plumbing import Array, flag, require_extra

require_extra("train", "torch", "sb3_contrib")

import torch
from stable_baselines3.common.save_util import load_from_zip_file
from torch import Tensor

from nimmt_training.sb3.exporting import check_fit
from nimmt_training.sb3.policies import EntityPolicy, SharedPolicy
from nimmt_training.sb3.provenance import training_of
from nimmt_training.sb3.self_play import SHOWED_WAITS
from nimmt_training.sb3.statistics import statistics_of


class _Checked(Model):
    network: Any

    def check(self, rules: Rules) -> None:
        check_fit(self.network, self.encoder, self.actions, rules)
        super().check(rules)


class Zipped(_Checked):
    stateless = True

    def __init__(self, network: Any, *how: Any) -> None:
        super().__init__(self._logits_of, *how)
        self.network, self.name = network, ""

    @torch.no_grad()
    def _logits_of(self, observations: Array, _: Array) -> Array:
        return self.tensors(torch.as_tensor(observations)).numpy()

    def tensors(self, batch: Tensor) -> Tensor:
        if hasattr(self.network, "q_net"):
            return self.network.q_net(batch)
        if hasattr(self.network, "quantile_net"):
            return self.network.quantile_net(batch).mean(dim=1)
        return self.network.get_distribution(batch).distribution.logits


class ZippedLstm(Recurrent, _Checked):
    def __init__(self, network: Any, *how: Any) -> None:
        lstm = network.lstm_actor
        super().__init__(Memory((2, lstm.num_layers, lstm.hidden_size)), self._logits_of, *how)
        self.network, self.name = network, ""

    @torch.no_grad()
    def _logits_of(self, observations: Array, _: Array, memory: Array) -> tuple[Array, Array]:
        states = tuple(torch.as_tensor(memory).permute(1, 2, 0, 3).contiguous())
        batch, starts = torch.as_tensor(observations), torch.zeros(len(observations))
        probs, states = self.network.get_distribution(batch, states, starts)
        return probs.distribution.logits.numpy(), torch.stack(states).permute(2, 0, 1, 3).numpy()


def load(
    path: Path,
    observation: str | Encoder | None = None,
    actions: str = "slot",
    sample: bool = False,
    statistics: str | os.PathLike[str] | None = None,
    any_rules: bool = False,
) -> Zipped | ZippedLstm:
    action_encoding(actions)
    model, policy = _read(path)
    if not any(hasattr(policy, part) for part in ("q_net", "quantile_net", "get_distribution")):
        raise ValueError(
            f"{path} holds a {type(policy).__name__}, which gives no score for each action. "
            "Wrap the model with nimmt_agents.from_model."
        )
    recurrent = hasattr(policy, "lstm_actor")
    if recurrent and hasattr(policy.observation_space, SHOWED_WAITS):
        raise ValueError(
            f"The LSTM in {path} learnt in self-play, where its memory took in the steps at which "
            "it waited, and an agent is not shown those. Train it under row_choice='cheapest' in "
            "a variant without a draft or specials, or in make_vec_env."
        )
    observing = encoder(_usual_observation(policy) if observation is None else observation)
    if found := statistics_of(model, statistics, f"{path},statistics=vecnormalize.pkl"):
        observing = Normalised(observing, found)
    agent = (ZippedLstm if recurrent else Zipped)(policy, observing, actions, sample)
    agent.training, agent.any_rules = training_of(model, policy), flag("any_rules", any_rules)
    return agent


def _usual_observation(policy: Any) -> str | Encoder:
    if isinstance(policy, SharedPolicy):
        return Reading(policy.own["read_opponents"])
    return "entities" if isinstance(policy, EntityPolicy) else "features"


def _read(path: Path) -> tuple[dict[str, Any], Any]:
    """Builds the policy alone, since an algorithm's `load` reseeds the global generators."""
    try:
        with torch.random.fork_rng(devices=[]):
            model, parameters, _ = load_from_zip_file(path, device="cpu")
            if not model:
                raise ValueError("it holds no model")
            spaces = model["observation_space"], model["action_space"]
            policy = model["policy_class"](*spaces, lambda _: 0.0, **model["policy_kwargs"])
        policy.load_state_dict(parameters["policy"])
    except Exception as error:
        raise ValueError(
            f"{path} is damaged, or is not an SB3 model that this Python can load "
            f"({type(error).__name__}: {error}). Save it again with model.save(), or wrap the "
            "model with nimmt_agents.from_model."
        ) from error
    policy.set_training_mode(False)
    return model, policy
