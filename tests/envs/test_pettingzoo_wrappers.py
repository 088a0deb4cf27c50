"""Each stock wrapper of PettingZoo over a whole game, beside the same game unwrapped."""

from types import SimpleNamespace

import numpy as np
import pytest
from pettingzoo import AECEnv
from pettingzoo.utils import conversions, wrappers

import nimmt_env
from nimmt_env import Phase
from support.forms import TOO_LOW, WAIT, same, unmasked
from support.wrappers import (
    GAME,
    PICTURES,
    SEED,
    close,
    each_of,
    lagged,
    needs,
    on_the_page,
    said_not_to_work,
)

EXPORTED = {name for name, each in vars(wrappers).items() if isinstance(each, type)}
AGENTS = [f"player_{seat}" for seat in range(4)]
LAST_ROW = WAIT - 1
SIZE = nimmt_env.parallel_env(mask_in="info", **GAME).observation_space("player_0").shape[0]


def make(name, **options):
    return (nimmt_env.parallel_env if "Parallel" in name else nimmt_env.env)(**GAME | options)


def play(env, send=lambda action: action):
    """Player 0's observations, and everyone's rewards. All take their lowest legal action."""
    game, rows = SimpleNamespace(env=env, obs=[], rewards=[], infos={}), 0

    def choose(agent):
        nonlocal rows
        view = env.unwrapped.view(agent)
        rows += view.phase[0] == Phase.ROW
        return send(view.legal[0].argmax())

    first = env.reset(seed=SEED)
    game.hand = env.unwrapped.view("player_0").hand
    if isinstance(env, AECEnv):
        for agent in env.agent_iter():
            obs, reward, ended, cut_short, game.infos[agent] = env.last()
            game.obs += [obs] * (agent == "player_0")
            game.rewards.append(reward)
            env.step(None if ended or cut_short else choose(agent))
        game.rewards = np.reshape(game.rewards, (-1, env.max_num_agents))[1:]
    else:
        game.obs.append(first[0]["player_0"])
        while env.agents:
            obs, rewards, _, _, game.infos = env.step({a: choose(a) for a in env.agents})
            game.obs.append(obs["player_0"]), game.rewards.append(list(rewards.values()))
        game.rewards = np.array(game.rewards)
    assert rows and all(each in env.observation_space("player_0") for each in game.obs)
    return game


def unchanged(game, bare):
    return same([game.obs, game.rewards, game.infos], [bare.obs, bare.rewards, bare.infos])


def sees(change):
    def check(game, bare):
        return close(game.obs, change(np.array(bare.obs))) and close(game.rewards, bare.rewards)

    return check


def rescaled(game, bare):
    box = bare.env.observation_space("player_0")
    return sees(lambda obs: (obs - box.low) / (box.high - box.low) * 2 - 1)(game, bare)


def delayed(game, bare):
    return same(game.obs[1:], bare.obs[:-1]) and not game.obs[0]["observation"].any()


def flattened(game, bare):
    keys = bare.env.observation_space("player_0").keys()
    return close(game.obs, [np.concatenate([each[key] for key in keys]) for each in bare.obs])


def clipped(game, bare):
    return close(game.rewards, bare.rewards.clip(-1)) and bare.rewards.min() < -1


def other_moves(game, bare):
    """The same deal is played otherwise, and paid in full."""
    paid = game.rewards.sum(axis=0).tolist() == [-game.infos[a]["score"] for a in AGENTS]
    return paid and same(game.hand, bare.hand) and not same(game.obs, bare.obs)


def two_games(game, bare):
    steps = len(bare.rewards)
    return close(game.rewards[:steps], bare.rewards) and game.rewards[steps:].any()


def both(name, *case):
    return {f"{name}V1": case, f"{name}ParallelV1": case}


# By name: the wrapper's arguments, and what must hold of the game beside the bare one.
ANY_MASK = {
    "AssertOutOfBoundsWrapper": ([], unchanged),
    "BaseParallelWrapper": ([], unchanged),
    "BaseWrapper": ([], unchanged),
    "OrderEnforcingWrapper": ([], unchanged),
    "TerminateIllegalWrapper": ([-1], unchanged),
    "MultiEpisodeEnv": ([2], two_games),
    "MultiEpisodeParallelEnv": ([2], two_games),
    **both("ClipReward", [], clipped),
    **both("DelayObservation", [1], delayed),
    **both("FlattenObservation", [], flattened),
    "FrameSkipV1": ([2], other_moves),
    "FrameSkipParallelV1": ([(1, 3)], other_moves),  # a range draws on `np_random`
    **both("PadActionSpace", [], unchanged),
    **both("StickyAction", [0.5], other_moves),
}
MASK_IN_INFO = {
    "BlackDeathParallelV4": ([], unchanged),
    "FrameStackV3": ([2, -1, "zeros"], sees(lambda obs: np.c_[lagged(obs), obs])),
    **both("AgentIndicator", [], sees(lambda obs: np.c_[obs, [[1, 0, 0, 0]] * len(obs)])),
    **both("DtypeObservation", [np.float64], lambda game, _: game.obs[-1].dtype == np.float64),
    **both("MaxObservation", [99], sees(np.maximum.accumulate)),
    **both("PadObservations", [], unchanged),
    **both("RescaleObservation", [-1, 1], rescaled),
    **both("ReshapeObservation", [(1, SIZE)], sees(lambda obs: obs[:, None])),
}
NAN = {**both("NanNoop", WAIT), **both("NanRandom")}
VIDEO = "RecordVideo", "RecordVideoParallel"
# By name: the wrapper's arguments, and the words in which it refuses.
CANNOT = {
    "ClipOutOfBoundsWrapper": ([], "Box spaces"),
    **both("ColorReductionObservation", [], "last dimension of size 3"),
    **both("NanZeros", [], "Box action"),
    **both("ScaleAction", [2], "Box action"),
}


def test_every_wrapper_is_tried_and_the_page_lists_the_exceptions():
    assert not EXPORTED - {*ANY_MASK, *MASK_IN_INFO, *NAN, *VIDEO, *CANNOT, "CaptureStdoutWrapper"}
    parallel = {name for name in CANNOT | MASK_IN_INFO if name.endswith("ParallelV1")}
    assert said_not_to_work("PettingZoo") == CANNOT.keys() - parallel
    assert on_the_page('These need `mask_in="info"`:([^.]*)') == MASK_IN_INFO.keys() - parallel


@unmasked
@each_of(ANY_MASK | MASK_IN_INFO, EXPORTED)
def test_a_wrapper_does_its_job_for_a_whole_game(name):
    wrapper, (arguments, check) = getattr(wrappers, name), (ANY_MASK | MASK_IN_INFO)[name]
    options = {"mask_in": "info"} if name in MASK_IN_INFO else {}
    assert check(play(wrapper(make(name, **options), *arguments)), play(make(name, **options)))
    if options:
        with pytest.raises((AssertionError, TypeError, ValueError), match=r"Box|array"):
            play(wrapper(make(name), *arguments))


@each_of(CANNOT, EXPORTED)
def test_a_wrapper_that_cannot_work_says_so(name):
    arguments, words = CANNOT[name]
    with pytest.raises((AssertionError, TypeError), match=words):
        getattr(wrappers, name)(make(name, mask_in="info"), *arguments)


@unmasked
@pytest.mark.filterwarnings("ignore:Step received a NaN")
@each_of(NAN, EXPORTED)
def test_a_game_of_nans_is_played_to_its_end(name):
    env = make(name, illegal="raise" if "Random" in name else "random")
    assert other_moves(play(getattr(wrappers, name)(env, *NAN[name]), lambda _: np.nan), play(env))


@each_of(VIDEO, EXPORTED)
def test_a_game_is_filmed(name, tmp_path):
    needs(name)
    env = getattr(wrappers, name)(make(name, **PICTURES), str(tmp_path / "videos"))
    play(env), env.close()
    assert (tmp_path / "videos" / "rl-video-episode-0.mp4").stat().st_size > 1000


def test_printed_tables_are_captured():
    env = wrappers.CaptureStdoutWrapper(make("", render_mode="human"))
    assert unchanged(play(env), play(make("")))
    assert env.render().strip() == play(make("", render_mode="ansi")).env.render().strip()


@pytest.mark.parametrize("mask_in", ["observation", "info"])
@pytest.mark.parametrize("culprit", AGENTS)
def test_an_illegal_move_ends_the_game_and_pays_nobody_twice(mask_in, culprit):
    env = wrappers.TerminateIllegalWrapper(make("", mask_in=mask_in), illegal_reward=-100)
    env.reset(options=TOO_LOW | {"hands": [[30, 70], [3, 71], [61, 72], [62, 73]]})
    totals = dict.fromkeys(AGENTS, 0)
    for agent in env.agent_iter():
        _, reward, ended, _, _ = env.last()
        totals[agent] += reward
        view = env.view(agent)
        wrong = agent == culprit and view.turn[0] == 9
        legal = LAST_ROW if view.legal[0, LAST_ROW] else view.legal[0].argmax()
        env.step(None if ended else WAIT if wrong else legal)
    expected = dict(zip(AGENTS, [-6, -1, 0, 0], strict=True))
    assert totals == expected | {culprit: expected[culprit] - 100}
    assert unchanged(play(env), play(make("", mask_in=mask_in)))


def test_the_conversions_play_the_same_game():
    aec, parallel = play(make("")), play(make("Parallel"))
    assert unchanged(play(conversions.parallel_to_aec(make("Parallel"))), aec)
    assert unchanged(play(conversions.aec_to_parallel(make(""))), parallel)
    by_turns = play(conversions.turn_based_aec_to_parallel(make("")))
    assert close(by_turns.rewards[3::4], parallel.rewards)
