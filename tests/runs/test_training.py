import json
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from typer.testing import CliRunner

from nimmt_agents import evaluate
from nimmt_env import Rules
from nimmt_training import Config, cli, export, read_settings, train
from nimmt_training.league_training import LeagueTraining
from nimmt_training.runs import checkpoint
from support.paths import SAMPLES
from support.reference import VARIANTS
from support.runs import ENTITY, LEAGUE, TINY, logged, updated


@pytest.mark.slow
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
        (
            Config(policy="entity", width=32, tables=256, batch_size=256, epochs=1, steps=100_000),
            11,
        ),
    ],
)
@pytest.mark.slow
def test_nimmt_train_learns(tmp_path, config, bullheads):
    agent = train(tmp_path, replace(config, evaluate_deals=50))
    assert evaluate(agent, deals=1000).bullheads < bullheads
    assert evaluate(tmp_path / "model.zip", deals=1000).bullheads < bullheads
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert any((tmp_path / "tensorboard").iterdir())


@pytest.mark.parametrize("variant", list(VARIANTS)[1:])
def test_every_variant_trains(variant):
    learner = updated(replace(TINY, rules=Rules(variant=variant), actions="card"))
    assert evaluate(learner.agent(), deals=2, variant=variant).bullheads > 0


@pytest.mark.parametrize("config", [TINY, LEAGUE, ENTITY])
@pytest.mark.slow
def test_a_resume_keeps_everything_and_deals_anew(tmp_path, config):
    train(tmp_path, config)
    run, arrays = checkpoint.load(tmp_path)
    learner = LeagueTraining(run.config, run.steps)
    learner.restore(arrays)
    np.testing.assert_equal(learner.state(), arrays)
    groups = {"policy", "adam", *(["snapshots", "exploiters"] if config.league else [])}
    assert groups <= {name.split("/")[0] for name in arrays}
    assert MaskablePPO.load(tmp_path / "model.zip").num_timesteps == run.steps
    (again := LeagueTraining(run.config, 0)).restore(arrays)
    assert learner.learner.update(run.config, 0) != again.learner.update(run.config, 0)

    before = logged(tmp_path)
    with pytest.raises(ValueError, match="already in use"):
        train(tmp_path, config)
    with pytest.raises(ValueError, match="cannot change"):
        train(tmp_path, replace(config, gamma=0.5), resume=True)
    train(tmp_path, replace(config, steps=run.steps + 1), resume=True)
    assert logged(tmp_path)[:-1] == before
    assert run.steps < logged(tmp_path)[-1] < 2 * run.steps


def test_resuming_a_finished_run_says_how_to_go_on(tmp_path):
    train(tmp_path, TINY)
    command = ["--run", str(tmp_path), "--resume"]
    assert "give a larger total" in CliRunner().invoke(cli.app, command).output
    longer = CliRunner().invoke(cli.app, [*command, "--steps=900"])
    assert longer.exit_code == 0
    assert "give a larger total" not in longer.output


def test_a_missing_config_file_is_not_taken_for_a_preset(tmp_path):
    with pytest.raises(ValueError, match="no config file"):
        read_settings(str(tmp_path / "my.toml"))


def test_a_version_1_run_resumes(tmp_path):
    shutil.copy(SAMPLES / "run-v1.npz", tmp_path / "checkpoint.npz")
    run, arrays = checkpoint.load(tmp_path)
    assert (run.steps, run.config.width, run.config.table_sizes) == (1760, 8, (2, 5))
    train(tmp_path, replace(run.config, steps=run.steps + 1), resume=True)
    assert logged(tmp_path)[-2] == run.steps
    name = "exploiters/0/card.weight"
    np.testing.assert_array_equal(checkpoint.load(tmp_path)[1][name], arrays[name])


def test_a_version_2_run_resumes(tmp_path):
    shutil.copy(SAMPLES / "run-v2.npz", tmp_path / "checkpoint.npz")
    run, arrays = checkpoint.load(tmp_path)
    assert (run.config.policy, run.config.rules.variant) == ("entity", "flip")
    train(tmp_path, replace(run.config, steps=run.steps + 1), resume=True)
    assert logged(tmp_path)[-2] == run.steps
    name = "snapshots/0/card"
    np.testing.assert_array_equal(checkpoint.load(tmp_path)[1][name], arrays[name])


def test_a_held_out_style_may_evaluate_a_league_and_a_stored_run_against_one_resumes(tmp_path):
    config = replace(ENTITY, opponents="zigzag", steps=1)
    train(tmp_path, config)
    run, arrays = checkpoint.load(tmp_path)
    run.config = replace(run.config, league={}, steps=run.steps + 1)
    checkpoint.save(tmp_path / "checkpoint.npz", run, arrays)
    train(tmp_path, resume=True)
    assert logged(tmp_path)[-1] > run.steps


@pytest.mark.parametrize(
    ("presets", "kind"),
    [
        (["quickstart", "league"], "entity"),
        (["champion", "selfplay", "exploit"], "shared"),
        (["master", "exploit-master"], "master"),
    ],
)
def test_presets_build(presets, kind):
    for preset in presets:
        assert (
            LeagueTraining(Config().updated(read_settings(preset))).agent().header["kind"] == kind
        )


@pytest.mark.parametrize(
    "stages",
    [("master", "master-finish"), [f"master-{n}" for n in (*range(3, 9), "classic", "variant")]],
)
def test_each_of_the_masters_stages_starts_from_the_one_before(stages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights = []
    for seed, stage in enumerate(stages):
        (folder := tmp_path / "runs" / stage).mkdir(parents=True)
        settings = read_settings(stage) | {"seed": seed}
        for member in (Path(name) for name in settings["league"] if name.startswith("runs/")):
            member.parent.mkdir(exist_ok=True)
            variant = member.parent.name.partition("sparring-")[2] or "classic"
            config = Config().updated(read_settings("league") | {"variant": variant})
            LeagueTraining(config).agent().save(member)
        agent = LeagueTraining(Config().updated(settings)).agent()
        agent.save(folder / "agent.npz")
        weights.append(agent.weights["card"])
    assert (weights[0] == weights).all()


def test_whole_numbers_may_be_written_as_powers_of_ten(tmp_path, monkeypatch):
    (tmp_path / "c.toml").write_text("steps = 1e6\ntables = 3.2e1\nevaluate_deals = 4")
    assert repr(Config().updated(read_settings(str(tmp_path / "c.toml"))).steps) == "1000000"
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "x").mkdir()
    (tmp_path / "x" / ".DS_Store").touch()
    (tmp_path / "x" / "Thumbs.db").touch()
    assert CliRunner().invoke(cli.app, ["~/c.toml", "--run=~/x", "--steps=3e2"]).exit_code == 0
    assert len(logged(tmp_path / "x")) == 1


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
        ({"policy": "shared", "league": {"self": -1}}, "league.self must be"),
        ({"policy": "shared", "league": {"self": 0}}, "a weight above 0"),
        ({"opponents": ["greedy", "echo", "random"]}, "echo is held out"),
        ({"policy": "entity", "opponents": "zigzag"}, "held out"),
        ({"policy": "entity", "league": {"nimmt_agents.held_out:Runs": 1}}, "held out"),
        ({"policy": "shared", "opponents": "nimmt_agents.bots.held_out:Median"}, "held out"),
        ({"policy": "master", "teacher": "zigzag"}, "held out"),
        ({"policy": "shared", "table_sizes": 4}, "table_sizes must be a list"),
        ({"rules": 4}, "rules must be a table"),
        ({"opponents": ["gredy"]}, "Did you mean 'greedy'"),
        ({"start": "champion"}, "only to policy='shared'"),
        ({"policy": "entity", "policy_kwargs": {"a": 1}}, "only to a module of your own"),
        ({"policy": "entitty"}, "Did you mean 'entity'"),
        ({"schedule": "cosine"}, "Choose from: linear"),
        ({"policy": "entity", "trainer": "jax", "device": "auto"}, "only to trainer='torch'"),
        ({"policy": "shared", "league": {"stiles": 1}}, "Did you mean 'styles'"),
        ({"policy": "shared", "variant": "flip"}, "only the classic game"),
        ({"policy": "shared", "start": "greedy"}, "network for policy='shared'"),
        ({"policy": "entity", "start": "champion"}, "set policy='shared'"),
        ({"policy": "shared", "start": "champion", "width": 64}, "has width 96"),
        ({"steps": 1.5}, "whole number"),
    ],
)
def test_a_bad_config_leaves_nothing_behind(tmp_path, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train(tmp_path / "run", Config().updated(settings))
    assert not (tmp_path / "run").exists()


def test_a_config_shows_the_values_that_it_trains_with(tmp_path):
    config, rates = replace(ENTITY, steps=1), []
    assert config.learning_rate is None and config != replace(config, learning_rate=0.002)
    train(
        tmp_path,
        config,
        callback=lambda update: rates.append(update.metrics["train/learning_rate"]),
    )
    shown = json.loads((tmp_path / "config.json").read_text())
    assert [shown["learning_rate"]] == rates == [0.004] and Config(**shown) == config.resolved()
    assert Config(policy="shared", start="champion").resolved().width == 96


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
