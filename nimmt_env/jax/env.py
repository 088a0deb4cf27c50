"""The env: pure functions of one table, over the rules, which play many."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from inspect import signature
from typing import Any

import jax
import jax.numpy as jnp
from gymnasium.spaces import Box, Discrete
from jax import Array

from nimmt_env.backends import vet
from nimmt_env.encodings.actions import action_encoding
from nimmt_env.encodings.pieces import PieceEncoder
from nimmt_env.encodings.rewards import REWARDS, reward_function
from nimmt_env.engine import steps as engine_steps
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase
from nimmt_env.jax import actions as moves
from nimmt_env.jax import chance, observations, positions, rewards, steps
from nimmt_env.jax.batching import of_one_table, tables_first, tables_last
from nimmt_env.jax.checks import traced, up_to
from nimmt_env.jax.devices import sharded, skipped_unless, spaced, unfused
from nimmt_env.jax.state import State, tree_where
from nimmt_env.jax.view import View
from nimmt_env.jax.wide import Wide
from nimmt_env.play import knowledge
from nimmt_env.play.tables import Tables
from nimmt_env.plumbing import revised

_SOURCES: dict[type, str] = {
    State: "a state, as from env.reset(key)",
    View: "a JAX View, as from env.view(states, seat)",
    Tables: "Tables, as from Tables.deal(n)",
}


def make(
    *,
    rules: Rules | Mapping[str, Any] | None = None,
    observation: str | PieceEncoder = "features",
    actions: str = "slot",
    reward: str | None = None,
    **fields: Any,
) -> "Env":
    """Takes `rules=` or its fields, and the encodings and the reward by name."""
    if isinstance(rules, Mapping):
        rules = revised(Rules, None, rules)
    rules = revised(Rules, rules, fields, list(signature(make).parameters)[:-1])
    vet(rules)
    if callable(reward):
        raise ValueError(f"The JAX env takes no reward function. Use one of {', '.join(REWARDS)}.")
    reward = reward_function(reward, rules).__name__
    return Env(
        rules, observations.chosen(observation, rules), action_encoding(actions).name, reward
    )


@dataclass(frozen=True)
class Env:
    """Made by `make`. Equal envs share what has been compiled."""

    rules: Rules
    encoder: PieceEncoder
    actions: str
    reward: str

    @property
    def observation_space(self) -> Box:
        return self.encoder.space(self.rules)

    @property
    def action_space(self) -> Discrete:
        return action_encoding(self.actions).space(self.rules)

    # One table.

    def reset(self, key: Array) -> State:
        return _for_one(self, "_reset")(chance.table_key(key))

    def from_position(self, position: Mapping[str, Any], key: Array | None = None) -> State:
        """`key` deals any later rounds. Without one, they are the same every time."""
        key = chance.table_key(jax.random.key(0) if key is None else key)
        if traced(dict(position) if isinstance(position, Mapping) else position):
            return _for_one(self, "_lay")(key, *positions.arrays_of(self.rules, position))
        return _for_one(self, "_keyed")(key, positions.on_host(self.rules, position))

    def step(self, state: State, actions: Any) -> State:
        """Apply (players,) actions. What a waiting seat sends is ignored."""
        state = self._one(state)
        actions = moves.action_array(actions, state._deciding, self.action_space)
        return _for_one(self, "_step")(state, actions)

    def observe(self, state: State | View) -> Array:
        """(players, features), or (N, features) of a View."""
        if isinstance(state, View):
            read = partial(observations.numbers, self.encoder)
            numbers = self._read(state, lambda view: tables_first(spaced(read(view))))
        else:
            numbers = _for_one(self, "_numbers")(self._one(state))
        return observations.scaled(self.encoder, self.rules, numbers)

    def legal(self, state: State | View) -> Array:
        """(players, actions), or (N, actions) of a View."""
        if isinstance(state, View):
            legal = self._checked(state, View)._read(knowledge.legal)
            return tables_first(self._mask(legal, state._hand))
        return _for_one(self, "_masks")(self._one(state))

    # A batch of tables, as `vmap` makes it, or one.

    def view(self, states: State, seat: Any) -> View:
        """From one seat, or from one seat per table."""
        states, seats = self._many(states), up_to(self.rules.players - 1, "seat", seat)
        if seats.shape not in ((), states.turn.shape):
            raise ValueError(f"Give one seat, or {len(states.turn)}: one per table.")
        return View(states, seats)

    def groups(self, view: View) -> dict[str, Array]:
        """The "entities" features as (N, members, features) bytes, whatever this env observes."""
        return self._read(
            view, lambda v: jax.tree.map(lambda x: spaced(x).T, observations.groups(v))
        )

    def to_slots(self, actions: Any, view: View) -> Array:
        """Legal actions of this env's encoding, one for each entry, as slot actions."""
        actions = moves.action_array(
            actions, self._checked(view, View)._deciding, self.action_space
        )
        return self._slots(actions, view._hand)

    def from_slots(self, slots: Any, view: View) -> Array:
        space = action_encoding("slot").space(self.rules)
        slots = moves.action_array(slots, self._checked(view, View)._deciding, space)
        return moves.from_slots(self.rules, slots, view._hand) if self.actions == "card" else slots

    def to_tables(self, states: State) -> Tables:
        """Copies on the host, to draw or to hand to any agent. They go on to the same deals."""
        return positions.to_tables(self._many(states))

    def from_tables(self, tables: Tables) -> State:
        return tables_first(self._begun(positions.from_tables(self._checked(tables, Tables))))

    def _checked(self, given: Any, kind: Any = State) -> Any:
        if not isinstance(given, kind):
            found = f"{type(given).__module__}.{type(given).__name__}"
            raise TypeError(f"Give {_SOURCES[kind]}, not {found}.")
        if given.rules != self.rules:
            raise ValueError(f"This env plays {self.rules}, but got a table of {given.rules}.")
        return given

    def _read(self, view: View, read: Callable[[View], Any]) -> Any:
        return sharded(jax.typeof(self._checked(view, View)._seats).sharding, read)(view)

    def _one(self, state: State) -> State:
        if tables := jnp.shape(self._checked(state).turn):
            raise ValueError(f"This takes one table, not a batch of {tables}. Use jax.vmap.")
        return state.replace(final=None)

    def _many(self, states: State) -> State:
        if len(axes := jnp.shape(self._checked(states).turn)) > 1:
            raise ValueError(f"Give one table, or one axis of tables, not a batch of {axes}.")
        return tables_last(states if axes else jax.tree.map(lambda leaf: leaf[None], states))

    # From here on, the table axis is last.

    def _reset(self, keys: Array) -> State:
        return self._begun(State.empty(self.rules, keys)._after(engine_steps.deal, Wide(*keys))[0])

    def _lay(self, keys: Array, *position: Array) -> State:
        return self._begun(positions.lay(State.empty(self.rules, keys), *position))

    def _keyed(self, keys: Array, state: State) -> State:
        return self._begun(state.replace(key=keys))

    def _begun(self, state: State) -> State:
        return state

    def _step(self, state: State, actions: Array) -> State:
        slots = moves.as_bytes(self.rules, self._slots(actions, state.hands[: self.rules.players]))
        after, (illegal, faulty) = state._after(steps.move, state._deciding, slots)
        return self._dealt(self._rewarded(state, after, faulty).replace(illegal=unfused(illegal)))

    def _rewarded(self, before: State, after: State, faulty: Array) -> State:
        done = after.phase == Phase.OVER
        reward = rewards.reward(self.reward, before, after, done & (before.phase != Phase.OVER))
        return after.replace(reward=jnp.where(faulty, jnp.nan, reward), done=done)

    def _dealt(self, state: State) -> State:
        if self.rules.last_round == 1:
            return state
        return _deal_at(state.phase == Phase.ROUND_OVER, state)

    def _slots(self, actions: Array, hands: Array) -> Array:
        return moves.to_slots(self.rules, actions, hands) if self.actions == "card" else actions

    def _mask(self, legal: Array, hands: Array) -> Array:
        return moves.card_mask(self.rules, legal, hands) if self.actions == "card" else legal

    def _masks(self, state: State) -> Array:
        return self._mask(state._after(engine_steps.masks)[1], state.hands[: self.rules.players])

    def _numbers(self, state: State) -> Array:
        """The padding keeps the lines apart in the cache, for the transposition that follows."""

        def padded(seat: Array) -> Array:
            numbers = observations.numbers(self.encoder, View(state, seat))
            return jnp.pad(numbers, ((0, 0), (0, 64)))

        return jax.lax.map(padded, jnp.arange(self.rules.players))[..., :-64]


class AutoReset(Env):
    """The step that ends a game deals the next. `state.final` is the table from before any deal."""

    def __init__(self, env: Env) -> None:
        if not isinstance(env, Env):
            raise TypeError(f"AutoReset wraps an env from nimmt_env.jax.make, but got {env!r}.")
        vars(self).update(vars(env))

    def final_observation(self, state: State) -> Array:
        """Where `state.done`, the last observation of the game that has ended."""
        if self._checked(state).final is None:
            raise TypeError("This state has no final table. Get it from AutoReset's reset or step.")
        return self.observe(state.final)

    def _begun(self, state: State) -> State:
        return state.replace(final=state)

    def _dealt(self, state: State) -> State:
        closing = (state.phase == Phase.ROUND_OVER) | state.done
        return _deal_at(closing, state).replace(final=state)


@cache
def _for_one(env: Env, method: str) -> Callable[..., Any]:
    return of_one_table(getattr(env, method))


def deal_next(state: State, tables: Array) -> State:
    """The next round at the masked tables."""
    return tree_where(tables, state._after(steps.deal_next, Wide(*state.key))[0], state)


def _deal_at(tables: Array, state: State) -> State:
    return skipped_unless(tables.any(), partial(deal_next, tables=tables), state)
