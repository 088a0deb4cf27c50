"""Training under a house rule."""

import json
import subprocess
from contextlib import chdir

import pytest

import nimmt_agents
from nimmt_env import Rules, load_agent
from nimmt_training import Config, train
from support.commands import NIMMT
from support.house import forget, has_run, house

SMALL = {"tables": 8, "batch_size": 64, "evaluate_deals": 2, "opponents": "random", "steps": 100}
SPEC = "house.py:Reach"


def begun(tmp_path, **settings):
    house(tmp_path)
    with chdir(tmp_path):
        config = Config(rules=Rules(variant=SPEC), **SMALL | settings)
        train("run", config)
    forget(SPEC)
    return tmp_path / "run"


def longer(run):
    stored = json.loads((run / "config.json").read_text())
    return Config.from_dict(stored).updated({"steps": 300})


@pytest.mark.parametrize("settings", [{}, pytest.param({"threads": 2}, marks=pytest.mark.slow)])
def test_a_run_goes_on_from_any_folder_and_its_agent_opens_without_the_rule(tmp_path, settings):
    run = begun(tmp_path, **settings)
    config, before = longer(run), load_agent(run / "agent.npz").training
    assert before.rules.variant == SPEC
    assert not has_run()
    agent = train(run, config, resume=True)
    assert load_agent(agent).training.steps > before.steps
    with chdir(tmp_path):
        assert nimmt_agents.evaluate(agent, "random", 2, variant=SPEC).deals == 2


def test_a_run_refuses_an_edited_rule(tmp_path):
    run = begun(tmp_path, policy="entity")
    house(tmp_path, reach=25)
    with pytest.raises(ValueError, match="The house rule has changed since the run"):
        train(run, longer(run), resume=True)


@pytest.mark.slow
def test_the_command_trains_and_resumes_with_a_rule_and_card_values(tmp_path):
    def command(*words, cwd):
        words = [NIMMT.with_name("nimmt-train"), "--run", tmp_path / "run", *words]
        done = subprocess.run(words, capture_output=True, text=True, cwd=cwd)
        assert done.returncode == 0, done.stderr
        return done.stdout

    house(tmp_path)
    values = "bullheads=" + ",".join("2" * 104)
    settings = [f"--set={key}={value}" for key, value in SMALL.items()]
    command("--variant", SPEC, "--set", values, "--seeds=2", *settings, cwd=tmp_path)
    said = command("--resume", "--steps=200", "--seeds=3", cwd=tmp_path / "run")
    assert f"--variant={SPEC} --{values}" in said
    assert load_agent(tmp_path / "run/seed-2/agent.npz").training.rules.bullheads == (2,) * 104
