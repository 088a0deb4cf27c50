"""The Gymnasium env, and the VectorEnv against Gymnasium's own SyncVectorEnv."""

from importlib.resources import files

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from nimmt_env import Rules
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
    kinds = {key: type(value) for key, value in info.items()}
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
        assert {key: type(value) for key, value in info.items()} == kinds
        assert ended or not info["is_success"]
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
        {"hand_size": 4, "max_episode_steps": 4},  # a row choice makes a game one step too long
        {"hand_size": 4, "max_episode_steps": 5},  # the limit may fall on a resetting step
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
    rng, games, flagged, keys = np.random.default_rng(0), 0, 0, out[1].keys()
    while games < 8:
        actions = any_legal(out[-1]["action_mask"] | (rng.random((4, 1)) < 0.3), rng)
        out = native.step(actions)
        assert same(out, sync.step(actions))
        assert out[4].keys() - {"final_obs", "_final_obs", "final_info", "_final_info"} == keys
        ended, infos = out[2] | out[3], (out[4], out[4].get("final_info", out[4]))
        games, flagged = games + ended.sum(), flagged + any(i["illegal"].any() for i in infos)
        if mode == AutoresetMode.DISABLED and ended.any():
            restart = {"reset_mask": ended}
            out = native.reset(options=restart)
            assert same(out, sync.reset(options=restart))
            out = [{"action_mask": native.action_masks()}]
    assert flagged


@pytest.mark.parametrize("seed", [None, [1, 2, 3, 4], [None, 2, None, 4]])
@pytest.mark.parametrize("position", [{}, TOO_LOW])
@pytest.mark.parametrize("limit", [-1, 6])
def test_a_partial_reset_leaves_the_other_tables_and_their_later_deals(seed, position, limit):
    outputs, game = [], {"row_choice": "cheapest", "max_episode_steps": limit}
    for envs in native_and_sync(AutoresetMode.NEXT_STEP, **game):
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


@pytest.mark.parametrize(("position", "limit"), [(TOO_LOW, None), (None, 1)])
def test_with_autoreset_disabled_a_finished_table_must_be_reset(position, limit):
    envs = gymnasium.make_vec(ID, 2, autoreset_mode="Disabled", max_episode_steps=limit)
    envs.reset(options=position)
    envs.step([0, 0])
    with pytest.raises(RuntimeError, match="reset_mask"):
        envs.step([0, 0])


def test_the_vector_env_renders_each_table():
    envs = gymnasium.make_vec(ID, num_envs=2, render_mode="ansi")
    envs.reset(seed=0)
    first, second = envs.render()
    assert isinstance(first, str) and first != second


@pytest.mark.parametrize(
    ("mode", "frames"), [*((m, "ansi_list") for m in AutoresetMode), ("NextStep", "rgb_array_list")]
)
def test_frames_are_collected_as_in_sync_vector_env(mode, frames):
    collected, game = [], {"players": 2, "hand_size": 2, "row_choice": "cheapest"}
    for envs in native_and_sync(mode, render_mode=frames, **game):
        assert envs.render_mode == frames and frames in envs.metadata["render_modes"]
        envs.reset(seed=[5, 6, 7, 8])
        envs.step([0] * 4)
        envs.reset(options={"reset_mask": np.array([True, False, False, True])})
        envs.step([0] * 4)
        if mode != AutoresetMode.DISABLED:
            envs.step([0] * 4)
        collected.append([envs.render(), envs.render()])
    assert same(*collected)
    assert len(set(map(len, collected[0][0]))) == 2 and not any(collected[0][1])


def test_call_and_get_attr_answer_as_in_sync_vector_env():
    answers = []
    for envs in native_and_sync(AutoresetMode.NEXT_STEP, render_mode="ansi"):
        seen = envs.reset(seed=[5, 6, 7, 8])[0]
        envs.set_attr("note", [1, 2, 3, 4]), envs.set_attr("double", lambda number: 2 * number)
        names = "action_masks render rules opponents render_mode np_random_seed note action_space"
        answers.append([envs.get_attr(name) for name in [*names.split(), "observation_space"]])
        answers[-1] += [envs.call("decode_action", 2), envs.call("decode_observation", seen[0])]
        answers[-1] += [[view.hand for view in envs.call("view")], envs.call("double", number=4)]
        with pytest.raises(AttributeError, match="nothing"):
            envs.call("nothing")
    assert same(*answers)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("opponents", lambda: "highest"),
        ("opponents", lambda: [["lowest", "highest", "greedy"]] * 4),
        ("np_random", lambda: np.random.default_rng(1)),
        ("np_random", lambda: [np.random.default_rng(seed) for seed in range(4)]),
    ],
)
def test_set_attr_holds_from_each_tables_next_game_as_in_sync_vector_env(name, make):
    def played(envs, change):
        envs.reset(seed=[5, 6, 7, 8])
        if change:
            envs.set_attr(name, make())
        return [envs.step(np.argmax(envs.call("action_masks"), axis=1)) for _ in range(12)]

    native, sync = native_and_sync(AutoresetMode.NEXT_STEP, hand_size=4)
    before, after = played(native, False), played(native, True)
    assert same(after, played(sync, True))
    assert same(after[:4], before[:4]) and not same(after, before)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("opponents", ["lowest", "highest"], "tables share their opponents"),
        ("opponents", ["lowest"] * 3, "tables share their opponents"),
        ("opponent", "lowest", "Did you mean 'opponents'"),
        ("note", [1, 2, 3], "one per table"),
        *((name, 3, "fixed when") for name in ("players", "rules", "reward", "max_episode_steps")),
    ],
)
def test_set_attr_refuses_what_would_have_no_effect(name, values, message):
    envs = gymnasium.make_vec(ID, 2)
    with pytest.raises(ValueError, match=message):
        envs.set_attr(name, values)
    assert envs.get_attr("opponents") == ("greedy", "greedy")


def test_get_attr_does_not_call_an_opponent_that_is_a_function():
    assert gymnasium.make_vec(ID, 2, opponents=print).get_attr("opponents") == (print, print)


@pytest.mark.parametrize(("limit", "error"), [(0, ValueError), (2.5, TypeError)])
def test_a_bad_step_limit(limit, error):
    with pytest.raises(error, match="max_episode_steps must be"):
        gymnasium.make_vec(ID, 2, max_episode_steps=limit)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_spec_survives_json(make, tmp_path):
    model = files("nimmt_agents") / "weights" / "selfplay.npz"
    options = {
        "rules": Rules(players=3, rounds=2),
        "row_choice": "cheapest",
        "threads": np.int64(1),
        "opponents": ({model: np.float32(2), "random": 1}, model),
        "record": tmp_path / "games.jsonl",
        "max_episode_steps": 15,
    }
    if make is gymnasium.make_vec:
        options |= {"num_envs": 2, "autoreset_mode": AutoresetMode.SAME_STEP}
    env = make(ID, **options)
    clone = make(EnvSpec.from_json(env.spec.to_json()))
    assert clone.unwrapped.rules == Rules(players=3, rounds=2, row_choice="cheapest")
    assert same(env.reset(seed=0), clone.reset(seed=0))
    action = np.zeros(env.action_space.shape, int)
    for _ in range(15):
        assert same(out := env.step(action), clone.step(action))
    assert np.all(out[3])
