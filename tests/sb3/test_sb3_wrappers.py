"""Each stock wrapper of Stable-Baselines3 over whole episodes, around the Env and both VecEnvs."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib.common import wrappers
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import atari_wrappers, monitor, vec_env

from nimmt_training import make_self_play_vec_env, make_vec_env
from support.forms import same, unmasked
from support.wrappers import (
    GAME,
    PICTURES,
    SEED,
    Tap,
    close,
    counted,
    each_of,
    fewer_steps,
    needs,
    said_not_to_work,
    through,
    unchanged,
)

BASES = gymnasium.Wrapper, vec_env.VecEnvWrapper
EXPORTED = {
    name: each
    for module in (atari_wrappers, monitor, vec_env, wrappers)
    for name, each in vars(module).items()
    if isinstance(each, type) and issubclass(each, BASES) and each not in BASES
}
both_vec_envs = pytest.mark.parametrize("make", [make_vec_env, make_self_play_vec_env])


def timed(seen, inside):
    return close(seen.obs, np.c_[inside.obs, 1 - np.arange(len(inside.obs)) / 20])


def masked(seen, inside):
    return unchanged(seen, inside) and same(
        get_action_masks(seen.env), seen.info["action_mask"] > 0
    )


# By name: the wrapper's arguments, and what must hold between its outside and its inside.
SINGLE = {
    "ActionMasker": ([lambda env: env.unwrapped.action_masks()], masked),
    "ClipRewardEnv": ([], lambda seen, inside: close(seen.rewards, np.sign(inside.rewards))),
    "MaxAndSkipEnv": ([2], fewer_steps),
    "Monitor": ([], counted),
    "TimeFeatureWrapper": ([20], timed),
}
# By name: the arguments, and how to get back the bare env's observations and rewards.
VECTOR = {
    "VecCheckNan": ([], lambda env, obs: obs, lambda env, rewards: rewards),
    "VecFrameStack": ([2], lambda env, obs: np.split(obs, 2, -1)[1], lambda env, rewards: rewards),
    "VecMonitor": ([None, ("is_success",)], lambda env, obs: obs, lambda env, rewards: rewards),
    "VecNormalize": (
        [True, True, True, np.inf, np.inf],
        vec_env.VecNormalize.unnormalize_obs,
        vec_env.VecNormalize.unnormalize_reward,
    ),
}
# By name: the wrapper's arguments, and the words in which it fails.
CANNOT = {
    "AtariWrapper": ([], "get_action_meanings"),
    "EpisodicLifeEnv": ([], "ale"),
    "FireResetEnv": ([], "get_action_meanings"),
    "NoopResetEnv": ([], "get_action_meanings"),
    "StickyActionEnv": ([0.5], "get_action_meanings"),
    "VecExtractDictObs": (["observation"], "Dict"),
    "VecTransposeImage": ([], "image"),
}


def test_every_wrapper_is_tried_and_the_page_lists_the_exceptions():
    assert not EXPORTED.keys() - {*SINGLE, *VECTOR, *CANNOT, "VecVideoRecorder", "WarpFrame"}
    assert said_not_to_work("SB3") == CANNOT.keys()


@unmasked
@each_of(SINGLE, EXPORTED)
def test_a_wrapper_does_its_job_for_a_whole_episode(name):
    arguments, check = SINGLE[name]
    assert check(*through(lambda env: EXPORTED[name](env, *arguments)))


def test_observed_frames_are_warped():
    needs("WarpFrame")
    observed = gymnasium.wrappers.AddRenderObservation
    seen, _ = through(lambda env: atari_wrappers.WarpFrame(observed(env)), **PICTURES)
    assert len(np.unique(seen.obs, axis=0)) == len(seen.obs) and seen.obs[0].shape == (84, 84, 1)


@each_of(CANNOT, EXPORTED)
def test_a_wrapper_that_cannot_work_fails_at_once(name):
    arguments, words = CANNOT[name]
    env = make_vec_env(2, **GAME) if name.startswith("Vec") else Tap()
    with pytest.raises((AssertionError, AttributeError), match=words):
        EXPORTED[name](env, *arguments).reset()


@pytest.mark.filterwarnings("ignore:The environment is already wrapped with a `Monitor`")
@both_vec_envs
@each_of(VECTOR, EXPORTED)
def test_a_vec_env_wrapper_keeps_the_games_and_their_masks(name, make):
    arguments, bare_obs, bare_rewards = VECTOR[name]
    env, bare = EXPORTED[name](make(2, seed=SEED, **GAME), *arguments), make(2, seed=SEED, **GAME)
    assert close(bare_obs(env, env.reset()), bare.reset())
    rows = games = 0
    for _ in range(24):
        actions = get_action_masks(env).argmax(axis=1)
        (obs, rewards, ended, infos), expected = env.step(actions), bare.step(actions)
        assert close(bare_obs(env, obs), expected[0]) and same(ended, expected[2])
        assert close(bare_rewards(env, rewards), expected[1])
        for info, wanted in ((infos[i], expected[3][i]) for i in np.flatnonzero(ended)):
            assert close(
                bare_obs(env, info["terminal_observation"]), wanted["terminal_observation"]
            )
            assert (info["episode"]["r"], info["episode"]["l"]) == (
                -wanted["score"],
                wanted["episode"]["l"],
            )
        rows, games = rows + (actions == 10).sum(), games + ended.sum()
    assert rows and games >= 2


@both_vec_envs
def test_an_episode_is_filmed(make, tmp_path):
    needs("VecVideoRecorder")
    env = make(2, seed=SEED, **GAME | PICTURES)
    env = vec_env.VecVideoRecorder(env, str(tmp_path), lambda step: step == 0, video_length=4)
    env.reset()
    assert any([env.step(get_action_masks(env).argmax(axis=1))[2][0] for _ in range(4)])  # noqa: C419
    env.close()
    assert next(tmp_path.glob("*.mp4")).stat().st_size > 1000


@pytest.mark.parametrize(("limit", "success"), [(99, True), (3, False)])
def test_a_monitor_logs_success_only_for_a_game_that_was_won(limit, success):
    hands = [[50, 51, 52, 53], [1, 2, 3, 4]]
    env = gymnasium.make("nimmt_env:Nimmt-v0", limit, players=2, **GAME)
    env = monitor.Monitor(env, info_keywords=("is_success",))
    _, info = env.reset(options={"rows": [[10], [20], [30], [40]], "hands": hands})
    while "episode" not in info:
        assert not info["is_success"]
        info = env.step(info["action_mask"].argmax())[4]
    assert info["episode"]["is_success"] is success
