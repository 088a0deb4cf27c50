"""Training with Stable-Baselines3. Needs this project's `train` extra.

The names in `__all__` are the public interface. They load on first use, so that the command
starts quickly and can explain a missing extra.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nimmt_env.plumbing import keep_importable

if TYPE_CHECKING:
    from nimmt_agents.neural.reading import Reading
    from nimmt_training.policy import SharedPolicy
    from nimmt_training.runs.config import Config
    from nimmt_training.runs.trainer import train
    from nimmt_training.sb3.exporting import export
    from nimmt_training.sb3.vec_env import make_vec_env

__all__ = ["Config", "Reading", "SharedPolicy", "export", "make_vec_env", "train"]
_HOMES = {
    "Config": "nimmt_training.runs.config",
    "Reading": "nimmt_agents.neural.reading",
    "SharedPolicy": "nimmt_training.policy",
    "export": "nimmt_training.sb3.exporting",
    "make_vec_env": "nimmt_training.sb3.vec_env",
    "train": "nimmt_training.runs.trainer",
}
keep_importable(__name__, {"config": "runs.config", "vec_env": "sb3.vec_env"})


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
