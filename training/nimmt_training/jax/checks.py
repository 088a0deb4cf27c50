"""What a run would only run into after compiling, found before its folder is made."""

from collections.abc import Sequence
from typing import Any

import jax
import psutil

from nimmt_agents import jax_policy
from nimmt_env import AgentError, Entrant
from nimmt_env.jax import Env, rollout
from nimmt_training.config import Config
from nimmt_training.jax.rollout import Policy, groups_of

_COPIES, _LAYERS = 2, 8  # held at once: of the observations, and of a network's activations


def traceable(opponent: Entrant, env: Env) -> Policy:
    policy = jax_policy(opponent)

    def trial(keys: jax.Array) -> Any:
        return policy(env.view(jax.vmap(env.reset)(keys), 0), keys[0])

    try:
        answer = jax.eval_shape(trial, jax.random.split(jax.random.key(0), 3))
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        raise AgentError(
            f"Agent {opponent.name!r} cannot play in JAX ({cause}). Use trainer='torch'."
        ) from error
    if getattr(answer, "shape", None) != (3,) or answer.dtype.kind not in "iu":
        raise AgentError(f"Agent {opponent.name!r} must return one integer per entry of the view.")
    return policy


def tables(config: Config, players: int, devices: int) -> int:
    """As many seats at every table size, and as many tables on every device."""
    return -(-4 * config.tables // (players * devices)) * devices


def memory(config: Config, envs: Sequence[Env], devices: Sequence[Any]) -> None:
    needed = max(_bytes(config, env) for env in envs)
    if own := devices[0].memory_stats():
        free = own["bytes_limit"] * len(devices)
    else:
        free = psutil.virtual_memory().available
    if needed > free:
        raise ValueError(
            f"An update would need about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} "
            "GB is free. Use fewer tables, a smaller batch_size or a smaller width."
        )


def _bytes(config: Any, env: Env) -> int:
    def seen(keys: jax.Array) -> Any:
        states = jax.vmap(env.reset)(keys)
        played = rollout(env, lambda view, _: (view.seat, groups_of(env, view)), states, keys[0])[1]
        return played.notes

    groups = jax.eval_shape(seen, jax.random.split(jax.random.key(0), 1))
    size, (turns, _, calls, *_) = tables(config, env.rules.players, 1), groups["table"].shape
    members = sum(each.shape[3] for each in groups.values())
    members *= max(size, min(config.batch_size, size * turns * calls))
    observations = size * sum(each.size for each in groups.values())
    return _COPIES * observations + _LAYERS * members * config.width * 4
