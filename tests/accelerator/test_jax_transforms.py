"""The env under JAX's transformations and settings, in a pickle, and as an optional import."""

import pickle
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax_play import KEY, SHORT, assert_same, at, deal, each, quickly

from nimmt_env.jax import AutoReset, make, rollout

pytestmark = quickly
ENV = AutoReset(SHORT)


def lowest(env, state):
    return env.legal(state).argmax(axis=-1)


def play(key):
    """Long enough to deal a second round and a second game."""

    def step(state, _):
        return ENV.step(state, lowest(ENV, state)), ENV.observe(state)

    return jax.lax.scan(step, ENV.reset(key), length=12)


def rolled(states):
    def policy(view, key):
        return view.random_actions(key), (ENV.observe(view), ENV.groups(view))

    return rollout(ENV, policy, states, KEY)


def test_one_table_vmap_and_nested_vmap_agree():
    keys = jax.random.split(KEY, 6)
    flat, nested = each(play)(keys), each(jax.vmap(play))(keys.reshape(2, 3))
    assert flat[0].game.all()
    assert_same(jax.tree.map(lambda leaf: leaf.reshape(6, *leaf.shape[2:]), nested), flat)
    assert_same(jax.jit(play)(keys[4]), at(flat, 4))


def test_one_state_steps_under_many_actions():
    state, actions = at(SHORT.from_tables(deal(SHORT)), 0), np.eye(3, dtype=int)
    tried = jax.jit(jax.vmap(SHORT.step, (None, 0)))(state, actions)
    assert_same(at(tried, 1), SHORT.step(state, actions[1]))


def test_nothing_calls_the_host_or_needs_64_bits():
    text = str(jax.make_jaxpr(lambda keys: rolled(jax.vmap(play)(keys)[0]))(jax.random.split(KEY)))
    assert "shift_right_logical" in text
    assert not [word for word in ("callback", "i64[", "u64[", "f64[") if word in text]


def test_64_bit_mode_changes_nothing():
    keys = jax.random.split(KEY, 6)
    expected = jax.device_get(each(play)(keys))
    shapes = jax.eval_shape(rolled, expected[0])
    with jax.enable_x64():
        assert_same(each(play)(keys), expected)
        assert jax.eval_shape(rolled, expected[0]) == shapes
        assert jax.jit(ENV.step)(at(expected[0], 0), jnp.full(3, 2**32)).illegal.any()


def test_a_gradient_passes_a_scan_that_steps():
    states = SHORT.from_tables(deal(SHORT))

    def total(weight):
        def step(states, _):
            logits = weight * jax.vmap(SHORT.legal)(states)
            after = jax.vmap(SHORT.step)(states, logits.argmax(axis=-1))
            return after, weight * after.reward.sum()

        return jax.lax.scan(step, states, length=4)[1].sum()

    value, slope = jax.jit(jax.value_and_grad(total))(2.0)
    assert value == 2 * slope < 0


def test_an_env_and_a_state_survive_a_pickle():
    state = at(ENV.from_tables(deal(ENV)), 0)
    env, copy = pickle.loads(pickle.dumps((ENV, state)))
    assert isinstance(env, AutoReset)
    assert ENV != SHORT == make(rules=SHORT.rules)
    assert_same(env.observe(copy), ENV.observe(state))


def test_the_package_does_not_load_jax_and_names_the_extra_when_it_is_missing():
    code = "import sys, nimmt_env; assert 'jax' not in sys.modules; sys.modules['jax'] = None"
    command = [sys.executable, "-c", f"{code}; import nimmt_env.jax"]
    assert "pip install '.[jax]'" in subprocess.run(command, capture_output=True, text=True).stderr
