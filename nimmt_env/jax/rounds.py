"""Whole rounds at many tables in lock-step, with no step spent on waiting and one deal a round."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_env.engine.state import Phase
from nimmt_env.jax import actions as moves
from nimmt_env.jax import classic
from nimmt_env.jax.batching import tables_first
from nimmt_env.jax.board import indices, number_of
from nimmt_env.jax.devices import skipped_unless
from nimmt_env.jax.env import Env
from nimmt_env.jax.state import State, tree_where
from nimmt_env.jax.view import View
from nimmt_env.plumbing import whole

Policy = Callable[[View, Array], Any]  # returns (N,) actions, or a pair of those and its notes


class Rollout(NamedTuple):
    """In each turn the policy is called for every seat's card, and then for the table's row."""

    seat: Array  # turns, tables, calls: whom the call was for
    asked: Array  # it had a decision. Elsewhere, the action and the notes mean nothing
    action: Array  # as the policy returned it
    illegal: Array
    notes: Any  # turns, tables, calls, ...: whatever else the policy returned
    reward: Array  # turns, tables, players
    done: Array  # turns, tables: this turn ended the game
    final: State  # rounds, tables: as each round ended


def rollout(
    env: Env, policy: Policy, states: State, key: Array, rounds: int = 1
) -> tuple[State, Rollout]:
    """Play out the round at each of a batch of tables, and deal its next, `rounds` times.

    A game that has ended is followed by the table's next one. A table that starts in mid-round,
    or finished, idles through the turns that are left over. Returns the states to go on from.
    """
    if jnp.ndim(env._checked(states).turn) != 1:
        raise ValueError("A rollout takes a batch of tables, as from jax.vmap(env.reset)(keys).")
    if not callable(policy):
        raise TypeError(f"A policy is a function, as from jax_policy(agent), not {policy!r}.")
    rules, shape = env.rules, (whole("rounds", rounds, 1), env.rules.hand_size)
    calls = rules.players + (rules.row_choice == "agent")

    def ask(so_far: tuple[State, Array], call: tuple[Array, Array]) -> tuple[Any, Any]:
        (state, slots), (number, key) = so_far, call
        for_row = number == rules.players

        def reveal(state: State) -> State:
            return tree_where(for_row, classic.reveal(state, slots), state)

        state = skipped_unless(for_row, reveal, state)
        chooser = jnp.maximum(number_of(classic.deciding(state)) - 1, 0)
        view = View(state, jnp.where(for_row, chooser, number))
        asked = view.deciding & (view.phase == jnp.where(for_row, Phase.ROW, Phase.PLAY))
        action, notes = _answer(policy(view, key), len(view))
        action = moves.action_array(action, asked, env.action_space)
        slot, illegal = moves.legalise(state, env._slots(action, view._hand), asked)
        slots = jnp.where(indices(rules.players) == number % rules.players, slot, slots)
        return (state, slots), (view.seat, asked, action, illegal, notes)

    def turn(before: State, key: Array) -> tuple[State, Any]:
        each = jnp.arange(calls), jax.random.split(key, calls)
        (state, slots), answers = jax.lax.scan(ask, (before, jnp.zeros_like(before.scores)), each)
        if calls == rules.players:
            state = classic.reveal(state, slots)
        state = env._rewarded(before, classic.end_turn(state, moves.row_of(rules, slots[0])))
        by_table = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), answers)
        return state, (*by_table, state.reward.T, state.done & (before.phase != Phase.OVER))

    def whole_round(state: State, keys: Array) -> tuple[State, Any]:
        state, turns = jax.lax.scan(turn, state, keys)
        return _quiet(classic.deal_next(state)), (turns, tables_first(state))

    start = env._many(states.replace(final=None))
    state, (turns, final) = jax.lax.scan(whole_round, _quiet(start), jax.random.split(key, shape))
    turns = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), turns)
    return tables_first(env._begun(state)), Rollout._make((*turns, final))


def _quiet(state: State) -> State:
    reports = "reward", "done", "illegal"
    return state.replace(**{name: jnp.zeros_like(getattr(state, name)) for name in reports})


def _answer(given: Any, size: int) -> tuple[Any, Any]:
    actions, notes = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    for leaf in jax.tree.leaves(notes):
        if jnp.shape(leaf)[:1] != (size,):
            raise ValueError(f"A policy's notes need a line for each of {size} tables, not {leaf}.")
    return actions, notes
