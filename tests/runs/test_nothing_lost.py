"""Signals, full disks, moved folders and wild settings."""

import errno
import os
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from nimmt_env import load_agent
from nimmt_training import cli, train
from nimmt_training.league.learner import LeagueLearner
from nimmt_training.runs import checkpoint
from nimmt_training.runs.learner import new_learner
from support.commands import bot
from support.runs import COMMAND, ENTITY, LEAGUE, TINY, logged


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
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
    assert logged(run)[-1] == stopped.steps + 320
    assert logged(run) == sorted(set(logged(run)))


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
        train(tmp_path, TINY)
    train(tmp_path, TINY, resume=resume)
    assert logged(tmp_path) == [320, 640]


def test_a_run_finds_its_opponents_from_any_folder_and_after_a_move(tmp_path, monkeypatch):
    bot(tmp_path / "project" / "bot.py", "def play(seat): return seat.hand[0]")
    monkeypatch.chdir(tmp_path / "project")
    train("runs/1", config := replace(TINY, opponents="bot.py:play", steps=1))
    monkeypatch.chdir("runs/1")
    train(".", replace(config, steps=321), resume=True)
    assert Path.cwd().name == "1"
    monkeypatch.chdir(tmp_path)
    Path("project").rename("moved")
    assert train("moved/runs/1", replace(config, steps=641), resume=True).exists()
    assert logged(Path("moved/runs/1")) == [320, 640, 960]


@pytest.mark.parametrize("config", [TINY, LEAGUE, ENTITY], ids=lambda config: config.policy)
@pytest.mark.parametrize(
    "wild",
    [
        {"learning_rate": 1.0, "reward_scale": 1e9, "clip_range": 1.0, "entropy": 0.0},
        {"reward_scale": 1e-9, "gamma": 0.0, "entropy": 1.0, "batch_size": 2},
        {"tables": 3, "batch_size": 29},  # one sample is left over
    ],
)
def test_no_setting_makes_the_weights_nan(config, wild):
    learner = new_learner(replace(config, **{"tables": 4, "batch_size": 16} | wild))
    for _ in range(4):
        learner.update(1)
    assert all(np.isfinite(array).all() for array in learner.state().values())


def test_weights_that_become_nan_leave_the_last_good_checkpoint(tmp_path, monkeypatch):
    update = LeagueLearner.update

    def spoiling(learner, pace):
        update(learner, pace)
        if (tmp_path / "agent.npz").exists():
            learner.trainee.module["card"].data[0] = np.nan

    monkeypatch.setattr(LeagueLearner, "update", spoiling)
    with pytest.raises(ValueError, match="keeps the checkpoint of step") as raised:
        train(tmp_path, replace(ENTITY, checkpoint_every=1))
    run, arrays = checkpoint.load(tmp_path)
    assert f"step {run.steps:,}. Resume" in str(raised.value) and run.steps
    assert np.array_equal(
        load_agent(tmp_path / "agent.npz").weights["card"], arrays["policy/0/card"]
    )
