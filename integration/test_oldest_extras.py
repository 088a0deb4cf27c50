"""A short job for each extra, with the dependencies at their lower bounds.

The other extras are imported by their tests, since .venv-oldest-torch has only `train`.
"""

import json
import re
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from nimmt_agents import evaluate, export_minari, write_dataset
from nimmt_env import Rules, load_agent
from nimmt_training import export, make_vec_env, train
from support.commands import nimmt, serving
from support.hub import local_hub
from support.paths import SAMPLES
from support.runs import ENTITY, MASTER, TINY, logged

TENSORBOARD = Path(sys.executable).with_name("tensorboard")


def printed(*arguments):
    done = nimmt(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "config", [TINY, ENTITY, replace(MASTER, threads=2)], ids=["sb3", "league", "master"]
)
def test_train_extra_trains_and_resumes(config, tmp_path):
    train(tmp_path, config)
    steps = int(logged(tmp_path)[-1])
    agent = train(tmp_path, replace(config, steps=steps + 1), resume=True)
    assert logged(tmp_path)[-1] > steps
    assert evaluate(str(agent), "random", 10).bullheads > 0


def test_train_extra_plays_a_saved_model_as_sb3_does(tmp_path):
    env = make_vec_env(16, seed=0)
    model = MaskablePPO("MlpPolicy", env, n_steps=8, seed=0).learn(128)
    model.save(tmp_path / "model.zip")
    export(model, tmp_path / "model.npz")
    chosen, _ = model.predict(env.reset(), action_masks=env.action_masks(), deterministic=True)
    for name in ("model.zip", "model.npz"):
        played = load_agent(tmp_path / name).act(env.view(), np.random.default_rng(0))
        np.testing.assert_equal(played, chosen)


def test_train_extra_shows_a_run_in_tensorboard(tmp_path):
    train(tmp_path, TINY)
    command = TENSORBOARD, f"--logdir={tmp_path}", "--host=127.0.0.1", "--port=0"
    with subprocess.Popen([*command, "--load_fast=false"], stderr=subprocess.PIPE) as viewer:
        try:
            found = (re.search(rb"http://127\S+", line) for line in viewer.stderr)
            tags = f"{next(filter(None, found))[0].decode()}data/plugin/scalars/tags"
            deadline = time.monotonic() + 30
            while not any(json.load(urlopen(tags)).values()):
                assert time.monotonic() < deadline
                time.sleep(0.2)
        finally:
            viewer.kill()


def test_loky_reads_the_leak_limit_that_the_masters_learner_sets(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "1e11")
    code = "from loky import process_executor; print(process_executor._MAX_MEMORY_LEAK_SIZE)"
    assert float(subprocess.check_output([sys.executable, "-c", code])) == 1e11


def test_jax_extra(tmp_path):
    rules = Rules(players=2, hand_size=3)
    agent = train(tmp_path, replace(TINY, trainer="jax", policy="entity", rules=rules))
    assert logged(tmp_path)[-1] >= TINY.steps
    assert evaluate(str(agent), "random", 50, rules=rules).bullheads > 0


def test_ray_extra(cluster):
    job = "arena", "greedy", "--against", "random", "--deals", 50
    assert printed(*job, "--ray", cluster) == printed(*job)


def test_ray_extra_refuses_a_wrong_token(cluster, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "wrong")
    done = nimmt("arena", "greedy", "--deals", 10, "--ray", cluster)
    assert done.returncode and "token" in done.stderr


@pytest.mark.parametrize("simultaneous", [True, False])
def test_openspiel_extra(simultaneous):
    import pyspiel

    from nimmt_env.openspiel import load_game

    game = load_game(simultaneous=simultaneous, players=2)
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


def test_openspiel_extra_solves():
    assert printed("exploitability", "highest", "--cards", 6)["value"] > 0


def test_data_extra_in_a_folder_named_like_a_partition(tmp_path, monkeypatch):
    import minari
    import pyarrow.parquet as pq

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    made = write_dataset(tmp_path / "agent=greedy", "greedy", games=3)
    export_minari(made.folder, "test/greedy-v0")
    assert pq.read_table(made.folder).num_rows == made.decisions
    assert sum(map(len, minari.load_dataset("test/greedy-v0"))) == made.decisions


def test_onnx_extra(tmp_path):
    export("champion", tmp_path / "champion.onnx")
    margins = (evaluate(each, deals=5).margin for each in ("champion", tmp_path / "champion.onnx"))
    assert len({*margins}) == 1


def test_hub_extra(tmp_path):
    with local_hub(SAMPLES / "bundle-v1", tmp_path) as (run, _):
        done = run("arena", "hf://ann/bot", "--variant=mountain", "--players=3", "--deals=5")
    assert "hf://ann/bot" in done.stdout, done.stderr


def test_web_extra():
    with serving() as url:
        assert b"nimmt" in urlopen(url).read()
        form = json.dumps({"variant": "classic", "opponents": ["greedy"]}).encode()
        game = json.load(urlopen(f"{url}api/v1/games", form))
        moved = urlopen(f"{url}api/v1/games/{game['key']}/moves", b'{"step": 0, "action": 0}')
        assert json.load(moved)["frames"][0]["kind"] == "reveal"
