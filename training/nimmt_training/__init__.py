"""Training, in the league or with Stable-Baselines3. Needs this project's `train` or `jax` extra.

The names in `__all__` are the public interface. They load on first use, so that the command
starts quickly and can explain a missing extra.
"""

import lazy_loader

from nimmt_env.plumbing import keep_importable

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

keep_importable(
    __name__,
    {
        **dict.fromkeys(("entity", "shared"), ""),
        **dict.fromkeys(("policy", "entity.policy", "shared.policy"), "sb3.policies"),
        "runs.config": "runs.migrations",
    },
)
