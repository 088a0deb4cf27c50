"""Every form of the env on the oldest Gymnasium and PettingZoo, with only the core installed."""

import tomllib
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from packaging.requirements import Requirement
from packaging.version import Version
from pettingzoo import test as checkers

import nimmt_env

ID = "nimmt_env:Nimmt-v0"
GAMES = [{"variant": variant} for variant in nimmt_env.Rules.variants()] + [
    {"target": 66},
    {"actions": "card", "observation": "planes", "players": 2},
]
every_game = pytest.mark.parametrize("game", GAMES, ids=lambda game: str(list(game.values())))
# The checkers play without the mask on purpose.
unmasked = pytest.mark.filterwarnings("ignore::UserWarning")


def pick(mask, rng):
    return rng.choice(np.flatnonzero(mask))


@pytest.mark.parametrize("name", ["gymnasium", "pettingzoo", "numpy"])
def test_the_installed_version_is_the_declared_lower_bound(name):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    (bound,) = next(
        r for r in map(Requirement, project["dependencies"]) if r.name == name
    ).specifier
    assert Version(version(name)) == Version(bound.version)


def test_no_extra_is_installed():
    assert [name for name in ("torch", "numba", "ray") if find_spec(name)] == []


@unmasked
@every_game
@pytest.mark.parametrize("mask_in", ["observation", "info"])
def test_pettingzoo_checkers(game, mask_in):
    def parallel():
        return nimmt_env.parallel_env(mask_in=mask_in, **game)

    def aec():
        return nimmt_env.env(mask_in=mask_in, **game)

    checkers.parallel_api_test(parallel(), num_cycles=100)
    checkers.parallel_seed_test(parallel, num_cycles=30)
    checkers.api_test(aec(), num_cycles=100)
    checkers.seed_test(aec, num_cycles=30)
    checkers.state_test(aec(), parallel(), num_cycles=30)


def test_pettingzoo_render_checker():
    checkers.render_test(nimmt_env.env)


@unmasked
@every_game
def test_gymnasium_checker(game):
    check_env(gymnasium.make(ID, **game).unwrapped)


@every_game
def test_parallel_and_aec_play_the_same_whole_episode(game):
    env, rng = nimmt_env.parallel_env(illegal="raise", **game), np.random.default_rng(0)
    observations, _ = env.reset(seed=1)
    moves, returns = [], dict.fromkeys(env.agents, 0.0)
    while env.agents:
        actions = {agent: pick(observations[agent]["action_mask"], rng) for agent in env.agents}
        moves += actions.values()
        observations, rewards, _, _, infos = env.step(actions)
        for agent, reward in rewards.items():
            assert observations[agent] in env.observation_space(agent)
            returns[agent] += reward
    assert any(returns.values())
    if env.rules.variant != "buffalo":
        assert returns == {agent: -info["score"] for agent, info in infos.items()}

    aec, replay = nimmt_env.env(illegal="raise", **game), iter(moves)
    aec.reset(seed=1)
    aec_returns = dict.fromkeys(aec.agents, 0.0)
    for agent in aec.agent_iter():
        _, reward, terminated, _, _ = aec.last()
        aec_returns[agent] += reward
        aec.step(None if terminated else next(replay))
    assert aec_returns == returns


@every_game
def test_gymnasium_whole_episode(game):
    env, rng = (
        gymnasium.make(ID, illegal="raise", reward="penalty", **game),
        np.random.default_rng(0),
    )
    _, info = env.reset(seed=1)
    total, terminated = 0.0, False
    while not terminated:
        observation, reward, terminated, _, info = env.step(pick(info["action_mask"], rng))
        assert observation in env.observation_space
        total += reward
    assert total == -info["score"] < 0


@pytest.mark.parametrize("mode", AutoresetMode)
def test_vector_env_matches_sync_vector_env(mode):
    seeds, rng = [3, 4, 5], np.random.default_rng(0)
    ours = gymnasium.make_vec(ID, 3, autoreset_mode=mode, illegal="raise")
    theirs = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, illegal="raise")
    np.testing.assert_equal(ours.reset(seed=seeds), theirs.reset(seed=seeds))
    episodes = 0
    for _ in range(40):
        actions = np.array([pick(mask, rng) for mask in ours.action_masks()])
        step = ours.step(actions)
        np.testing.assert_equal(step[:4], theirs.step(actions)[:4])
        terminated = step[2]
        episodes += terminated.sum()
        if mode == AutoresetMode.DISABLED and terminated.any():
            for envs in ours, theirs:
                envs.reset(options={"reset_mask": terminated})
    assert episodes >= 6


def test_vector_env_under_a_gymnasium_wrapper():
    envs = RecordEpisodeStatistics(gymnasium.make_vec(ID, 8, illegal="raise"))
    _, infos = envs.reset(seed=0)
    while "episode" not in infos:
        *_, terminated, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
    np.testing.assert_equal(infos["episode"]["r"][terminated], -infos["score"][terminated])


@every_game
def test_batch_whole_episodes(game):
    env = nimmt_env.BatchEnv(16, autoreset=False, illegal="raise", **game)
    assert env.backend == "numpy"
    out, rng = env.reset(seed=0), np.random.default_rng(0)
    returns = np.zeros_like(out.reward)
    while not out.done.all():
        out = env.step(env.random_actions(rng))
        returns += out.reward
    assert returns.any()
    if env.rules.variant != "buffalo":
        np.testing.assert_equal(returns, -out.final_scores)
