"""Illegal actions, finished tables, AutoReset, and what `make` and `step` refuse."""

from functools import cache

import jax
import numpy as np
import pytest
from jax_play import (
    ENV,
    KEY,
    SHORT,
    TABLES,
    any_legal,
    assert_same,
    at,
    deal,
    each,
    lasting,
    quickly,
)

import nimmt_env.jax
from nimmt_env import Phase
from nimmt_env.jax import AutoReset, JaxMARL, make
from support.forms import WAIT

pytestmark = quickly
# Seat 1's 3 is too low, and rows 1 and 2 are the cheapest.
POSITION = {
    "rows": [[12, 14, 15], [37], [43], [55]],
    "hands": [[30, 31], [3, 90], [61, 91], [62, 92]],
}
BY_CARD = make(actions="card")
WRAPPING = [-1, -256, 256, 257, 256 + 10, 2**16, 2**31 - 1, -(2**31)]
jitted = cache(jax.jit)


def assert_substituted(env, state, sent, instead, seat):
    found, expected = (jitted(env.step)(state, np.array(each)) for each in (sent, instead))
    assert not expected.illegal.any()
    assert_same(found, expected.replace(illegal=np.arange(4) == seat))


def test_an_illegal_card_becomes_the_lowest():
    state = ENV.from_position(POSITION)
    for action in [2, 9, 10, WAIT, 15, *WRAPPING]:
        assert_substituted(ENV, state, [1, 1, action, 1], [1, 1, 0, 1], seat=2)


def test_an_illegal_row_becomes_the_first_cheapest_and_waiting_seats_are_ignored():
    state = ENV.step(ENV.from_position(POSITION), [0, 0, 0, 0])
    assert state.phase == Phase.ROW
    for action in [0, WAIT, 15, *WRAPPING]:
        assert_substituted(ENV, state, [0, action, 13, -7], [WAIT, 11, WAIT, WAIT], seat=1)


def test_a_card_that_is_not_held_is_illegal():
    state = ENV.from_position(POSITION)
    for action in [0, 29, 103, 104, 108, 90 + 256, 90 - 256, *WRAPPING]:
        assert_substituted(BY_CARD, state, [30, 89, action, 91], [30, 89, 60, 91], seat=2)


@pytest.mark.parametrize("action", [-1, 109, 2**32, 2**32 + 90])
def test_outside_jit_a_deciding_seats_action_must_be_in_range(action):
    state, marl = ENV.from_position(POSITION), JaxMARL(ENV)
    sent, view = np.array([0, action, 0, 0]), ENV.view(state, 1)
    for call, most in [
        (lambda: ENV.step(state, sent), 14),
        (lambda: BY_CARD.step(state, sent), 108),
        (lambda: marl.step(KEY, state, dict(zip(marl.agents, sent, strict=True))), 14),
        (lambda: BY_CARD.to_slots([action], view), 108),
        (lambda: BY_CARD.from_slots([action], view), 14),
    ]:
        with pytest.raises(ValueError, match=f"from 0 to {most}, but got"):
            call()
    choosing = ENV.step(state, [0, 0, 0, 0])
    assert not ENV.step(choosing, [action, 11, action, action]).illegal.any()


def test_the_flag_is_of_the_latest_step_only():
    state = ENV.step(ENV.from_position(POSITION), [1, 1, 9, 1])
    assert state.illegal.any()
    assert not ENV.step(state, [0, 0, 0, 0]).illegal.any()


@pytest.mark.parametrize("reward", ["penalty", "win"])
def test_a_finished_table_stays_finished(reward, rng):
    env = make(rules=SHORT.rules, reward=reward)
    states = env.from_tables(deal(env))
    while not np.all(states.done):
        states = each(env.step)(states, rng.integers(0, 8, (TABLES, 3)))
    after = each(env.step)(states, rng.integers(-9, 99, (TABLES, 3)))
    assert_same(lasting(after), lasting(states))
    assert not np.any(after.reward)
    assert not np.any(after.illegal)


def test_auto_reset_deals_numpys_next_game_and_keeps_the_final_observation(rng):
    env, batch = AutoReset(SHORT), nimmt_env.BatchEnv(TABLES, rules=SHORT.rules, backend="numpy")
    batch.reset(0)
    states, games = env.from_tables(deal(env)), 0
    for _ in range(30):
        actions = any_legal(env, states, rng)
        plain, out = each(SHORT.step)(states.replace(final=None), actions), batch.step(actions)
        states, games = each(env.step)(states, actions), games + out.done.sum()
        found = each(env.observe)(states), states.reward, states.done
        assert_same(found, (out.obs, out.reward, out.done))
        last = each(env.final_observation)(states), states.final.scores
        assert_same(at(last, out.done), at((each(SHORT.observe)(plain), plain.scores), out.done))
    assert games > 2 * TABLES


def test_the_key_fixes_the_deal():
    first, again, other = (ENV.reset(jax.random.key(seed)) for seed in (1, 1, 2))
    assert_same(first, again)
    assert_same(first, ENV.reset(jax.random.PRNGKey(1)))
    assert np.any(first.hands != other.hands)
    assert_same(first.key, jax.random.bits(jax.random.key(1), (2,), "uint32"))


@pytest.mark.parametrize("impl", ["rbg", "unsafe_rbg"])
def test_in_a_batch_a_table_is_dealt_by_all_of_its_own_key(impl):
    keys = jax.random.wrap_key_data(np.eye(5, 4, dtype=np.uint32), impl=impl)
    states = jax.vmap(ENV.reset)(keys)
    assert len(np.unique(states.hands, axis=0)) == len(keys)
    assert_same(at(states, 3), ENV.reset(keys[3]))
    with pytest.raises(ValueError, match=r"one key.*jax\.vmap"):
        ENV.reset(keys)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"observation": "planes"}, ValueError, "no observation 'planes'"),
        ({"actions": "cards"}, ValueError, "Did you mean 'card'"),
        ({"observation": None}, ValueError, "no observation None"),
        ({"reward": len}, ValueError, "no reward function.*penalty, relative, win"),
        ({"rules": {"players": 11}}, ValueError, "11"),
        ({"player": 3}, TypeError, "Did you mean 'players'"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        make(**options)


def test_bad_steps_are_named():
    state, states = ENV.reset(KEY), ENV.from_tables(deal(ENV))
    for given, error, message in [
        ((state, [0, 0, 0]), ValueError, r"shape \(4,\)"),
        ((state, [0.0] * 4), TypeError, "whole numbers"),
        ((state, {"player_0": 0}), TypeError, "JaxMARL"),
        ((states, np.zeros((TABLES, 4), int)), ValueError, "jax.vmap"),
        ((KEY, state), TypeError, "env.reset"),
        ((deal(ENV), [0] * 4), TypeError, "env.reset"),
        ((at(SHORT.from_tables(deal(SHORT)), 0), [0] * 4), ValueError, "players=3"),
    ]:
        with pytest.raises(error, match=message):
            ENV.step(*given)
    with pytest.raises(TypeError, match="AutoReset"):
        AutoReset(ENV).final_observation(state)
