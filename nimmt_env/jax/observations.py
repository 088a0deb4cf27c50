"""A View as the flat array of an encoder. The numpy encoder says where each piece lies."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_env.encodings import features
from nimmt_env.encodings.entities import features as entities
from nimmt_env.encodings.entities.counting import stacked
from nimmt_env.encodings.entities.encoder import SEATS
from nimmt_env.encodings.entities.inputs import inputs, widened
from nimmt_env.encodings.observations import encoder
from nimmt_env.encodings.pieces import PieceEncoder
from nimmt_env.engine.rules import Rules
from nimmt_env.jax.checks import traced
from nimmt_env.jax.reductions import reduced
from nimmt_env.jax.state import State
from nimmt_env.jax.view import View


def chosen(observation: str | PieceEncoder, rules: Rules) -> PieceEncoder:
    """The encoder, if it runs on JAX: one of the two, or one whose pieces can be traced."""
    found = encoder(observation) if observation in ("features", "entities") else observation
    remedy = "Use 'features', 'entities' or a traceable PieceEncoder."
    if found is encoder("planes") or not isinstance(found, PieceEncoder):
        raise ValueError(f"The JAX env has no observation {observation!r}. {remedy}")
    if not isinstance(observation, str):
        keys = jax.ShapeDtypeStruct((2, 1), jnp.uint32)
        try:
            jax.eval_shape(lambda k: numbers(found, View(State.empty(rules, k), k[0])), keys)
        except (TypeError, AttributeError, IndexError) as error:
            raise ValueError(f"JAX cannot trace this observation. {remedy}") from error
    return found


def numbers(of: PieceEncoder, view: View) -> Array:
    """(features, N) bytes, not yet scaled."""
    if of._pieces is encoder("features")._pieces:
        return view._read(features.numbers)
    if of._pieces is encoder("entities")._pieces:
        by_group = groups(view)
        parts = [by_group[group] for group in encoder("entities").features]
    else:
        seen: Any = view
        parts = [_capped(each.name, each.values, each.top) for each in of._pieces(seen)]
    return jnp.concat([each.reshape(-1, len(view)) for each in parts])


def _capped(name: str, values: Any, top: int) -> Array:
    if not traced(values) and not values.min() >= 0:
        raise ValueError(f"The piece {name!r} is below 0 or not a number. Shift it.")
    return jnp.clip(jnp.moveaxis(values, 0, -1).astype(jnp.int32), 0, top).astype(jnp.uint8)


def scaled(of: PieceEncoder, rules: Rules, numbers: Array) -> Array:
    return numbers.astype(jnp.float32) * of.scales(rules)[1]


class _Namespace:
    """jax.numpy, with a sum that is many times faster down a long axis."""

    def __getattr__(self, name: str) -> Any:
        return getattr(jnp, name)

    def sum(self, values: Array, axis: int, dtype: Any) -> Array:
        if not values.shape[axis]:
            return values.sum(axis, dtype)
        return reduced("add", axis, values.astype(dtype)).squeeze(axis)


@jax.jit
def groups(view: View) -> dict[str, Array]:
    """The "entities" features by group: (features, members, N) bytes."""
    by_group = entities.features(_Namespace(), widened(view._read(inputs)), view.rules)
    found: dict[str, Any] = {group: stacked(jnp, each) for group, each in by_group.items()}
    players, rival = jnp.split(found["seat"], [view.rules.players], axis=1)
    empty = jnp.zeros((len(players), SEATS - view.rules.seats, len(view)), jnp.uint8)
    return found | {"seat": jnp.concat([players, empty, rival], axis=1)}
