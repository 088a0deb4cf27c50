"""The adapter with JaxMARL's calling convention."""

import jax
import numpy as np
import pytest
from jax_play import ENV, KEY, assert_same, quickly

from nimmt_env.jax import JaxMARL, make
from support.forms import TOO_LOW

pytestmark = quickly
MARL = JaxMARL(ENV)
TAKE_ROW_B = dict.fromkeys(MARL.agents, 11)


def by_agent(values):
    return dict(zip(MARL.agents, values, strict=True))


@pytest.fixture
def last():
    """One step from the end of the game."""
    state = MARL.env.from_position(TOO_LOW)
    return MARL.step(KEY, state, dict.fromkeys(MARL.agents, 0))[1]


def test_a_step_is_the_envs_by_agent():
    obs, state = MARL.reset(KEY)
    assert_same(obs, by_agent(ENV.observe(ENV.reset(KEY))))
    obs, state, rewards, dones, infos = MARL.step(KEY, state, by_agent([3, 2, 1, 12]))
    plain = ENV.step(ENV.reset(KEY), [3, 2, 1, 12])
    assert_same((obs, rewards), (by_agent(ENV.observe(plain)), by_agent(plain.reward)))
    assert_same(MARL.get_avail_actions(state), by_agent(ENV.legal(plain)))
    assert dones == dict.fromkeys([*MARL.agents, "__all__"], False)
    assert infos["illegal"].tolist() == [False, False, False, True]


def test_the_last_step_deals_by_its_key_and_keeps_the_final_observation(last):
    obs, state, rewards, dones, _ = MARL.step(KEY, last, TAKE_ROW_B)
    ended, finished, *_ = MARL.step_env(KEY, last, TAKE_ROW_B)
    assert all(dones.values())
    assert rewards == by_agent([-6, -1, 0, 0])
    assert (state.turn, finished.turn) == (0, 10)
    assert_same((obs, ended), (MARL.get_obs(state), MARL.get_obs(state.final)))
    assert np.any(MARL.step(jax.random.key(1), last, TAKE_ROW_B)[1].hands != state.hands)


def test_a_reset_state_is_used_only_when_the_game_ends(last):
    obs, start = MARL.reset(KEY)
    found, _, rewards, dones, _ = MARL.step(KEY, last, TAKE_ROW_B, start)
    assert_same(found, obs)
    assert (rewards["player_0"], dones["__all__"]) == (-6, True)
    assert_same(MARL.step(KEY, start, TAKE_ROW_B, last), MARL.step(KEY, start, TAKE_ROW_B))


def test_the_spaces_sample_from_a_key():
    obs, actions = MARL.observation_space("player_0"), MARL.action_space("player_3")
    assert (obs.shape, actions.n) == (ENV.observation_space.shape, 15)
    assert obs.contains(obs.sample(KEY))
    assert actions.contains(actions.sample(KEY))
    assert not actions.contains(15)
    assert JaxMARL(make(players=2, actions="card")).action_space("player_1").n == 109


def test_a_missing_action_is_named(last):
    with pytest.raises(ValueError, match="each of player_0, player_1"):
        MARL.step(KEY, last, {"player_0": 0})
