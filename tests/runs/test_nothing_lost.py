"""Signals, kills, full disks, locked files, moved folders and wild settings."""

import errno
import os
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from nimmt_env import load_agent
from nimmt_training import cli, train, train_seeds, trainer
from nimmt_training.league_training import LeagueTraining
from nimmt_training.ppo.learner import TorchLearner
from nimmt_training.runs import checkpoint, loop, outputs
from support.commands import bot
from support.paths import SAMPLES
from support.runs import COMMAND, ENTITY, EXACT, LEAGUE, logged, updated


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_command_resumes(tmp_path, stop):
    run, saving = tmp_path / "run", 1000 if stop == signal.SIGKILL else 10**9
    small = ["tables=32", "evaluate_deals=10", "evaluate_every=2000", f"checkpoint_every={saving}"]
    command = [COMMAND, "--run", run, "--minutes", "5", *(f"--set={each}" for each in small)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        while process.poll() is None and not ((run / "progress.csv").exists() and logged(run)[1:]):
            time.sleep(0.1)
        with pytest.raises(ValueError, match="Another process"):
            train(run, resume=True)
        process.send_signal(stop)
        printed = process.communicate(timeout=60)[0].decode()
    assert "Traceback" not in printed
    assert ("--resume" in printed) == (stop != signal.SIGKILL) == (process.returncode == 128 + stop)
    stopped = checkpoint.load(run)[0]
    assert stopped.steps >= 1000
    train(run, replace(stopped.config, steps=stopped.steps + 1, minutes=None), resume=True)
    assert stopped.steps < logged(run)[-1] < stopped.steps + 400
    assert logged(run) == sorted(set(logged(run)))


@pytest.mark.slow
def test_a_signal_that_ends_the_workers_too_still_saves(tmp_path):
    """As Slurm sends it."""
    small = ["tables=32", "evaluate_deals=10", "threads=2"]
    command = [COMMAND, "--run", tmp_path, "--minutes", "5", *(f"--set={each}" for each in small)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        while process.poll() is None and not (tmp_path / "progress.csv").exists():
            time.sleep(0.1)
        time.sleep(1)
        os.killpg(process.pid, signal.SIGTERM)
        assert b"--resume" in process.communicate(timeout=60)[0] and process.returncode == 143
    assert checkpoint.load(tmp_path)[0].steps > logged(tmp_path)[0]


class Killed(BaseException):
    """It passes every handler, so nothing is saved on the way out."""


def kill(*_):
    raise Killed


def with_slow_updates(patch):
    """Each look at the clock finds it 20 seconds on."""
    patch.setattr(loop, "time", SimpleNamespace(monotonic=count(0, 20).__next__))


def test_a_kill_keeps_slow_updates_and_those_of_an_exploiter(tmp_path, monkeypatch):
    update, done = TorchLearner.update, []

    def update_three_times(learner, config, steps):
        if len(done) == 3:
            kill()
        found = update(learner, config, steps)
        done.append(steps + found[0])
        return found

    with monkeypatch.context() as patch, pytest.raises(Killed):
        with_slow_updates(patch)
        patch.setattr(TorchLearner, "update", update_three_times)
        train(tmp_path, replace(ENTITY, exploiter_every=1, exploiter_steps=10**6))
    run, arrays = checkpoint.load(tmp_path)
    assert (run.steps, arrays["exploiter/0/steps"]) == (done[0], done[2])
    learner = LeagueTraining(run.config)
    learner.restore(arrays)
    np.testing.assert_equal(learner.state(), arrays)


@pytest.mark.parametrize("config", [EXACT, ENTITY], ids=lambda config: config.policy)
def test_saving_by_the_clock_does_not_change_what_is_learnt(tmp_path, monkeypatch, config):
    monkeypatch.setattr(trainer, "draw_curve", lambda *_: None)
    train(tmp_path / "quick", config := replace(config, steps=1500))
    with_slow_updates(monkeypatch)
    train(tmp_path / "slow", config)
    np.testing.assert_equal(*(checkpoint.load(tmp_path / name)[1] for name in ("quick", "slow")))


def test_a_kill_in_an_evaluation_keeps_the_update_and_the_resume_evaluates(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(loop, "evaluated", kill)
        train(tmp_path, replace(EXACT, steps=1))
    assert load_agent(tmp_path / "agent.npz").training.steps == 288
    train(tmp_path, resume=True)
    assert logged(tmp_path) == [288] and logged(tmp_path, "entropy")[0] > 0


def hold_open(patch, is_held):
    """As on Windows, where such a file cannot be replaced."""
    rename = Path.replace

    def refusing(draft, target):
        if not target.name.startswith(".") and is_held(target):
            raise PermissionError(errno.EACCES, "Access is denied", str(target))
        return rename(draft, target)

    patch.setattr(Path, "replace", refusing)
    patch.setattr(outputs, "_PAUSE", 0)


def test_files_that_are_held_open_for_a_while_end_up_current(tmp_path, monkeypatch):
    tries = {}
    trainer.begin(tmp_path, EXACT)
    hold_open(monkeypatch, lambda path: next(tries.setdefault(path, count())) < 8)
    assert load_agent(train(tmp_path, resume=True)).training.steps == 576
    assert checkpoint.load(tmp_path)[0].steps == 576 and logged(tmp_path) == [288, 576]
    assert len(tries) == 6 and all(path.exists() for path in tries)


def test_files_that_stay_open_are_named_and_a_resume_writes_them(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.warns(UserWarning) as caught:
        hold_open(patch, lambda path: path.name == "progress.csv")
        train_seeds(tmp_path, EXACT, 2)
    assert [": progress.csv. Close" in str(each.message) for each in caught] == [True] * 3
    train_seeds(tmp_path, resume=True)
    assert logged(tmp_path) == logged(tmp_path / "seed-0") == [288, 576]


def test_an_agent_that_stays_open_is_not_passed_off_as_the_result(tmp_path, monkeypatch):
    hold_open(monkeypatch, lambda path: path.name == "agent.npz")
    with pytest.raises(PermissionError, match=r"Out of date .*agent\.npz"):
        train(tmp_path, EXACT)
    assert checkpoint.load(tmp_path)[0].steps == 576


def test_the_advice_after_ctrl_c_can_be_pasted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = Path("my run")
    assert "--resume" not in cli._stopped(run, None)
    run.mkdir()
    (run / checkpoint.CHECKPOINT).touch()
    assert cli._stopped(run, "echo").endswith("nimmt-train --run 'my run' --resume --exploit echo")


@pytest.mark.parametrize(
    ("name", "resume"), [("checkpoint.npz", False), ("progress.csv", True), ("model.zip", True)]
)
def test_a_full_disk_names_the_file_and_the_run_goes_on(tmp_path, monkeypatch, name, resume):
    def fsync(_):
        if any(tmp_path.glob(f".{name}.*")):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=f"{name}: No space left"):
        patch.setattr(os, "fsync", fsync)
        train(tmp_path, EXACT)
    train(tmp_path, EXACT, resume=resume)
    assert logged(tmp_path) == [288, 576]


def test_a_run_finds_its_opponents_from_any_folder_and_after_a_move(tmp_path, monkeypatch):
    bot(tmp_path / "project" / "bot.py", "def play(seat): return seat.hand[0]")
    monkeypatch.chdir(tmp_path / "project")
    train("runs/1", config := replace(EXACT, opponents="bot.py:play", steps=1))
    monkeypatch.chdir("runs/1")
    train(".", replace(config, steps=289), resume=True)
    assert Path.cwd().name == "1"
    monkeypatch.chdir(tmp_path)
    Path("project").rename("moved")
    assert train("moved/runs/1", replace(config, steps=577), resume=True).exists()
    assert logged(Path("moved/runs/1")) == [288, 576, 864]


@pytest.mark.parametrize("config", [EXACT, LEAGUE, ENTITY], ids=lambda config: config.policy)
@pytest.mark.parametrize(
    "wild",
    [
        {"learning_rate": 1.0, "reward_scale": 1e9, "clip_range": 1.0, "entropy": 0.0},
        {"reward_scale": 1e-9, "gamma": 0.0, "entropy": 1.0, "batch_size": 2},
        {"tables": 3, "batch_size": 29},  # one sample is left over
    ],
)
def test_no_setting_makes_the_weights_nan(config, wild):
    learner = updated(replace(config, **{"tables": 4, "batch_size": 16} | wild), 4)
    assert all(np.isfinite(array).all() for array in learner.state().values())


def test_weights_that_become_nan_leave_the_last_good_checkpoint(tmp_path, monkeypatch):
    update = TorchLearner._ppo_update

    def spoiling(learner, *given):
        metrics = update(learner, *given)
        if (tmp_path / "agent.npz").exists():
            learner.model.card.data[0] = np.nan
        return metrics

    monkeypatch.setattr(TorchLearner, "_ppo_update", spoiling)
    with pytest.raises(ValueError, match="keeps the checkpoint of step") as raised:
        train(tmp_path, replace(ENTITY, checkpoint_every=1))
    run, arrays = checkpoint.load(tmp_path)
    assert f"step {run.steps:,}. Mend" in str(raised.value) and run.steps
    assert np.array_equal(
        load_agent(tmp_path / "agent.npz").weights["card"], arrays["policy/0/card"]
    )


@pytest.mark.parametrize("role", ["opponents", "league"])
@pytest.mark.slow
def test_a_run_goes_on_only_with_the_agents_that_it_began_with(tmp_path, role):
    source = "N = int(open(__file__ + '.slot').read())\nplay = lambda seat: seat.hand[N]"
    spec, run = bot(tmp_path / "bot.py", source), tmp_path / "run"
    (slot := tmp_path / "bot.py.slot").write_text("0")
    own = {"opponents": spec} if role == "opponents" else {"policy": "entity", "league": {spec: 1}}
    train(run, config := replace(EXACT, steps=1, **own))
    before, longer = (run / "checkpoint.npz").read_bytes(), replace(config, steps=600)
    slot.write_text("-1")
    with pytest.raises(ValueError, match=r"agent has changed.*bot\.py\.slot differs"):
        train(run, longer, resume=True)
    assert (run / "checkpoint.npz").read_bytes() == before
    slot.write_text("0")
    (draft := run / ".agent.npz.0a0a0a0a.part").touch()  # by a kill
    train(run, longer, resume=True)
    (run / ".fingerprints.json").unlink()
    with pytest.warns(UserWarning, match=r"kept no record of .*bot\.py"):
        train(run, replace(config, steps=5000), resume=True)
    assert logged(run)[-1] >= 600 and not draft.exists()


def test_a_run_whose_opponent_is_replaced_meanwhile_saves_and_stops(tmp_path, monkeypatch):
    shutil.copy(SAMPLES / "mlp-v1.npz", opponent := tmp_path / "opponent.npz")

    def update(*given, real=LeagueTraining.update):
        shutil.copy(SAMPLES / "shared-v1.npz", opponent)
        return real(*given)

    monkeypatch.setattr(LeagueTraining, "update", update)
    with pytest.raises(ValueError, match=r"opponent\.npz differs"):
        train(tmp_path / "run", replace(EXACT, opponents=str(opponent)))
    run = checkpoint.load(tmp_path / "run")[0]
    assert run.steps and not run.evaluations
