"""6 nimmt! as pure functions of one table, for `jit`, `vmap` and `scan`. Needs the `jax` extra.

The names in `__all__` are the public interface. The submodules are private.
"""

# ruff: noqa: E402
from nimmt_env.plumbing import require_extra

require_extra("jax", "jax")

from nimmt_env.jax.env import AutoReset, Env, make
from nimmt_env.jax.marl import JaxMARL
from nimmt_env.jax.rounds import Rollout, rollout
from nimmt_env.jax.state import State
from nimmt_env.jax.view import View

__all__ = ["AutoReset", "Env", "JaxMARL", "Rollout", "State", "View", "make", "rollout"]
