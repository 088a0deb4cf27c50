"""A user's own SB3 .zip as an agent. Such a file is a pickle: loading it runs its code."""

from pathlib import Path
from typing import Any

from nimmt_agents.neural.networks import Network
from nimmt_agents.neural.reading import Reading
from nimmt_env import Rules
from nimmt_env.encodings.actions import make_actions
from nimmt_env.encodings.observations import Encoder, make_encoder
from nimmt_env.engine.branchless import Array

try:
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    from nimmt_training.policy import SharedPolicy
    from nimmt_training.sb3.exporting import check_fit
except ImportError as error:
    raise ValueError(
        "An SB3 .zip needs this project's `train` extra. Install it, or use an exported .npz."
    ) from error


class Archived(Network):
    def __init__(self, policy: Any, encoder: Encoder, actions: str) -> None:
        self.policy, self.encoder, self.actions = policy, encoder, actions

    def check(self, rules: Rules) -> None:
        size = make_actions(self.actions, rules).size
        check_fit(self.policy, self.encoder.space(rules).shape, size)

    def scores(self, observations: Array) -> Array:
        with torch.no_grad():
            batch = torch.as_tensor(observations)
            if hasattr(self.policy, "q_net"):
                return self.policy.q_net(batch).numpy()
            return self.policy.get_distribution(batch).distribution.logits.numpy()


def load(path: Path, observation: str | Encoder | None = None, actions: str = "slot") -> Archived:
    """Builds the policy alone, since `MaskablePPO.load` reseeds the global generators."""
    make_actions(actions, Rules())
    try:
        with torch.random.fork_rng(devices=[]):
            data, parameters, _ = load_from_zip_file(path, device="cpu")
            if not data:
                raise ValueError("it holds no model")
            spaces = data["observation_space"], data["action_space"]
            policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(parameters["policy"])
    except Exception as error:
        raise ValueError(
            f"{path} is damaged, or is not an SB3 model that this Python can load "
            f"({type(error).__name__}: {error}). Save it again with model.save()."
        ) from error
    policy.set_training_mode(False)
    if observation is None:
        shared = isinstance(policy, SharedPolicy)
        observation = Reading(policy.read_opponents) if shared else "features"
    return Archived(policy, make_encoder(observation), actions)
