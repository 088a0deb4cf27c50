"""Runs of the JAX trainer. Each learner compiles, so each test checks several things."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
from jax_play import ENV, assert_same_moves, quickly

from nimmt_agents import evaluate
from nimmt_env import AgentError, Rules, load_agent
from nimmt_training import Config, read_settings, train
from nimmt_training.exploit import best_response
from nimmt_training.league_training import LeagueTraining
from nimmt_training.runs import checkpoint
from support.paths import SAMPLES
from support.runs import TINY, logged

SMALL = replace(TINY, trainer="jax", policy="entity", rules=Rules(players=2, hand_size=3))
WITHOUT_TORCH = (
    "import sys; sys.modules['torch'] = None; from nimmt_training.cli import main; main()"
)


def test_the_command_learns_on_two_devices_without_torch_and_exports_its_moves(tmp_path, rng):
    settings = ["trainer=jax", "width=16", "tables=256", "batch_size=256", "evaluate_deals=50"]
    given = ["league", f"--run={tmp_path}", "--steps=150000", *(f"--set={s}" for s in settings)]
    devices = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, *given], env=devices, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "2 cpu devices" in done.stderr
    kept = {"agent.npz", "checkpoint.npz", "progress.csv", "curve.png", "tensorboard"}
    assert kept <= {path.name for path in tmp_path.iterdir()}
    result = evaluate(agent := load_agent(tmp_path / "agent.npz"), "greedy", 500)
    assert result.margin + result.margin_ci < -1
    assert_same_moves(agent, ENV, rng)


@quickly
def test_a_league_with_pools_and_two_table_sizes_plays_for_the_win():
    league = {"self": 1, "snapshots": 1, "exploiters": 1, "styles": 1}
    pools = {"snapshot_every": 1, "exploiter_every": 1, "exploiter_steps": 1}
    game = {"target": 10, "reward": "win", "table_sizes": (2, 3)}
    learner = LeagueTraining(SMALL.updated(game | pools | {"league": league}))
    for _ in range(12):  # every other update is an exploiter's
        learner.update(1)
    state, own = learner.state(), learner.agent().weights["card_head"]
    assert set(learner.learner._compiled) == {2, 3}
    assert np.array_equal(state["snapshots/5/card_head"], own)
    assert not np.array_equal(state["snapshots/4/card_head"], own)
    assert 0 < abs(state["exploiters/5/card_head"] - own).max() < 0.1
    assert all(np.isfinite(each).all() for each in state.values())


@quickly
def test_a_version_3_run_resumes_and_its_seed_fixes_what_follows(tmp_path):
    ends = []
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        shutil.copy(SAMPLES / "run-v3.npz", folder / "checkpoint.npz")
        run, arrays = checkpoint.load(folder)
        train(folder, replace(run.config, steps=run.steps + 1), resume=True)
        assert logged(folder)[-2] == run.steps < logged(folder)[-1]
        ends.append(checkpoint.load(folder)[1])
    assert run.config.trainer == "jax"
    assert ends[0]["batches/0/count"] > arrays["batches/0/count"] > 0
    assert np.array_equal(ends[0]["snapshots/0/card"], arrays["snapshots/0/card"])
    assert jax.tree.all(jax.tree.map(np.array_equal, *ends))

    learner = LeagueTraining(run.config)
    learner.restore(arrays)
    assert jax.tree.all(jax.tree.map(np.array_equal, learner.state(), arrays))


def test_a_best_response_starts_from_its_target():
    target = str(SAMPLES / "entity-v2.npz")
    config = best_response(target, {"trainer": "jax"})
    learner = LeagueTraining(config.updated({"trainer": "jax", "opponents": target}))
    assert learner.league.names == [target]
    weights = learner.agent().weights, load_agent(target).weights
    assert jax.tree.all(jax.tree.map(np.array_equal, *map(dict, weights)))
    assert best_response("champion", {"trainer": "jax"}).policy == "entity"


@quickly
def test_each_opponent_has_its_own_seat_and_every_update_is_called_back(tmp_path):
    config, seen = replace(SMALL, opponents=("lowest", "highest"), steps=300), []
    train(tmp_path, config.updated({"players": 3}), callback=seen.append)
    assert len(seen) > 1 and {"train/clip_fraction", "time/fps"} < seen[-1].metrics.keys()
    collector = LeagueTraining(seen[0].config).learner._collectors[3]
    members = collector.open(jax.random.split(jax.random.key(0), 9)).members
    assert (members[:, 1:] == np.array([0, 1])).all()


@quickly
def test_a_variant_with_moves_of_its_own_is_learnt():
    league, rules = {"self": 1, "styles": 1}, Rules(variant="buffalo", players=2)
    learner = LeagueTraining(replace(SMALL, rules=rules, league=league))
    before = learner.agent().weights
    learner.update(1)
    moved = {name for name, each in learner.agent().weights.items() if (each != before[name]).any()}
    assert {"card_head", "row_head", "table_head"} <= moved


def test_the_preset_builds():
    config = Config().updated(read_settings("jax") | {"tables": 64})
    assert "champion" in LeagueTraining(config).league.agents


class FirstSlot:
    """Illegal when a row is due."""

    traceable = True

    def act(self, view, rng):
        return 0 * view.seat


class InNumpy(FirstSlot):
    traceable = True

    def act(self, view, rng):
        return np.asarray(view.legal).argmax(axis=1)


@quickly
def test_an_opponents_illegal_move_stops_the_run():
    learner = LeagueTraining(replace(SMALL, opponents=(f"{__name__}:FirstSlot",)))
    with pytest.raises(AgentError, match=r"FirstSlot.* illegal"):
        learner.update(1)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"policy": "mlp"}, ValueError, "only policy='entity'"),
        ({"opponents": "search"}, ValueError, "'search' cannot play in JAX"),
        ({"opponents": f"{__name__}:InNumpy"}, AgentError, "Use trainer='torch'"),
        ({"tables": 10**6, "width": 4096}, ValueError, "GB of memory"),
    ],
)
def test_what_cannot_run_is_refused_before_a_folder_is_made(changes, error, message, tmp_path):
    with pytest.raises(error, match=message):
        train(tmp_path / "run", SMALL.updated(changes))
    assert not (tmp_path / "run").exists()
