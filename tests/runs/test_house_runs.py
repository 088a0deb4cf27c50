"""Training under a house rule."""

import json
from contextlib import chdir

import pytest

import nimmt_agents
from nimmt_env import Rules, load_agent
from nimmt_training import Config, train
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
