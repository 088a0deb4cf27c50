"""The envs and the commands, with every core dependency at its lower bound and no extra."""

import json
import re
import subprocess
import sys
import tomllib
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from pettingzoo import test as checkers
from PIL import Image

import nimmt_env
from nimmt_agents import evaluate, load_results
from nimmt_training import Config, read_settings
from support.paths import ROOT, SAMPLES

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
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


@pytest.mark.parametrize("needed", [*map(Requirement, PROJECT["dependencies"])], ids=str)
def test_the_installed_version_is_the_declared_lower_bound(needed):
    (bound,) = needed.specifier
    assert Version(version(needed.name)) == Version(bound.version)


@pytest.mark.parametrize("extra", sorted(PROJECT["optional-dependencies"].keys() - {"dev"}))
def test_an_extra_is_pinned_at_its_lower_bounds(extra):
    files = (ROOT / "integration" / name for name in ("constraints-oldest.txt", "integration.mk"))
    pins = re.findall(r"([\w-]+)==(\d\S*)", "".join(file.read_text() for file in files))
    pinned = {canonicalize_name(name): Version(number) for name, number in pins}
    for needed in map(Requirement, PROJECT["optional-dependencies"][extra]):
        (bound,) = needed.specifier
        assert pinned[canonicalize_name(needed.name)] == Version(bound.version), needed


def test_no_extra_is_installed():
    assert [name for name in ("torch", "ray") if find_spec(name)] == []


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
    assert env.backend == "numba"
    out, rng = env.reset(seed=0), np.random.default_rng(0)
    returns = np.zeros_like(out.reward)
    while not out.done.all():
        out = env.step(env.random_actions(rng))
        returns += out.reward
    assert returns.any()
    if env.rules.variant != "buffalo":
        np.testing.assert_equal(returns, -out.final_scores)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs an installed command in a scratch folder, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, typed="", status=0):
        name, *words = line.split()
        command = Path(sys.executable).with_name(name), *words
        done = subprocess.run(command, input=typed, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.mark.parametrize(
    "command", ["", "arena", "compare", "ladder", "benchmark", "play", "replay"]
)
def test_help(run, command):
    assert f"Usage: nimmt {command}" in run(f"nimmt {command} --help")


def test_bad_commands_are_explained(run):
    assert "No such option" in run("nimmt arena greedy --deal 5", status=2)
    assert "Missing argument" in run("nimmt replay", status=2)
    assert "not in the range" in run("nimmt play --pace -1", status=2)
    assert "Did you mean 'greedy'" in run("nimmt arena gredy", status=1)
    assert "`train` extra" in run("nimmt-train", status=1)


@pytest.mark.parametrize(
    "line",
    [
        "arena champion --against search --deals 4",
        "arena greedy random --deals 20 --no-rotate --isolate",
        "compare greedy heuristic vs lowest random --deals 20",
        "ladder greedy heuristic lowest random --games 100",
        "benchmark lowest --quick",
    ],
)
def test_a_measurement_in_workers_is_saved_plotted_and_printed(run, line):
    Path("saved.json").write_text(run(f"nimmt {line} --json --workers 2 --out out --plot plot.png"))
    assert load_results("saved.json").to_dict() == json.loads(Path("saved.json").read_text())
    assert np.array(Image.open("plot.png").convert("L")).std() > 10
    assert line.split()[1] in run(f"nimmt {line} --out out")


def test_a_live_bot_gives_the_stored_result_in_workers():
    stored = load_results(SAMPLES / "result-v1.json")
    opponents = ["random", lambda seat: min(seat.hand)]
    result = evaluate("greedy", opponents, 20, 3, players=3, target=30, workers=2)
    assert (result.margin, result.margin_ci) == (stored.margin, stored.margin_ci)


def test_a_game_is_played_recorded_and_drawn(run):
    shown = run("nimmt play --hand-size 1 --rounds 1 --row-choice cheapest --record r", "?\n\n")
    assert "Added the game" in shown
    run("nimmt arena greedy --deals 2 --record more")
    assert "Checked 2 games" in run("nimmt replay more")
    run("nimmt replay r --gif r.gif")
    with Image.open("r.gif") as gif:
        assert gif.n_frames == 7  # the table, the reveal, four cards and the end


def test_hidden_cards_are_dealt_by_their_weights():
    view = nimmt_env.Tables.deal(1, 0, players=2).view(0)[[0] * 2000]
    weights, likely = np.full((2000, 1, 105), 9.2 / 89), view.unseen[0].argmax()
    weights[..., likely] = 0.8
    hands = view.sample(np.random.default_rng(0), weights).hands[:, 1]
    assert (hands == likely).any(axis=1).mean() == pytest.approx(0.8, abs=0.03)


def test_pictures_have_cyrillic():
    tables = nimmt_env.Tables.deal(1, 0, players=2)
    one, other = (tables.draw(0, 0, [name, "Bo"]).picture() for name in ("Жук", "Щит"))
    assert one.tobytes() != other.tobytes()


def test_training_settings_are_checked():
    assert Config(**read_settings("league")).policy == "entity"
    with pytest.raises(ValueError, match="width must be from 2 to 4096"):
        Config(width=1)
    with pytest.raises(TypeError, match="epochs must be"):
        Config(epochs="two")


def test_the_free_memory_is_known():
    assert psutil.virtual_memory().available > 0
    with pytest.raises(ValueError, match="GB is free"):
        nimmt_env.BatchEnv(10**7, players=10, observation="planes")
