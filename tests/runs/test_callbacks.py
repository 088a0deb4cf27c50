"""Callbacks, TensorBoard, kept agents and the time left."""

from dataclasses import replace
from itertools import chain, count
from types import SimpleNamespace

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from nimmt_agents import evaluate, experiments
from nimmt_env import load_agent
from nimmt_training import cli, train, train_seeds
from nimmt_training.runs import loop
from support.runs import TINY, logged

SB3_NAMES = """train/approx_kl train/clip_fraction train/entropy_loss train/explained_variance
    train/learning_rate train/loss train/policy_gradient_loss train/value_loss time/fps
    rollout/ep_rew_mean rollout/ep_len_mean""".split()  # noqa: SIM905
LONGER = replace(TINY, steps=1500)


def test_every_update_reaches_the_callback_and_tensorboard(tmp_path):
    def note(update):
        update.metrics["mine/half"] = update.steps / 2
        seen.append((update.steps, update.agent(), update.metrics))

    seen = []
    train(tmp_path, LONGER, callback=note)
    steps, agents, metrics = zip(*seen, strict=True)
    log = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert len(steps) == 5
    for tag in (*SB3_NAMES, "mine/half"):
        assert [(each.step, each.value) for each in log.Scalars(tag)] == [
            (step, pytest.approx(found[tag])) for step, found in zip(steps, metrics, strict=True)
        ]
    assert [each.step for each in log.Scalars("eval/margin")] == logged(tmp_path)
    assert metrics[0]["rollout/ep_rew_mean"] == pytest.approx(-20, abs=6)
    assert metrics[0]["rollout/ep_len_mean"] * TINY.tables == steps[0]
    assert metrics[0]["eval/margin"] == evaluate(agents[0], deals=10, seed=1_000_003).margin


def test_a_stop_ends_the_run_in_good_order_and_a_resume_goes_on(tmp_path):
    agent = train(tmp_path, LONGER, callback=lambda update: update.steps > 500 and update.stop())
    assert 500 < load_agent(agent).training.steps == logged(tmp_path)[-1] < 1000
    assert (tmp_path / "curve.png").exists()
    CliRunner().invoke(
        cli.app, [f"--run={tmp_path}", "--resume", "--callback=support.modules:stop"]
    )
    assert len(logged(tmp_path)) == 3 and logged(tmp_path)[-1] < 1500


def test_a_callbacks_error_comes_through_once_the_run_is_saved(tmp_path):
    with pytest.raises(KeyError) as raised:
        train(tmp_path, LONGER, callback=lambda update: update.steps > 500 and {}[update.steps])
    assert load_agent(tmp_path / "agent.npz").training.steps == raised.value.args[0]
    with pytest.raises(TypeError, match="one number"):
        train(tmp_path, resume=True, callback=lambda update: update.metrics.update(a=[1, 2]))
    with pytest.raises(TypeError, match="A callback is a function"):
        train(tmp_path / "other", TINY, callback=3)
    assert not (tmp_path / "other").exists()


def test_each_seed_calls_back(tmp_path):
    seeds = []
    train_seeds(
        tmp_path, replace(TINY, steps=1), 2, callback=[lambda u: seeds.append(u.config.seed)]
    )
    assert seeds == [0, 1]


def test_keep_every_keeps_agent_files(tmp_path):
    train(tmp_path, replace(LONGER, keep_every=500))
    kept = sorted((tmp_path / "agents").iterdir())
    steps = [load_agent(path).training.steps for path in kept]
    assert [each // 500 for each in steps] == [1, 2, 3] and [int(p.stem) for p in kept] == steps


@pytest.mark.parametrize("limit", [{}, {"minutes": 2}])
def test_the_time_left_leaves_out_a_slow_start(tmp_path, monkeypatch, limit):
    told, now, took = [], [0.0], chain([60], count(1, 0))
    update = loop.LeagueTraining.update

    def slowly(*given):
        now[0] += next(took)
        return update(*given)

    monkeypatch.setattr(loop.LeagueTraining, "update", slowly)
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(experiments.Progress, "update", lambda *given: told.append(given[-1]))
    train(tmp_path, replace(LONGER, **limit))
    assert told[0] == float("inf") and told[1:] == pytest.approx([3, 2, 1, 0], abs=0.8)
