"""A user's own SB3 .zip as an agent. Such a file is a pickle: loading it runs its code."""

from pathlib import Path
from typing import Any

from nimmt_agents.neural.reading import Reading
from nimmt_agents.neural.scoring import Network
from nimmt_env import Encoder, Rules, action_encoding, encoder
from nimmt_env.plumbing import Array, flag

try:
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    from nimmt_training.policy import SharedPolicy
    from nimmt_training.sb3.exporting import check_fit
except ImportError as error:
    raise ValueError(
        "An SB3 .zip needs this project's `train` extra. Install it, or use an exported .npz."
    ) from error


class Zipped(Network):
    stateless = True

    def __init__(self, network: Any, encoder: Encoder, actions: str, sample: bool) -> None:
        self.network, self.encoder, self.actions, self.sample = network, encoder, actions, sample

    def check(self, rules: Rules) -> None:
        check_fit(self.network, self.encoder, self.actions, rules)

    def scores(self, observations: Array) -> Array:
        with torch.no_grad():
            batch = torch.as_tensor(observations)
            if hasattr(self.network, "q_net"):
                return self.network.q_net(batch).numpy()
            return self.network.get_distribution(batch).distribution.logits.numpy()


def load(
    path: Path,
    observation: str | Encoder | None = None,
    actions: str = "slot",
    sample: bool = False,
) -> Zipped:
    """Builds the policy alone, since `MaskablePPO.load` reseeds the global generators."""
    action_encoding(actions)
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
    return Zipped(policy, encoder(observation), actions, flag("sample", sample))
