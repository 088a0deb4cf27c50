"""Each stock wrapper of Gymnasium over whole episodes, around the Env and the VectorEnv."""

import re
from functools import partial
from operator import attrgetter
from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector

from nimmt_env import Phase
from support.forms import ID, same, unmasked
from support.wrappers import (
    GAME,
    PICTURES,
    SEED,
    Tap,
    close,
    counted,
    each_of,
    fewer_steps,
    lagged,
    needs,
    said_not_to_work,
    through,
    unchanged,
)

EXPORTED = {*wrappers.__all__, *(f"vector.{name}" for name in vector.__all__)} - {"vector"}
BOX = Tap().observation_space


def made(name, *arguments, **keywords):
    needs(name)
    return lambda env: attrgetter(name)(wrappers)(env, *arguments, **keywords)


def sees(change):
    return lambda seen, inside: close(seen.obs, change(np.array(inside.obs)))


def pays(change):
    return lambda seen, inside: close(seen.rewards, change(np.array(inside.rewards)))


def sticky(seen, inside):
    """Its draws from `np_random` change the moves, and not the next deal."""
    (plain := Tap()).reset(seed=SEED)
    return seen.actions != inside.actions and same(seen.env.reset(), plain.reset())


def autoreset(seen, inside):
    obs, reward, ended, _, _ = seen.env.step(0)
    return (
        unchanged(seen, inside)
        and same(obs, seen.env.env.games[1].obs[0])
        and not (reward or ended)
    )


def normalised(seen, inside):
    mean, variance = np.mean(inside.obs, axis=0), np.var(inside.obs, axis=0)
    varied = variance > 0.01
    expected = (inside.obs[-1] - mean)[varied] / np.sqrt(variance[varied])
    return varied.any() and np.allclose(seen.obs[-1][varied], expected, atol=0.01)


def scaled_rewards(seen, inside):
    return same(np.sign(seen.rewards), np.sign(inside.rewards)) and seen.rewards != inside.rewards


def in_unit(obs):
    return (obs - BOX.low) / (BOX.high - BOX.low)


def last_row(actions):
    """In place of the first."""
    return np.where(actions == 10, 13, actions)


# By name: the wrapper's arguments, and what must hold between its outside and its inside.
SINGLE = {
    "Autoreset": ([], autoreset),
    "ClipReward": ([-0.5, 0], pays(lambda rewards: rewards.clip(-0.5))),
    "DelayObservation": ([2], sees(lambda obs: lagged(obs, 2))),
    "DiscretizeObservation": ([2, True], sees(lambda obs: in_unit(obs) >= 0.5)),
    "DtypeObservation": ([np.float64], lambda seen, _: seen.obs[-1].dtype == np.float64),
    "FlattenObservation": ([], unchanged),
    "FrameStackObservation": ([2], sees(lambda obs: np.stack([[obs[0], *obs[:-1]], obs], 1))),
    "MaxAndSkipObservation": ([2], fewer_steps),
    "NormalizeObservation": ([], normalised),
    "NormalizeReward": ([], scaled_rewards),
    "OrderEnforcing": ([], unchanged),
    "PassiveEnvChecker": ([], unchanged),
    "RecordEpisodeStatistics": ([], counted),
    "RepeatAction": ([2], fewer_steps),
    "RescaleObservation": ([-1, 1], sees(lambda obs: in_unit(obs) * 2 - 1)),
    "ReshapeObservation": ([(1, *BOX.shape)], sees(lambda obs: obs[:, None])),
    "StickyAction": ([0.5], sticky),
    "TimeLimit": ([9], lambda seen, _: seen.cut_short and len(seen.rewards) == 9),
    "TransformAction": ([last_row, None], lambda _, inside: 13 in inside.actions),
    "TransformObservation": ([np.negative, Box(-BOX.high, -BOX.low)], sees(np.negative)),
    "TransformReward": ([np.negative], pays(np.negative)),
}
# By name: the wrapper's keywords. It must do what it does around a SyncVectorEnv.
VECTOR = {
    "vector.ClipReward": {"min_reward": -0.5},
    "vector.DictInfoToList": {},
    "vector.DtypeObservation": {"dtype": np.float64},
    "vector.FlattenObservation": {},
    "vector.NormalizeObservation": {},
    "vector.NormalizeReward": {},
    "vector.RescaleObservation": {"min_obs": -1, "max_obs": 1},
    "vector.ReshapeObservation": {"shape": (1, *BOX.shape)},
    "vector.TransformAction": {"func": last_row},
    "vector.TransformObservation": {"func": np.square},
    "vector.TransformReward": {"func": np.negative},
    "vector.VectorizeTransformAction": {
        "wrapper": wrappers.TransformAction,
        "func": last_row,
        "action_space": None,
    },
    "vector.VectorizeTransformObservation": {"wrapper": wrappers.FlattenObservation},
    "vector.VectorizeTransformReward": {"wrapper": wrappers.ClipReward, "min_reward": -0.5},
}
# By name: the arguments, whether the frame is observed alone, and what becomes of it.
ON_PICTURES = {
    "FilterObservation": ([["pixels"]], False, lambda obs, frame: same(obs, {"pixels": frame})),
    "GrayscaleObservation": ([], True, lambda obs, frame: obs.shape == frame.shape[:2]),
    "ResizeObservation": ([(32, 48)], True, lambda obs, _: obs.shape == (32, 48, 3)),
}
SPOILING = {"AddWhiteNoise": [0.1], "ObstructView": [0.1, 8]}
SHOWING, FILMING = ([name, f"vector.{name}"] for name in ("HumanRendering", "RecordVideo"))
CONVERTING = [
    prefix + name
    for prefix in ("", "vector.")
    for name in ("ArrayConversion", "JaxToNumpy", "JaxToTorch", "NumpyToTorch")
]
TRIED_APART = [
    "AddRenderObservation",
    "RenderCollection",
    "TimeAwareObservation",
    "vector.RecordEpisodeStatistics",
]
CANNOT = {
    "AtariPreprocessing": [0, 1],
    "ClipAction": [],
    "DiscretizeAction": [3],
    "RescaleAction": [0, 1],
    "vector.ClipAction": [],
    "vector.FilterObservation": [["observation"]],
    "vector.GrayscaleObservation": [],
    "vector.RescaleAction": [0, 1],
    "vector.ResizeObservation": [(8, 8)],
}


def test_every_wrapper_is_tried_and_the_page_lists_the_exceptions():
    groups = SINGLE, VECTOR, ON_PICTURES, SPOILING, SHOWING, FILMING, CONVERTING, TRIED_APART
    assert not EXPORTED.difference(*groups, CANNOT)
    assert said_not_to_work("Gymnasium") == CANNOT.keys()


@unmasked
@each_of(SINGLE, EXPORTED)
def test_a_wrapper_does_its_job_for_a_whole_episode(name):
    arguments, check = SINGLE[name]
    seen, inside = through(made(name, *arguments))
    assert check(seen, inside)
    assert all(obs in seen.env.observation_space for obs in seen.obs)


@each_of(CANNOT, EXPORTED)
def test_a_wrapper_that_cannot_work_refuses(name):
    env = gymnasium.make_vec(ID, 2, **GAME) if "vector" in name else Tap()
    wrap = made(name, *CANNOT[name])
    with pytest.raises((AssertionError, AttributeError, TypeError, ValueError)) as refusal:
        wrap(env).reset()
    reasons = r"Box|Dict|image|'ale'|get_action_meanings|^$"  # Gymnasium 1.1 has bare asserts
    assert re.search(reasons, str(refusal.value))


def test_time_is_observed_under_a_step_limit():
    seen, inside = through(lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 20)))
    assert sees(lambda obs: np.c_[obs, range(len(obs))])(seen, inside)


@pytest.fixture(scope="module")
def frames():
    seen, inside = through(wrappers.RenderCollection, **PICTURES)
    frames = seen.env.render()
    assert len({frame.tobytes() for frame in frames}) == len(inside.obs)
    return frames


def test_frames_are_observed(frames):
    assert same(through(wrappers.AddRenderObservation, **PICTURES)[0].obs, frames)


@each_of(ON_PICTURES, EXPORTED)
def test_a_wrapper_for_pictures_works_on_observed_frames(name, frames):
    arguments, alone, check = ON_PICTURES[name]
    wrap = made(name, *arguments)
    seen, _ = through(lambda env: wrap(wrappers.AddRenderObservation(env, alone)), **PICTURES)
    assert len(seen.obs) == len(frames) and all(map(check, seen.obs, frames))


@each_of(SPOILING, EXPORTED)
def test_a_tenth_of_a_frame_is_spoilt(name, frames):
    seen, inside = through(made(name, *SPOILING[name]), **PICTURES)
    assert unchanged(seen, inside)
    assert 0.05 < (seen.env.render() != frames[-1]).any(axis=-1).mean() < 0.15


def episodes(envs, steps, send=lambda actions: actions):
    """Finished tables are restarted by hand where they must be."""
    outputs, rows, games = [envs.reset(seed=[SEED, SEED + 1])], 0, 0
    for _ in range(steps):
        actions = np.argmax(envs.unwrapped.call("action_masks"), axis=1)
        outputs.append(out := envs.step(send(actions)))
        ended = np.asarray(out[2])
        if envs.metadata["autoreset_mode"] == AutoresetMode.DISABLED and ended.any():
            outputs.append(envs.reset(options={"reset_mask": ended}))
        rows += sum(view.phase[0] == Phase.ROW for view in envs.unwrapped.call("view"))
        games += ended.sum()
    assert rows and games >= 2
    return outputs


@pytest.mark.parametrize("mode", AutoresetMode)
@each_of(VECTOR, EXPORTED)
def test_a_vector_wrapper_does_what_it_does_around_sync_vector_env(name, mode):
    wrap, native = (
        made(name, **VECTOR[name]),
        gymnasium.make_vec(ID, 2, autoreset_mode=mode, **GAME),
    )
    try:
        sync = wrap(SyncVectorEnv([Tap] * 2, autoreset_mode=mode))
    except (AssertionError, ValueError) as error:
        assert mode != AutoresetMode.NEXT_STEP
        with pytest.raises(type(error)):
            wrap(native)
        return
    assert same(episodes(wrap(native), 16), episodes(sync, 16))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_statistics_are_the_games_own(mode):
    envs = vector.RecordEpisodeStatistics(gymnasium.make_vec(ID, 2, autoreset_mode=mode, **GAME))
    ends = [out[2::2] for out in episodes(envs, 30) if len(out) == 5 and out[2].any()]
    for ended, infos in ends:
        assert (infos["episode"]["r"] == -infos.get("final_info", infos)["score"])[ended].all()


def watched(name, *arguments):
    wrap = made(name, *arguments)
    if "vector" not in name:
        return through(wrap, **PICTURES)[0].env
    episodes(envs := wrap(gymnasium.make_vec(ID, 2, **GAME | PICTURES)), 4)
    return envs


@each_of(FILMING, EXPORTED)
def test_an_episode_is_filmed(name, tmp_path):
    watched(name, str(tmp_path / "videos")).close()
    assert (tmp_path / "videos" / "rl-video-episode-0.mp4").stat().st_size > 1000


@each_of(SHOWING, EXPORTED)
def test_an_episode_is_shown_in_a_window(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy"), monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    monkeypatch.setattr(pygame.time, "Clock", Mock)  # which would wait a second for each frame
    env = watched(name)
    assert pygame.surfarray.array3d(env.window).std() > 10
    env.close()


@each_of(CONVERTING, EXPORTED)
def test_arrays_are_converted_both_ways(name):
    if "Jax" in name and "ArrayConversion" not in EXPORTED:
        pytest.skip("Gymnasium 1.1 converts only the arrays of an env that is written in JAX")
    needs(name)
    target = np if name.endswith("Numpy") else pytest.importorskip("torch")
    wrap = made(name, *[np, target] * name.endswith("Conversion"))
    if "vector" in name:
        native = partial(gymnasium.make_vec, ID, 2, **GAME)
        outputs = episodes(wrap(native()), 16, target.asarray), episodes(native(), 16)
        seen, expected = ([out[0] for out in each] for each in outputs)
    else:
        seen, expected = (each.obs for each in through(wrap, target.asarray))
    assert type(seen[-1]) is type(target.zeros(1))
    assert close([np.from_dlpack(obs) for obs in seen], expected)
