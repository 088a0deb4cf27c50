"""Opening the `.npz` of a user's own module, with the code that they name and no other."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_agents.networks import Stored, Training
from nimmt_env.plumbing import require_extra
from nimmt_training.arrays import Arrays
from nimmt_training.config import Config


def load(
    path: Path, header: dict[str, Any], weights: Arrays, policy: Any, observation: Any
) -> Stored:
    try:
        config = Config.from_dict(header["config"] | {"device": "cpu", "start": None})
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"The model in {path} is damaged ({error}). Export it again.") from error
    given = {"policy": policy, "observation": observation}
    needed = config.agent_code
    if needed.keys() != {setting for setting, each in given.items() if each is not None}:
        options = "".join(f",{k}={'FILE.py:NAME' if '<' in v else v}" for k, v in needed.items())
        raise ValueError(
            f"{path} holds the weights of a module, and runs no code unless you name it. If you "
            f"trust this code, give {path}{options}, or those as keywords to nimmt_env.load_agent."
        )
    require_extra("train", "torch")
    from nimmt_training.ppo.policy import Policy

    specs = {setting: given[setting] for setting in needed}
    built = Policy(replace(config, **specs))
    built.load(weights)
    stored = np.array(header.get("fingerprint", found := built.fingerprint()))
    if stored.shape != found.shape or not np.allclose(found, stored, 5e-3, 5e-3):
        raise ValueError(
            f"With this code, the weights in {path} give other outputs than they did in training. "
            f"They need {' and '.join(needed.values())}, as it was then."
        )
    agent: Any = built.agent(weights)
    agent.training, agent.specs = Training.from_dict(header["training"]), specs
    return agent
