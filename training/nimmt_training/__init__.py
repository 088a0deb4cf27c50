"""Training, with Stable-Baselines3 or in the league. Needs this project's `train` or `jax` extra.

The names in `__all__` are the public interface. They load on first use, so that the command
starts quickly and can explain a missing extra.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nimmt_env.plumbing import keep_importable

if TYPE_CHECKING:
    from nimmt_agents.neural.shared.reading import Reading
    from nimmt_training.entity.policy import EntityPolicy
    from nimmt_training.runs.config import Config, read_settings
    from nimmt_training.runs.seeds import train_seeds
    from nimmt_training.runs.trainer import train
    from nimmt_training.sb3.exporting import export
    from nimmt_training.sb3.self_play import make_self_play_vec_env
    from nimmt_training.sb3.vec_env import make_vec_env
    from nimmt_training.shared.policy import SharedPolicy

__all__ = [
    "Config",
    "EntityPolicy",
    "Reading",
    "SharedPolicy",
    "export",
    "make_self_play_vec_env",
    "make_vec_env",
    "read_settings",
    "train",
    "train_seeds",
]
_HOMES = {
    "Config": "nimmt_training.runs.config",
    "EntityPolicy": "nimmt_training.entity.policy",
    "Reading": "nimmt_agents.neural.shared.reading",
    "SharedPolicy": "nimmt_training.shared.policy",
    "export": "nimmt_training.sb3.exporting",
    "make_self_play_vec_env": "nimmt_training.sb3.self_play",
    "make_vec_env": "nimmt_training.sb3.vec_env",
    "read_settings": "nimmt_training.runs.config",
    "train": "nimmt_training.runs.trainer",
    "train_seeds": "nimmt_training.runs.seeds",
}
keep_importable(
    __name__, {"config": "runs.config", "policy": "shared.policy", "vec_env": "sb3.vec_env"}
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
