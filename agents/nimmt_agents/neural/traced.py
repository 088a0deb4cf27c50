"""The stored networks on a JAX View, by the lines that numpy runs."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_agents.neural.entity.agent import EntityAgent
from nimmt_agents.neural.entity.network import Judgement, Members, judge
from nimmt_agents.neural.mlp import Mlp
from nimmt_agents.neural.normalised import Normalised
from nimmt_agents.neural.shared.network import Shared, split
from nimmt_env import Rules
from nimmt_env.jax import Env, View, make


def entity_groups(view: View) -> dict[str, Array]:
    """Without the empty seats."""
    groups = make(rules=view.rules).groups(view)
    return groups | {"seat": groups["seat"][:, : view.rules.players]}


def judge_entities(
    weights: Mapping[str, Any], groups: Mapping[str, Array], rules: Rules
) -> Judgement:
    members = {name: Members(jnp, each.astype(jnp.float32)) for name, each in groups.items()}
    return judge(jnp, weights, members, rules, jax.nn.relu)


def _entity(agent: EntityAgent, view: View) -> tuple[Env, Any]:
    judged = judge_entities(agent.weights, entity_groups(view), view.rules)
    return make(rules=view.rules), judged.logits


def _shared(agent: Shared, view: View) -> tuple[Env, Any]:
    reading: Any = agent.encoder
    env = make(rules=view.rules, observation=reading)
    cards, rows, opponents, table = split(env.observe(view))
    return env, agent.judge(jnp, cards, rows, opponents[:, : view.rules.players - 1], table)


def _mlp(agent: Mlp, view: View) -> tuple[Env, Any]:
    env = make(rules=view.rules, observation=agent.header["observation"], actions=agent.actions)
    seen: Any = env.observe(view)
    if isinstance(agent.encoder, Normalised):
        seen = agent.encoder.normalise(seen)
    return env, agent.scores(seen)


# By class: an env with the network's encodings, and the logits of its actions.
NETWORKS: dict[type, Callable[[Any, View], tuple[Env, Any]]] = {
    EntityAgent: _entity,
    Shared: _shared,
    Mlp: _mlp,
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
