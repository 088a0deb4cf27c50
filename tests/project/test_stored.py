"""What releases stored, other than the formats that have tests of their own."""

import pickle
import re
import shutil
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from nimmt_agents import evaluate
from nimmt_agents.networks import Training
from nimmt_env import Driver, Move, Rules, Tables, load_agent
from nimmt_training import Config, EntityPolicy, Reading, SharedPolicy, make_vec_env, train
from nimmt_training.runs import checkpoint
from support.modules import Hand, Recurrent
from support.paths import SAMPLES
from support.runs import logged


@pytest.mark.parametrize(
    ("name", "bullheads"),
    [("mlp", 19.43625), ("shared", 21.78625), ("shared-run", 22.5375), ("entity-run", 25.345)],
)
def test_an_sb3_zip_plays_as_it_did_and_trains_on(name, bullheads):
    path = SAMPLES / f"{name}-model-v1.zip"
    assert evaluate(path, "greedy", 200, 0).bullheads == pytest.approx(bullheads, abs=0.05)
    observation = {"mlp": "features", "entity-run": "entities"}.get(name, Reading())
    env = make_vec_env(2, observation=observation)
    model = MaskablePPO.load(path, env, n_steps=16)
    before = model.num_timesteps
    assert model.learn(32, reset_num_timesteps=False).num_timesteps == before + 32


def test_a_run_whose_opponent_has_a_former_module_name_resumes(tmp_path):
    shutil.copy(SAMPLES / "mlp-run-v1.npz", tmp_path / "checkpoint.npz")
    run, _ = checkpoint.load(tmp_path)
    assert run.config.opponents == ("nimmt_agents.baselines:Lowest",)
    train(tmp_path, replace(run.config, steps=run.steps + 1), resume=True)
    assert run.steps + 70 < checkpoint.load(tmp_path)[0].steps < run.steps + 100


@pytest.mark.parametrize("name", ["entity-v4.npz", "mlp-model-v2.zip"])
def test_an_agent_that_records_its_training_plays_as_it_did(name):
    steps, bullheads = {"entity-v4.npz": (1600, 13.82), "mlp-model-v2.zip": (640, 17.71)}[name]
    rules = Rules(variant="mountain", players=3)
    assert load_agent(SAMPLES / name).training == Training(rules, 7, steps)
    found = evaluate(SAMPLES / name, deals=200, seed=0, rules=rules).bullheads
    assert found == pytest.approx(bullheads, abs=0.05)


def test_a_version_5_run_makes_up_its_evaluation_and_finishes_its_exploiter(tmp_path):
    shutil.copy(SAMPLES / "run-v5.npz", tmp_path / "checkpoint.npz")
    run, arrays = checkpoint.load(tmp_path)
    assert not run.evaluations and "exploiter/0/steps" in arrays
    train(tmp_path, replace(run.config, steps=run.steps + 1), resume=True)
    assert logged(tmp_path)[0] == run.steps
    assert logged(tmp_path, "entropy")[0] == run.statistics["entropy"]
    assert "exploiters/0/card" in checkpoint.load(tmp_path)[1]


def test_pickled_objects_open():
    stored = pickle.loads((SAMPLES / "objects-v1.pickle").read_bytes())
    assert (stored["rules"], stored["move"]) == (Rules(players=3, target=66), Move("row", 2))
    assert stored["config"].resolved() == Config(width=8).resolved()
    # That release gave a share of 0 no interval.
    assert stored["result"] == replace(evaluate("lowest", "highest", 2, 0), win_share_ci=0.0)
    tables = Tables.deal(3, 0, row_choice="cheapest")
    tables.step(np.zeros((3, 4), int))
    for old, new in zip(stored["encoders"], (Reading(), Reading(False)), strict=True):
        assert (old.encode(tables.view(0)) == new.encode(tables.view(0))).all()


def test_a_pickled_config_keeps_its_open_defaults_and_new_pickles_name_no_private_module():
    config, reading = pickle.loads((SAMPLES / "training-objects-v2.pickle").read_bytes())
    assert config == Config(policy="entity", entropy=0.02)
    view = Tables.deal(3, 0).view(0)
    assert (reading.encode(view) == Reading(False).encode(view)).all()
    written = pickle.dumps((config, reading, EntityPolicy, SharedPolicy))
    assert set(re.findall(rb"nimmt_[a-z_.]+", written)) == {
        b"nimmt_env",
        b"nimmt_training",
        b"nimmt_agents.networks",
    }


def test_a_version_5_agent_of_a_users_module_plays_as_it_did():
    agent = load_agent(SAMPLES / "module-v5.npz", policy=Recurrent, observation=Hand)
    assert evaluate(agent, deals=200, seed=0).bullheads == pytest.approx(21.945, abs=0.05)


@pytest.mark.parametrize("name", [*(f"run-v{n}" for n in (1, 2, 6, 7)), "mlp-run-v1"])
def test_a_stored_run_keeps_its_weights_and_its_optimiser(name, tmp_path):
    shutil.copy(SAMPLES / f"{name}.npz", tmp_path / "checkpoint.npz")
    train(tmp_path, resume=True)  # it is finished, and so only written again
    with np.load(SAMPLES / f"{name}.npz") as old, np.load(tmp_path / "checkpoint.npz") as new:
        kept = [each for each in old if each != "header" and "latest." not in each]
        assert sorted(old[each].tobytes() for each in kept) == sorted(
            new[each].tobytes() for each in new if each != "header"
        )
    run, _ = checkpoint.load(tmp_path)
    train(tmp_path, replace(run.config, steps=run.steps + 1), resume=True)
    assert logged(tmp_path)[-1] > run.steps


def test_a_version_4_run_of_a_master_keeps_every_weight_and_moment(tmp_path):
    """Today's master has more features and heads, whose weights begin at 0."""

    def numbers(path):
        with np.load(path) as file:
            kept = (file[k].ravel() for k in file if k != "header" and "latest." not in k)
            return np.sort((found := np.concatenate([*kept]))[found != 0])

    shutil.copy(SAMPLES / "run-v4.npz", tmp_path / "checkpoint.npz")
    train(tmp_path, resume=True)
    assert np.isin(numbers(SAMPLES / "run-v4.npz"), numbers(tmp_path / "checkpoint.npz")).all()


@pytest.mark.parametrize(("version", "bullheads"), [(6, 22.92), (7, 22.34)])
def test_an_agent_of_several_games_plays_as_it_did(version, bullheads, rng):
    tables = Tables.deal(50, 0, variant="pro", backend="numpy")
    Driver(tables, [SAMPLES / f"master-v{version}.npz", *["greedy"] * 3], rng).run()
    assert tables.scores[:, 0].mean() == pytest.approx(bullheads, abs=0.05)


def test_a_gymnasium_spec_opens():
    spec = gymnasium.envs.registration.EnvSpec.from_json((SAMPLES / "spec-v1.json").read_text())
    assert gymnasium.make(spec).reset(seed=0)[0].any()
    assert gymnasium.make_vec(spec, 2).num_envs == 2
