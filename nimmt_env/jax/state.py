"""The engine's fields of a table, as a pytree."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import fields_of
from nimmt_env.engine.variants import game_of
from nimmt_env.jax.evaluate import Fields, run

T = TypeVar("T")
_COUNTERS, _BYTES = ("game", "round", "scores"), ("turn", "phase", "hands", "rows")


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """The shapes are those of one table. Inside this package, each has a table axis last.

    Scores and the two counters are int32, and `turn`, `phase` and the cards int8.
    """

    rules: Rules = dataclasses.field(metadata={"static": True})
    key: Array  # with game and round, it fixes the deals
    game: Array
    round: Array
    scores: Array  # seats
    turn: Array  # finished turns of this round
    phase: Array
    hands: Array  # seats, hand_size: ascending, zeros last
    rows: Array
    others: dict[str, Array]  # the engine's other fields, a variant's own among them

    # What the latest step did.
    reward: Array  # players
    done: Array
    illegal: Array  # players
    final: Any = None  # under AutoReset: the State as that step left it, before any deal

    @classmethod
    def empty(cls, rules: Rules, key: Array) -> Self:
        """As many tables as the (2, tables) `key` has."""

        def zeros(dtype: Any, *shape: int) -> Array:
            return jnp.zeros_like(key, dtype, shape=(*shape, key.shape[1]))

        fields = fields_of(game_of(rules).fields)
        return cls(
            rules=rules,
            key=key,
            **_parted({name: zeros(f.dtype, *f.shape(rules)) for name, f in fields.items()}),
            reward=zeros(jnp.float32, rules.players),
            done=zeros(bool),
            illegal=zeros(bool, rules.players),
        )

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    @property
    def _deciding(self) -> Array:
        return self.others["deciding"]

    @property
    def _fields(self) -> Fields:
        """As the engine names them. A table has no number until it is viewed in a batch."""
        named = {name: getattr(self, name) for name in (*_COUNTERS, *_BYTES)}
        return named | self.others | {"table": 0 * self.game}

    def _with(self, fields: Fields) -> Self:
        return self.replace(**_parted(fields))

    def _after(self, function: Callable[..., Any], *arrays: Any) -> tuple[Self, Any]:
        """The state that the engine's `function(state, *arrays)` leaves, and its result."""
        fields, result = run(function, self.rules, self._fields, *arrays)
        return self._with(fields), result


def _parted(fields: Fields) -> dict[str, Any]:
    others = {name: each for name, each in fields.items() if name != "table"}
    named = {name: others.pop(name) for name in _COUNTERS}
    return named | {name: others.pop(name).astype("int8") for name in _BYTES} | {"others": others}


def tree_where(tables: Array, this: T, that: T) -> T:
    """`this` at the masked tables, and `that` at the others."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(tables, a, b), this, that)
