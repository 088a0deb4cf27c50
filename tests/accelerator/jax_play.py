"""What the JAX tests share. They keep to a few envs and sizes, since each new one compiles."""

from functools import cache

import jax
import numpy as np
import pytest

import nimmt_env.jax
from nimmt_agents import jax_policy
from nimmt_env import Tables

TABLES, KEY = 16, jax.random.key(0)
ENV = nimmt_env.jax.make()
SHORT = nimmt_env.jax.make(players=3, hand_size=3, rounds=2)
quickly = pytest.mark.usefixtures("quick_compiling")


@cache
def each(method):
    """An env's method for a batch of tables."""
    return jax.jit(jax.vmap(method))


def deal(env, seed=0):
    return Tables.deal(TABLES, seed, rules=env.rules, backend="numpy")


def moments(env, rng):
    """Numpy's tables before each step of random games, and after the last."""
    tables = deal(env)
    while True:
        yield tables.copy()
        if tables.done.all():
            return
        tables.step(tables.random_actions(rng))


def any_legal(env, states, rng):
    legal = np.asarray(each(env.legal)(states))
    return ((1 + rng.random(legal.shape)) * legal).argmax(axis=-1)


def at(tree, index):
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index], tree)


def lasting(state):
    """Without what only tells of the latest step."""
    others = {name: each for name, each in state.others.items() if name not in ("cost", "cleared")}
    return state.replace(others=others, reward=None, illegal=None, final=None)


def assert_same(found, expected):
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for (path, a), b in zip(
        jax.tree.leaves_with_path(found), jax.tree.leaves(expected), strict=True
    ):
        np.testing.assert_array_equal(a, b, jax.tree_util.keystr(path), strict=True)


def assert_same_moves(agent, env, rng):
    policy = jax.jit(lambda states, seats: jax_policy(agent)(env.view(states, seats), KEY))
    for tables in moments(env, rng):
        seats = (tables.deciding * (1 + rng.random(tables.deciding.shape))).argmax(axis=1)
        found, view = np.array(policy(env.from_tables(tables), seats)), tables.view(seats)
        if (due := view.deciding).any():
            np.testing.assert_array_equal(found[due], agent.act(view[due], rng))
