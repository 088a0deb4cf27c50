"""Whole rounds at many tables in lock-step, with one deal a round."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_env.engine.branchless import indices
from nimmt_env.engine.state import Phase
from nimmt_env.engine.variants import game_of
from nimmt_env.jax import actions as moves
from nimmt_env.jax import rewards, steps
from nimmt_env.jax.batching import tables_first
from nimmt_env.jax.devices import skipped_unless
from nimmt_env.jax.env import Env, deal_next
from nimmt_env.jax.state import State
from nimmt_env.jax.view import View
from nimmt_env.plumbing import whole

Policy = Callable[[View, Array], Any]  # returns (N,) actions, or a pair of those and its notes


class Rollout(NamedTuple):
    """In each turn the policy is called for every seat's card, and then for any other decisions."""

    seat: Array  # turns, tables, calls: whom the call was for
    asked: Array  # it had a decision. Elsewhere, the action and the notes mean nothing
    action: Array  # as the policy returned it
    illegal: Array
    notes: Any  # turns, tables, calls, ...: whatever else the policy returned
    reward: Array  # turns, tables, players
    done: Array  # turns, tables: this turn ended the game
    final: State  # rounds, tables: as each round ended
    margin: Array  # turns, tables, players: the negative of the "relative" reward


class _Waiting(NamedTuple):
    """Tables, and the answers that they have collected for their next step."""

    state: State
    answered: Array  # players, tables
    slots: Array
    faulty: Array  # tables: a house rule has outgrown a byte in this round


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
    rules, (questions, further_turns) = env.rules, game_of(env.rules).questions()
    shape = whole("rounds", rounds, 1), rules.hand_size + further_turns
    calls, seats = rules.players + questions, indices(rules.players)

    def ask(waiting: _Waiting, call: tuple[Array, Array]) -> tuple[_Waiting, Any]:
        (state, answered, slots, _), (number, key) = waiting, call
        for_card = number < rules.players
        due = state._deciding & ~answered & ((state.phase == Phase.PLAY) == for_card)
        view = View(state, jnp.where(for_card, number, due.argmax(axis=0)))
        own = due & (seats == view._seats)
        action, notes = _answer(policy(view, key), len(view))
        action = moves.action_array(action, asked := own.any(axis=0), env.action_space)
        slot = moves.as_bytes(rules, env._slots(action, view._hand))
        illegal = asked & ~view._read(steps.allowed, slot)
        waiting = waiting._replace(answered=answered | own, slots=jnp.where(own, slot, slots))
        moving = number >= rules.players - 1
        waiting = skipped_unless(moving, partial(_step, moving), waiting)
        return waiting, (view.seat, asked, action, illegal, notes)

    def turn(waiting: _Waiting, key: Array) -> tuple[_Waiting, Any]:
        each, before = (jnp.arange(calls), jax.random.split(key, calls)), waiting.state
        waiting, answers = jax.lax.scan(ask, waiting, each)
        state = env._rewarded(before, waiting.state, waiting.faulty)
        by_table = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), answers)
        ended, margin = state.done & (before.phase != Phase.OVER), rewards.margins(before, state)
        return waiting._replace(state=state), (*by_table, state.reward.T, ended, margin.T)

    def whole_round(state: State, keys: Array) -> tuple[State, Any]:
        nobody = jnp.zeros_like(state._deciding)
        waiting = _Waiting(state, nobody, nobody.astype(jnp.uint8), nobody[0])
        waiting, turns = jax.lax.scan(turn, waiting, keys)
        state = waiting.state
        closed = (state.phase == Phase.ROUND_OVER) | state.done
        return _quiet(deal_next(state, closed)), (turns, tables_first(state))

    start = env._many(states.replace(final=None))
    state, (turns, final) = jax.lax.scan(whole_round, _quiet(start), jax.random.split(key, shape))
    *turns, margin = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), turns)
    return tables_first(env._begun(state)), Rollout._make((*turns, final, margin))


def _step(moving: Array, waiting: _Waiting) -> _Waiting:
    """At the tables where everyone who decides has answered."""
    state, answered, slots, faulty = waiting
    ready = (answered == state._deciding).all(axis=0) & moving
    state, (_, fault) = state._after(steps.move, answered & ready, slots)
    return _Waiting(state, answered & ~ready, slots, faulty | fault)


def _quiet(state: State) -> State:
    reports = "reward", "done", "illegal"
    return state.replace(**{name: jnp.zeros_like(getattr(state, name)) for name in reports})


def _answer(given: Any, size: int) -> tuple[Any, Any]:
    actions, notes = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    for leaf in jax.tree.leaves(notes):
        if jnp.shape(leaf)[:1] != (size,):
            raise ValueError(f"A policy's notes need a line for each of {size} tables, not {leaf}.")
    return actions, notes
