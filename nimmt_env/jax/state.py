"""The facts of a table, as a pytree."""

import dataclasses
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_env.engine.rules import Rules
from nimmt_env.jax.board import Board, Past

T = TypeVar("T")


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """The shapes are those of one table. Inside this package, each has a table axis last.

    Scores and the two counters are int32, and the other whole numbers int8.
    """

    rules: Rules = dataclasses.field(metadata={"static": True})
    key: Array  # with game and round, it fixes the deals
    game: Array
    round: Array
    scores: Array  # players
    turn: Array  # finished turns of this round
    phase: Array
    hands: Array  # players, hand_size: ascending, zeros last
    revealed: Array  # players: this turn's cards, until they are placed
    board: Board
    past: Past

    # What the latest step did.
    reward: Array  # players
    done: Array
    illegal: Array  # players
    final: Any = None  # under AutoReset: the State as that step left it, before any deal

    @classmethod
    def empty(cls, rules: Rules, key: Array) -> Self:
        """As many tables as the (2, tables) `key` has."""

        def zeros(*shape: int, dtype: Any = jnp.int8) -> Array:
            return jnp.zeros_like(key, dtype, shape=(*shape, key.shape[1]))

        players, turns, rows = rules.players, rules.hand_size, zeros(rules.rows, rules.row_size)
        return cls(
            rules=rules,
            key=key,
            game=zeros(dtype=jnp.int32),
            round=zeros(dtype=jnp.int32),
            scores=zeros(players, dtype=jnp.int32),
            turn=zeros(),
            phase=zeros(),
            hands=zeros(players, turns),
            revealed=zeros(players),
            board=Board.of(rows),
            past=Past(rows, *(zeros(turns, n) for n in 3 * [players] + 3 * [rules.rows])),
            reward=zeros(players, dtype=jnp.float32),
            done=zeros(dtype=bool),
            illegal=zeros(players, dtype=bool),
        )

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    @property
    def rows(self) -> Array:
        return self.board.rows


def tree_where(tables: Array, this: T, that: T) -> T:
    """`this` at the masked tables, and `that` at the others."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(tables, a, b), this, that)
