"""`export`: from whatever was trained to either kind of file."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from torch import nn

from nimmt_agents.networks import Network, Training
from nimmt_env import Rules, load_agent
from nimmt_env.plumbing import require_extra, revised
from nimmt_training.exporting.graphs import playing
from nimmt_training.exporting.onnx_file import write_onnx
from nimmt_training.sb3 import zip_agent
from nimmt_training.sb3.exporting import plain_agent
from nimmt_training.sb3.provenance import training_of
from nimmt_training.sb3.statistics import Source

_KEYWORDS = "observation", "actions", "memory", "rules", "statistics"


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    observation: str = "features",
    actions: str = "slot",
    memory: int | tuple[int, ...] | None = None,
    rules: Rules | None = None,
    statistics: Source = None,
    **fields: Any,
) -> None:
    """Save a model as an agent's `.onnx` or `.npz`, with the rules that it is for.

    An `.onnx` takes a torch module, an SB3 model, or a network's agent or spec. An `.npz` takes an
    SB3 model with MlpPolicy, EntityPolicy or SharedPolicy.
    Give a module's or an SB3 model's encodings and rules, unless they are the defaults or its
    env's. `memory` is the shape of a recurrent module's, unless it has a `memory_shape`.
    `statistics` is an SB3 model's VecNormalize or that one's file, if it is not attached to it.
    """
    target, sb3 = Path(path).expanduser(), isinstance(model, BaseAlgorithm)
    if (suffix := target.suffix.lower()) != ".onnx" and not (suffix == ".npz" and sb3):
        wanted = ".npz or .onnx" if sb3 else ".onnx, unless it is an SB3 model's"
        raise ValueError(f"An exported agent's file name must end in {wanted}, but got {path}.")
    if suffix == ".onnx":
        require_extra("onnx", "onnxruntime", "onnxscript")
    if isinstance(model, BasePolicy):
        raise TypeError("Give the SB3 model itself, and not its policy.")
    module = isinstance(model, nn.Module)
    if (memory is not None and not module) or (statistics is not None and not sb3):
        raise ValueError("memory= is only for a torch module, and statistics= for an SB3 model.")

    if sb3:
        training = training_of(vars(model), model.policy)
        training = training or Training(Rules(), model.seed, model.num_timesteps)
        statistics = model.get_vec_normalize_env() if statistics is None else statistics
    elif module:
        training = Training(Rules(), None, None)
    else:
        if (observation, actions) != ("features", "slot"):
            raise ValueError("An agent has its own encodings: leave out observation= and actions=.")
        model = load_agent(model)
        known = model.own_rules(not (rules or fields)) if isinstance(model, Network) else Rules()
        training = getattr(model, "training", None) or Training(known, None, None)
    rules = revised(Rules, rules or training.rules, fields, _KEYWORDS)
    training = replace(training, rules=rules, variants=())

    if suffix == ".npz":
        agent = plain_agent(model, rules, observation, actions, statistics)
        agent.training = training
        agent.save(target)
    elif sb3:
        write_onnx(_on_the_cpu(model, observation, actions, statistics), training, target)
    elif module:
        with playing(model, observation, actions, memory, rules) as network:
            write_onnx(network, training, target)
    else:
        write_onnx(model, training, target)


def _on_the_cpu(model: BaseAlgorithm, observation: str, actions: str, statistics: Any) -> Any:
    """A copy as an agent, by way of its file: a policy that has learnt cannot be deep-copied."""
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.zip"))
        named = None if observation == "features" else observation
        return zip_agent.load(path, named, actions, statistics=statistics, any_rules=True)
