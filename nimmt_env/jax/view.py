"""What a seat may know at each table, in JAX arrays. The fields are the numpy View's own."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_env import tracing
from nimmt_env.engine.rules import Rules
from nimmt_env.jax import evaluate, steps
from nimmt_env.jax.batching import tables_first
from nimmt_env.jax.checks import integers, up_to
from nimmt_env.jax.devices import per_table
from nimmt_env.jax.state import State
from nimmt_env.play.knowledge import Fields, History
from nimmt_env.play.outlooks import Landing, Outlook, RowOutlook

for _facts in (History, Landing, Outlook, RowOutlook):
    jax.tree_util.register_dataclass(_facts)


def _public(values: Array) -> Array:
    return tables_first(values).astype(bool if values.dtype == bool else jnp.int32)


def _uncached(kind: Any) -> Any:
    """Each field is made whenever it is read, since a kept one could outlive its trace."""
    for name, field in vars(Fields).items():
        if isinstance(field, cached_property):
            setattr(kind, name, property(field.func, doc=field.__doc__))
    return kind


@jax.tree_util.register_pytree_node_class
@_uncached
class View(Fields):
    """The numpy View's names and shapes, as JAX arrays. Its `rng` arguments are JAX keys.

    Get one from `env.view` or in a rollout, not by construction.
    """

    def __init__(self, state: State, seats: Array) -> None:
        self.rules, self._seats = state.rules, per_table(seats.astype(jnp.uint8), state.turn)
        numbers = per_table(jnp.arange(len(self), dtype=jnp.int32), state.turn)
        fields = state._fields | {"table": numbers}
        self._fields, _ = evaluate.run(steps.show_to, self.rules, fields, self._seats)

    def tree_flatten(self) -> tuple[tuple[Any, ...], Rules]:
        """So that a jitted policy can take a View."""
        return (self._seats, self._fields), self.rules

    @classmethod
    def tree_unflatten(cls, rules: Rules, parts: tuple[Any, ...]) -> Self:
        view = object.__new__(cls)
        view.rules, (view._seats, view._fields) = rules, parts
        return view

    def __len__(self) -> int:
        return len(self._seats)

    @property
    def seat(self) -> Array:
        return _public(self._seats)

    def random_actions(self, rng: Array) -> Array:
        """N: a uniformly random legal action."""
        return _public(self._read(steps.random_actions, self._bits(rng)))

    def routine_actions(self, slots: Any, rng: Array) -> Array:
        """`slots` where a card is to be played, and a plain default for every other decision."""
        slots = per_table(integers("Slots", slots), self._seats)
        return _public(self._read(steps.routine_actions, slots, self._bits(rng)))

    def _bits(self, key: Array) -> Array:
        return per_table(jax.random.bits(key, (len(self),), jnp.uint32), self._seats)

    def _ask(self, read: Callable[..., Any], *arrays: Any, compiled: bool = False) -> Any:
        return tracing.tree_map(_public, self._read(read, *arrays))

    def _cards(self, given: Any) -> Array:
        cards = up_to(self.rules.cards, "card", given)
        if cards.ndim != 2 or len(cards) != len(self):
            raise ValueError(
                f"Give ({len(self)}, k) cards: some for each entry, not {cards.shape}."
            )
        return cards.T

    # From here on, the table axis is last.

    def _read(self, read: Callable[..., Any], *arrays: Any) -> Any:
        return evaluate.run(read, self.rules, self._fields, *arrays)[1]

    @property
    def _hand(self) -> Array:
        return self._fields["hands"][0]

    @property
    def _deciding(self) -> Array:
        return self._fields["deciding"][0]
