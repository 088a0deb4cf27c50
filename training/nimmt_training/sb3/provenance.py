"""What an SB3 model can tell of its training."""

from collections.abc import Mapping
from typing import Any

from nimmt_agents.networks import Training
from nimmt_env import Rules
from nimmt_training.sb3.policies import EntityPolicy

TRAINING = "nimmt_training"  # the attribute of a run's model that says what it was trained with


def training_of(model: Mapping[str, Any], policy: Any) -> Training | None:
    """From the model's attributes. A run's record no longer holds once it is trained further."""
    steps = int(model["num_timesteps"])
    if TRAINING in model and model[TRAINING]["steps"] == steps:
        return Training.from_dict(model[TRAINING])
    rules = _rules_of(model.get("env"))
    if not rules and isinstance(policy, EntityPolicy):
        rules = policy.rules
    return Training(rules, model["seed"], steps) if rules else None


def _rules_of(env: Any) -> Rules | None:
    """A closed SubprocVecEnv cannot be asked."""
    if env is None or getattr(env.unwrapped, "closed", False) or not env.has_attr("rules"):
        return None
    rules = env.get_attr("rules")[0]
    return rules if isinstance(rules, Rules) else None
