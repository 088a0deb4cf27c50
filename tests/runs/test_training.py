import csv
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from typer.testing import CliRunner

from nimmt_agents import evaluate
from nimmt_env import Lineup, Rules
from nimmt_training import Config, cli, export, train
from nimmt_training.league.members import League
from nimmt_training.runs import checkpoint
from nimmt_training.runs.config import read_settings
from nimmt_training.runs.learner import Learner
from support.paths import SAMPLES
from support.reference import VARIANTS

COMMAND = Path(sys.executable).with_name("nimmt-train")
TINY = Config(tables=32, batch_size=160, width=8, steps=600, evaluate_deals=10)
LEAGUE = replace(
    TINY,
    policy="shared",
    league={"self": 1, "snapshots": 1, "exploiters": 1, "styles": 2, "greedy": 1},
    table_sizes=(2, 5),
    steps=1500,
    snapshot_every=300,
    exploiter_every=700,
    exploiter_steps=1,
)


def logged(run):
    with (run / "progress.csv").open() as file:
        return [int(row["steps"]) for row in csv.DictReader(file)]


def test_stock_maskable_ppo_learns_on_the_default_env(tmp_path):
    model = MaskablePPO("MlpPolicy", gymnasium.make("nimmt_env:Nimmt-v0"), seed=0)
    export(model.learn(40_000), tmp_path / "stock.npz")
    assert evaluate(tmp_path / "stock.npz", deals=2000).bullheads < 12.9  # random takes 18


@pytest.mark.parametrize(
    ("config", "bullheads"),
    [
        (Config(steps=500_000), 11.5),
        (
            Config(policy="shared", width=32, tables=256, batch_size=256, epochs=1, steps=100_000),
            11,
        ),
    ],
)
def test_nimmt_train_learns(tmp_path, config, bullheads):
    agent = train(tmp_path, replace(config, evaluate_deals=50))
    assert evaluate(agent, deals=1000).bullheads < bullheads
    assert evaluate(tmp_path / "model.zip", deals=1000).bullheads < bullheads
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert any((tmp_path / "tensorboard").iterdir())


@pytest.mark.parametrize("variant", list(VARIANTS)[1:])
def test_every_variant_trains(variant):
    learner = Learner(replace(TINY, rules=Rules(variant=variant), actions="card"))
    learner.update(1)
    assert evaluate(learner.agent(), deals=2, variant=variant).bullheads > 0


@pytest.mark.parametrize("config", [TINY, LEAGUE])
def test_a_resume_keeps_everything_and_deals_anew(tmp_path, config):
    train(tmp_path, config)
    run, arrays = checkpoint.load(tmp_path)
    learner = Learner(run.config, run.steps)
    learner.restore(arrays)
    np.testing.assert_equal(learner.state(), arrays)
    assert {"policy", "adam", *(["snapshots", "exploiters"] if config is LEAGUE else [])} == {
        name.split("/")[0] for name in arrays
    }
    fresh = Learner(run.config)
    assert not np.array_equal(learner.model.env.reset(), fresh.model.env.reset())

    before = logged(tmp_path)
    with pytest.raises(ValueError, match="already in use"):
        train(tmp_path, config)
    with pytest.raises(ValueError, match="cannot change"):
        train(tmp_path, replace(config, gamma=0.5), resume=True)
    train(tmp_path, replace(config, steps=run.steps + 1), resume=True)
    assert logged(tmp_path)[:-1] == before
    assert run.steps < logged(tmp_path)[-1] < 2 * run.steps


def test_a_seed_fixes_a_run():
    states = []
    for seed in (1, 1, 2):
        learner = Learner(replace(LEAGUE, seed=seed))
        learner.update(1)
        states.append(learner.agent().weights["card.weight"])
    assert np.array_equal(states[0], states[1])
    assert not np.array_equal(states[0], states[2])


def test_league_returns_add_up_to_each_seats_bullheads():
    config = replace(LEAGUE, league={"self": 1}, gae_lambda=1.0, reward_scale=1.0, tables=4000)
    first_choices = Learner(config).model._play(4)[0]
    assert len(first_choices["returns"]) == 8000  # every seat of 2000 tables
    np.testing.assert_allclose(
        first_choices["returns"], first_choices["returns"].round(), atol=1e-3
    )
    assert first_choices["returns"].mean() == pytest.approx(-13.3, abs=0.5)  # random rows cost more


def test_league_tables():
    league = League({"self": 1, "random": 3}, 0.0, Rules(), Lineup())
    learning = league.seat(4000, 5, np.random.default_rng(0))[1].T < 0
    assert learning[0].all()
    assert set(learning.sum(axis=0)) == {1, 5}
    assert learning[1].mean() == pytest.approx(0.25, abs=0.03)
    league = League({"self": 1, "random": 1}, 1.0, Rules(), Lineup())
    mixed = league.seat(400, 5, np.random.default_rng(0))[1].T < 0
    assert set(mixed.sum(axis=0)) == {1, 2, 3, 4, 5}
    with pytest.raises(ValueError, match="held out"):
        League({"zigzag": 1}, 0.0, Rules(), Lineup())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_resumes(tmp_path, stop):
    run = tmp_path / "run"
    small = ["tables=32", "evaluate_deals=10", "evaluate_every=2000", "checkpoint_every=1000"]
    command = [COMMAND, "--run", run, "--minutes", "5", *(f"--set={each}" for each in small)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        while not (run / "agent.npz").exists() and process.poll() is None:
            time.sleep(0.1)
        with pytest.raises(ValueError, match="Another process"):
            train(run, resume=True)
        process.send_signal(stop)
        printed = process.communicate(timeout=60)[0].decode()
    assert "Traceback" not in printed
    assert ("--resume" in printed) == (stop == signal.SIGINT)
    stopped = checkpoint.load(run)[0]
    assert stopped.steps >= 1000
    train(run, replace(stopped.config, steps=stopped.steps + 1, minutes=None), resume=True)
    assert logged(run)[-1] == stopped.steps + 320
    assert logged(run) == sorted(set(logged(run)))


def test_the_advice_after_ctrl_c_can_be_pasted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = Path("my run")
    assert "--resume" not in cli._stopped(run, None)
    run.mkdir()
    (run / checkpoint.CHECKPOINT).touch()
    assert cli._stopped(run, "echo").endswith("nimmt-train --run 'my run' --resume --exploit echo")


def test_resuming_a_finished_run_says_how_to_go_on(tmp_path):
    train(tmp_path, TINY)
    command = ["--run", str(tmp_path), "--resume"]
    assert "give a larger total" in CliRunner().invoke(cli.app, command).output
    longer = CliRunner().invoke(cli.app, [*command, "--steps=700"])
    assert longer.exit_code == 0
    assert "give a larger total" not in longer.output


def test_a_missing_config_file_is_not_taken_for_a_preset(tmp_path):
    with pytest.raises(ValueError, match="no config file"):
        read_settings(str(tmp_path / "my.toml"))


def test_exploit_reports_a_margin(tmp_path):
    small = ["--set=tables=64", "--set=evaluate_deals=20", "--steps=1"]
    done = subprocess.run(
        [COMMAND, "--exploit", "lowest", *small], cwd=tmp_path, capture_output=True
    )
    assert b"The best response gains +" in done.stdout
    assert checkpoint.load(tmp_path / "runs" / "1")[0].config.start == "champion"


def test_a_version_1_run_resumes(tmp_path):
    shutil.copy(SAMPLES / "run-v1.npz", tmp_path / "checkpoint.npz")
    run, arrays = checkpoint.load(tmp_path)
    assert (run.steps, run.config.width, run.config.table_sizes) == (1760, 8, (2, 5))
    train(tmp_path, replace(run.config, steps=run.steps + 1), resume=True)
    assert logged(tmp_path)[-2] == run.steps
    name = "exploiters/0/card.weight"
    np.testing.assert_array_equal(checkpoint.load(tmp_path)[1][name], arrays[name])


@pytest.mark.parametrize("preset", ["quickstart", "champion", "selfplay", "exploit"])
def test_presets_build(preset):
    assert Learner(Config().updated(read_settings(preset))).agent().header["kind"] == "shared"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_file(tmp_path, encoding):
    text = 'opponents = "random"\r\nplayers = 3\r\n[rules]\r\ntarget = 66\r\n'
    (tmp_path / "c.toml").write_bytes(text.encode(encoding))
    config = Config().updated(read_settings(str(tmp_path / "c.toml")))
    assert (config.opponents, config.rules) == (("random",), Rules(players=3, target=66))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rte": 0.1}, "Did you mean 'learning_rate'"),
        ({"steps": "many"}, "whole number"),
        ({"gamma": 2}, "from 0 to 1"),
        ({"gamma": float("nan")}, "from 0 to 1"),
        ({"gamma": "1"}, "gamma must be a valid number"),
        ({"epochs": True}, "epochs must be a whole number"),
        ({"width": 1}, "from 2 to 4096"),
        ({"steps": 0}, "steps must be greater than or equal to 1"),
        ({"policy": "shared", "league": {"self": 0}}, "league.self must be"),
        ({"policy": "shared", "table_sizes": 4}, "table_sizes must be a list"),
        ({"rules": 4}, "rules must be a table"),
        ({"opponents": ["gredy"]}, "Did you mean 'greedy'"),
        ({"league": {"self": 1}}, "only to policy='shared'"),
        ({"policy": "shared", "league": {"stiles": 1}}, "Did you mean 'styles'"),
        ({"policy": "shared", "variant": "flip"}, "only the classic game"),
        ({"policy": "shared", "start": "greedy"}, "shared network"),
    ],
)
def test_a_bad_config_leaves_nothing_behind(tmp_path, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train(tmp_path / "run", Config().updated(settings))
    assert not (tmp_path / "run").exists()


def test_a_length_given_alone_lifts_the_other():
    both = Config(steps=100, minutes=1)
    assert checkpoint.Run(both, steps=10, seconds=30).progress == 0.5
    assert checkpoint.Run(both.updated({"steps": 50}), steps=10, seconds=900).progress == 0.2
    assert checkpoint.Run(both.updated({"minutes": 2}), steps=900, seconds=30).progress == 0.25
    assert checkpoint.Run(Config(), steps=10**9, seconds=105).progress == 1


@pytest.mark.parametrize(("text", "message"), [("", "no settings"), ("steps = 1,000", "line 1")])
def test_a_bad_config_file(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_settings(str(tmp_path / "c.toml"))
