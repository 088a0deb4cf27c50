"""The Gymnasium env, and the VectorEnv against Gymnasium's own SyncVectorEnv."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from support.forms import ID, TOO_LOW, WAIT, any_legal, every_variant, same, unmasked

every_mode = pytest.mark.parametrize("mode", AutoresetMode)


def native_and_sync(mode, **options):
    native = gymnasium.make_vec(ID, num_envs=4, autoreset_mode=mode, **options)
    return native, SyncVectorEnv([lambda: gymnasium.make(ID, **options)] * 4, autoreset_mode=mode)


@unmasked
@every_variant
def test_gymnasiums_checker(variant):
    check_env(gymnasium.make(ID, variant=variant, players=2).unwrapped)


@every_variant
@pytest.mark.parametrize(("actions", "observation"), [("slot", "features"), ("card", "planes")])
def test_what_every_step_returns(variant, actions, observation):
    options = {"actions": actions, "observation": observation, "reward": "penalty"}
    env = gymnasium.make(ID, variant=variant, players=3, illegal="raise", **options)
    seen, info = env.reset(seed=0)
    rng, total, ended = np.random.default_rng(0), 0, False
    while not ended:
        mask = env.get_wrapper_attr("action_masks")()
        assert mask.dtype == bool and same(mask.astype(np.int8), info["action_mask"])
        action = any_legal(mask, rng)
        assert env.unwrapped.decode_action(action).kind != "wait"
        seen, reward, ended, cut_short, info = env.step(action)
        total += reward
        assert seen in env.observation_space
        assert (type(reward), type(ended), cut_short) == (float, bool, False)
        assert info["score"] == -total
    assert env.unwrapped.decode_action(info["action_mask"].argmax()).kind == "wait"
    assert info["is_success"] == (info["win_share"] > 0)


def test_a_penalty_taken_while_waiting_is_carried_over():
    env = gymnasium.make(ID)
    env.reset(options=TOO_LOW)
    _, reward, ended, _, info = env.step(0)
    assert (reward, ended, info["is_success"]) == (-6, True, False)


def test_the_episode_ends_after_the_last_row_choice():
    env = gymnasium.make(ID)
    env.reset(options=TOO_LOW | {"hands": [[3], [61], [62], [63]]})
    _, reward, ended, _, info = env.step(0)
    assert (reward, ended) == (0, False)
    assert np.flatnonzero(info["action_mask"]).tolist() == [10, 11, 12, 13]
    assert env.step(10)[1:3] == (-6, True)


def test_one_opponent_per_seat():
    env = gymnasium.make(ID, opponents=["lowest", "highest", lambda seat: seat.hand[1]])
    hands = [[70, 71, 72], [80, 81, 82], [90, 91, 92], [100, 101, 102]]
    env.reset(options={"rows": [[1], [2], [3], [4]], "hands": hands})
    env.step(0)
    assert env.unwrapped.view().history.played[0, 7].tolist() == [70, 80, 92, 101]


def test_the_buffalo_can_be_played_alone():
    env = gymnasium.make(ID, variant="buffalo", players=1)
    info, ended, total = env.reset(seed=0)[1], False, 0
    while not ended:
        _, reward, ended, _, info = env.step(info["action_mask"].argmax())
        total += reward
    team, buffalo = env.unwrapped.view().scores[0]
    assert total == buffalo - team


def test_make_vec_builds_one_engine_that_resets_on_the_next_step():
    envs = gymnasium.make_vec(ID, num_envs=500)
    assert type(envs).__name__ == "NimmtVectorEnv"
    assert envs.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    assert envs.reset(seed=0)[0] in envs.observation_space
    assert len(np.unique(envs.view().hand, axis=0)) == 500
    assert gymnasium.make_vec(ID, autoreset_mode="SameStep").autoreset_mode.name == "SAME_STEP"


@unmasked
@every_mode
@pytest.mark.parametrize(
    "options",
    [
        {"hand_size": 4},
        {"hand_size": 3, "target": 8, "actions": "card", "reward": "win", "backend": "numpy"},
        {"variant": "even_odd", "players": 2, "observation": "planes", "reward": "relative"},
    ],
)
def test_the_vector_env_behaves_as_sync_vector_env(mode, options):
    native, sync = native_and_sync(mode, **options)
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    out = native.reset(seed=[5, 6, 7, 8])
    assert same(out, sync.reset(seed=5))
    rng, games, flagged = np.random.default_rng(0), 0, 0
    while games < 8:
        actions = any_legal(out[-1]["action_mask"] | (rng.random((4, 1)) < 0.3), rng)
        out = native.step(actions)
        assert same(out, sync.step(actions))
        games, flagged = games + out[2].sum(), flagged + out[4]["illegal"].sum()
        if mode == AutoresetMode.DISABLED and out[2].any():
            restart = {"reset_mask": out[2]}
            out = native.reset(options=restart)
            assert same(out, sync.reset(options=restart))
            out = [{"action_mask": native.action_masks()}]
    assert flagged


@pytest.mark.parametrize("seed", [None, [1, 2, 3, 4], [None, 2, None, 4]])
@pytest.mark.parametrize("position", [{}, TOO_LOW])
def test_a_partial_reset_leaves_the_other_tables_and_their_later_deals(seed, position):
    outputs = []
    for envs in native_and_sync(AutoresetMode.NEXT_STEP, row_choice="cheapest"):
        envs.reset(seed=[5, 6, 7, 8])
        envs.step([0] * 4)
        options = {"reset_mask": np.array([True, False, False, True])} | position
        outputs.append([envs.reset(seed=seed, options=options)])
        outputs[-1] += [envs.step([0] * 4) for _ in range(12)]
    assert same(*outputs)


def test_the_action_of_a_resetting_step_is_ignored():
    envs = gymnasium.make_vec(ID, num_envs=3, illegal="raise", reward=lambda o: 1 + o.bullheads)
    envs.reset(seed=0, options=TOO_LOW)
    assert envs.step([0, 0, 0])[2].all()
    _, rewards, ended, _, infos = envs.step([WAIT, 12, 999])
    assert not (rewards.any() or ended.any() or infos["illegal"].any())
    assert envs.view().hand.all()


def test_with_autoreset_disabled_a_finished_table_must_be_reset():
    envs = gymnasium.make_vec(ID, num_envs=2, autoreset_mode=AutoresetMode.DISABLED)
    envs.reset(options=TOO_LOW)
    envs.step([0, 0])
    with pytest.raises(RuntimeError, match="reset_mask"):
        envs.step([0, 0])


def test_gymnasiums_statistics_wrapper_sees_whole_games():
    envs = RecordEpisodeStatistics(gymnasium.make_vec(ID, num_envs=8))
    infos, games = envs.reset(seed=0)[1], 0
    for _ in range(40):
        *_, ended, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        if ended.any():
            games += ended.sum()
            assert (infos["episode"]["r"] == -infos["score"])[ended].all()
    assert games >= 16


def test_the_vector_env_renders_each_table():
    envs = gymnasium.make_vec(ID, num_envs=2, render_mode="ansi")
    envs.reset(seed=0)
    first, second = envs.render()
    assert isinstance(first, str) and first != second
