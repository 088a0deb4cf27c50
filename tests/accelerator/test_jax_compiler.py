"""Faults of XLA's that show only in large batches or certain shapes, with its optimisations on."""

import subprocess
import sys

import jax
import numpy as np
import pytest
from jax_play import ENV, KEY, assert_same

from nimmt_agents import jax_policy
from nimmt_env import Tables, load_agent
from nimmt_env.jax import AutoReset, make

COLLECTING = """
import jax, nimmt_env.jax

env = nimmt_env.jax.AutoReset(nimmt_env.jax.make(players=5))

def step(states, _):
    states = jax.vmap(env.step)(states, jax.vmap(env.legal)(states).argmax(-1))
    return states, states

states = jax.eval_shape(jax.vmap(env.reset), jax.random.split(jax.random.key(0), 256))
jax.jit(lambda states: jax.lax.scan(step, states, length=20)).lower(states).compile()
"""


@pytest.fixture
def tables(rng):
    """At every point of a round."""
    tables, stops = Tables.deal(4096, 0), rng.integers(10, size=4096)
    for step in range(9):
        tables.step(tables.random_actions(rng), idle=stops <= step)
    return tables


@pytest.mark.parametrize("observation", ["features", "entities"])
def test_a_large_batch_is_observed_as_in_numpy(observation, tables):
    env, seats = make(observation=observation), tables.deciding.argmax(axis=1)
    found = jax.jit(env.observe)(env.view(env.from_tables(tables), seats))
    np.testing.assert_array_equal(found, env.encoder.encode(tables.view(seats)))


def test_a_large_batch_plays_as_in_numpy(rng, variant="two_ended"):
    """Its rules wrap round the most."""
    env, tables = AutoReset(make(variant=variant)), Tables.deal(4096, 0, variant=variant)
    states = env.from_tables(tables)

    @jax.jit
    def step(states, actions):
        return jax.vmap(env.step)(states, actions), env.observe(env.view(states, 1))

    while not tables.view(0).game.all():
        states, seen = step(states, actions := tables.random_actions(rng))
        assert_same(seen, env.encoder.encode(tables.view(1)))
        tables.step(actions)
        tables._engine.new_game(tables.done)
        assert_same(env.to_tables(states)._state.take().data, tables._state.take().data)


def test_the_champion_plays_a_large_batch_as_in_numpy(tables, rng):
    seats = tables.deciding.argmax(axis=1)
    found = jax.jit(jax_policy("champion"))(ENV.view(ENV.from_tables(tables), seats), KEY)
    assert np.mean(found == load_agent("champion").act(tables.view(seats), rng)) > 0.99


def test_a_scan_that_collects_the_states_of_five_players_compiles():
    """In a process of its own, since LLVM aborts."""
    done = subprocess.run([sys.executable, "-c", COLLECTING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
