"""The stored networks on a JAX View, by the lines that numpy runs."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_agents.networks.entity import EntityAgent, EntityGroups, EntityPass
from nimmt_agents.networks.members import Members
from nimmt_agents.networks.mlp import MlpAgent
from nimmt_agents.networks.normalised import Normalised
from nimmt_agents.networks.shared import SharedAgent, SharedPass
from nimmt_env.jax import Env, View, make


def _members(groups: Mapping[str, Array]) -> dict[str, Members]:
    return {name: Members(jnp, each.astype(jnp.float32)) for name, each in groups.items()}


def _entity(agent: EntityAgent, view: View) -> tuple[Env, Any]:
    groups = EntityGroups.trimmed((env := make(rules=view.rules)).groups(view), view.rules)
    passed = EntityPass(agent.weights, _members(groups), agent.encoder.features)
    return env, passed.heads(view.rules).logits


def _shared(agent: SharedAgent, view: View) -> tuple[Env, Any]:
    reading: Any = agent.encoder
    groups = agent.groups((env := make(rules=view.rules, observation=reading)).observe(view))
    members = _members(groups | {"opponent": groups["opponent"][:, : view.rules.players - 1]})
    return env, SharedPass(agent.weights, members).logits()


def _mlp(agent: MlpAgent, view: View) -> tuple[Env, Any]:
    env = make(rules=view.rules, observation=agent.header["observation"], actions=agent.actions)
    seen: Any = env.observe(view)
    if isinstance(agent.encoder, Normalised):
        seen = agent.encoder.normalise(seen)
    return env, agent.scores(seen)


# By class: an env with the network's encodings, and the logits of its actions.
NETWORKS: dict[type, Callable[[Any, View], tuple[Env, Any]]] = {
    EntityAgent: _entity,
    SharedAgent: _shared,
    MlpAgent: _mlp,
}


def on_view(act: Callable[[View, Array], Array], view: View, key: Array) -> Array:
    """So that an agent's lines mean what they do in numpy, however the tables are placed.

    A GPU would round the factors of a matrix product to 11 bits, and an explicit mesh would ask
    each index and reshape how to shard its result.
    """
    if (by_table := jax.typeof(view.seat).sharding).mesh.explicit_axes:
        act = jax.sharding.auto_axes(act, axes=by_table.mesh.explicit_axes, out_sharding=by_table)
    with jax.default_matmul_precision("float32"):
        return act(view, key)


def network_actions(agent: Any, view: View, key: Array) -> Array:
    env, logits = NETWORKS[type(agent)](agent, view)
    logits = jnp.where(env.legal(view), logits, -jnp.inf)
    chosen = jax.random.categorical(key, logits) if agent.sample else logits.argmax(axis=1)
    return env.to_slots(chosen, view)
