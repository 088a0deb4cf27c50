"""6 nimmt! as pure functions of one table, for `jit`, `vmap` and `scan`. Needs the `jax` extra.

The names in `__all__` are the public interface. The submodules are private.
"""

from importlib.util import find_spec

if not find_spec("jax"):
    raise ModuleNotFoundError(
        "nimmt_env.jax needs this project's `jax` extra: pip install '.[jax]'.", name="jax"
    )

from nimmt_env.jax.env import AutoReset, Env, make
from nimmt_env.jax.marl import JaxMARL
from nimmt_env.jax.rounds import Rollout, rollout
from nimmt_env.jax.state import State
from nimmt_env.jax.view import View

__all__ = ["AutoReset", "Env", "JaxMARL", "Rollout", "State", "View", "make", "rollout"]
