"""The ParallelEnv and its AEC form."""

from functools import partial

import numpy as np
import pettingzoo
import pytest
from gymnasium.spaces import Box
from pettingzoo import test as checkers
from pettingzoo.utils import OrderEnforcingWrapper

import nimmt_env
from support.forms import TOO_LOW, WAIT, Parallel, any_legal, every_variant, same, unmasked

AGENTS = [f"player_{seat}" for seat in range(4)]


def at_a_row_choice(**options):
    env = nimmt_env.parallel_env(illegal="raise", **options)
    env.reset(options=TOO_LOW)
    return env, env.step(dict.fromkeys(AGENTS, 0))


def allowed(observation):
    return np.flatnonzero(observation["action_mask"]).tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")  # they dislike Dict spaces, and ignore masks
@every_variant
def test_pettingzoos_checkers(variant):
    aec = partial(nimmt_env.env, variant=variant, players=2)
    parallel = partial(nimmt_env.parallel_env, variant=variant, players=2)
    checkers.api_test(aec())
    checkers.parallel_api_test(parallel())
    checkers.seed_test(aec)
    checkers.parallel_seed_test(parallel)
    checkers.state_test(aec(), parallel())
    checkers.render_test(aec)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "options", [{}, {"mask_in": "info", "actions": "card", "observation": "planes", "target": 20}]
)
def test_the_checkers_with_other_options(options):
    checkers.api_test(nimmt_env.env(**options))
    checkers.parallel_api_test(nimmt_env.parallel_env(**options))


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="no registry before 1.27")
@pytest.mark.parametrize(
    ("kind", "base"), [("parallel", pettingzoo.ParallelEnv), ("aec", pettingzoo.AECEnv)]
)
def test_the_registry(kind, base):
    env = pettingzoo.make(kind, "Nimmt-v0", players=3)
    assert isinstance(env, base)
    assert env.possible_agents == AGENTS[:3]


def test_a_row_choice_is_an_extra_step_with_everyone_present():
    env, out = at_a_row_choice()
    assert env.agents == AGENTS
    assert all(list(by_agent) == AGENTS for by_agent in out)
    assert [allowed(out[0][a]) for a in AGENTS] == [[WAIT], [10, 11, 12, 13], [WAIT], [WAIT]]
    assert not any(out[1].values())
    assert not any(out[2].values())  # although the last cards have been played


@pytest.mark.parametrize("sent", [{}, {"player_0": 3}, {"player_0": 999, "player_2": None}])
def test_a_waiter_is_not_heard_but_can_be_penalised(sent):
    env, _ = at_a_row_choice()
    observations, rewards, ended, cut_short, infos = env.step({"player_1": 11} | sent)
    assert list(rewards.values()) == [-6, -1, 0, 0]
    assert all(ended.values()) and not any(cut_short.values()) and env.agents == []
    assert all(allowed(seen) == [WAIT] for seen in observations.values())
    assert not any(info["illegal"] for info in infos.values())


def test_waits_are_three_in_ten_agent_steps():
    game = Parallel()
    game.reset(seed=0)
    steps = [out[0] for out in game.run(2000) if len(out) == 2 or not out[2]["player_0"]]
    waits = [allowed(seen) == [WAIT] for step in steps for seen in step.values()]
    assert 0.2 < np.mean(waits) < 0.35


@every_variant
@pytest.mark.parametrize(
    ("actions", "observation", "mask_in"),
    [("slot", "features", "observation"), ("card", "planes", "info")],
)
def test_what_every_step_returns(variant, actions, observation, mask_in):
    options = {"actions": actions, "observation": observation, "mask_in": mask_in}
    env = nimmt_env.parallel_env(variant=variant, reward="penalty", illegal="raise", **options)
    observations, infos = env.reset(seed=0)
    rng, totals = np.random.default_rng(0), dict.fromkeys(AGENTS, 0)
    assert isinstance(env.observation_space("player_0"), Box) == (mask_in == "info")
    keys = {"illegal", "score"} | ({"action_mask"} if mask_in == "info" else set())
    while True:
        masks = {
            a: (infos if mask_in == "info" else observations)[a]["action_mask"] for a in AGENTS
        }
        for agent in AGENTS:
            assert observations[agent] in env.observation_space(agent)
            assert masks[agent].dtype == np.int8 and masks[agent].any()
            assert infos[agent].keys() == keys
            assert infos[agent]["illegal"] is False
            assert same(infos[agent]["score"], int(-totals[agent]))
        if not env.agents:
            break
        step = env.step({agent: any_legal(masks[agent], rng) for agent in AGENTS})
        observations, rewards, _, _, infos = step
        for agent, reward in rewards.items():
            assert type(reward) is float and type(step[2][agent]) is bool
            totals[agent] += reward


def test_the_state_is_every_observation():
    env, (observations, *_) = at_a_row_choice()
    assert env.state() in env.state_space
    assert same(env.state(), np.concatenate([observations[a]["observation"] for a in AGENTS]))


@unmasked
def test_only_the_sender_of_an_illegal_action_is_flagged():
    env = nimmt_env.parallel_env(row_choice="cheapest")
    env.reset(seed=0)
    hands = [env.view(agent).hand[0] for agent in AGENTS]
    infos = env.step({"player_0": 2, "player_1": np.int8(3), "player_2": WAIT, "player_3": 0})[4]
    assert [infos[agent]["illegal"] for agent in AGENTS] == [False, False, True, False]
    played = env.view("player_0").history.played[0, 0]
    assert played[[0, 1, 3]].tolist() == [hands[0][2], hands[1][3], hands[3][0]]
    assert played[2] in hands[2]


def test_each_agent_has_its_own_spaces():
    env = nimmt_env.parallel_env()
    for space in (env.action_space, env.observation_space):
        assert space("player_0") is space("player_0") is not space("player_1")


@every_variant
def test_the_aec_form_plays_the_same_game_and_pays_every_seat(variant):
    parallel, aec = Parallel(variant=variant), nimmt_env.env(variant=variant)
    parallel.reset(seed=2), aec.reset(seed=2)
    rng, rewards = np.random.default_rng(0), dict.fromkeys(AGENTS, 0)
    while aec.agents:
        actions = any_legal(parallel.mask, rng)
        for seat, agent in enumerate(AGENTS):
            observation, reward, ended, _, _ = aec.last()
            assert (aec.agent_selection, reward, ended) == (agent, rewards[agent], parallel.done)
            assert same(observation["action_mask"], parallel.mask[seat])
            aec.step(None if ended else actions[seat])
        if not parallel.done:
            rewards = parallel.send(actions)[1]


def test_in_the_aec_form_a_committed_card_stays_hidden():
    env = nimmt_env.env()
    env.reset(seed=0)
    before = env.observe("player_1")
    env.observe("player_1")["observation"][...] = 1
    env.step(4)
    assert same(env.observe("player_1"), before)
    assert not np.all(before["observation"] == 1)


def test_human_mode_prints_each_step_unasked(capsys):
    at_a_row_choice(render_mode="human")
    assert capsys.readouterr().out.count("turn 10 of 10") == 2


def test_raw_env_is_the_class_under_every_wrapper():
    env = nimmt_env.raw_env(players=3)
    assert type(nimmt_env.env()) is nimmt_env.raw_env
    assert OrderEnforcingWrapper(env).unwrapped is env


def test_a_truncated_agent_leaves_with_none():
    env = nimmt_env.env()
    env.reset(seed=0)
    env.unwrapped.truncations = dict.fromkeys(AGENTS, True)
    for _ in AGENTS:
        env.step(None)
    assert env.agents == []
