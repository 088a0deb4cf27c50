from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax

from nimmt_agents import evaluate
from nimmt_agents.neural.master.lookahead import worth
from nimmt_env import Entrant, Rules, Tables, load_agent
from nimmt_training import Config, train
from nimmt_training.master import hall
from nimmt_training.master.second_guess import second_moves
from nimmt_training.master.trainee import MasterTrainee
from nimmt_training.runs import checkpoint
from nimmt_training.runs.learner import new_learner
from support.moments import after, deciders
from support.runs import MASTER, logged


def samples(config=MASTER, rules=None, size=24):
    learner = MasterTrainee(config, 0).latest()
    return hall.play(hall.Booking(config, rules or Rules(), size, 0, learner, {}, False))


@pytest.mark.parametrize("logits", [[0, 0.5, -1, -9], [4, 0, -1, 0.5]])
def test_weighed_pairs_give_the_exact_policy_gradient(logits, rng):
    size, chances, worths = 200_000, softmax([*logits, -np.inf]), np.array([1, -2, 0.5, 3, 99])
    first = rng.choice(5, size, p=chances)
    tiled = np.tile(chances, (size, 1))
    second, weight = second_moves(tiled, tiled > 0, first, rng)
    pull = weight * (worths[first] - worths[second])
    found = (np.bincount(first, pull, 5) - np.bincount(second, pull, 5)) / size
    np.testing.assert_allclose(found, chances * (worths - chances @ worths), atol=0.005)
    assert set(second) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("hand", "slot", "margin", "goes_on"),
    [
        ([1, 15], 0, 0, True),  # the 1 awaits its row
        ([1, 15], 1, 11, True),  # the 15 takes row A, and then the 1 awaits its row
        ([15, 16], 0, 11, False),
    ],
)
def test_a_second_guess_plays_on_to_the_next_real_choice(hand, slot, margin, goes_on, rng):
    position = {"rows": [[10, 11, 12, 13, 14], [20], [30], [40]], "hands": [hand, [21, 31]]}
    tables, learner = Tables.from_position(position, players=2), MasterTrainee(MASTER, 0).latest()
    seating = [Entrant("greedy", load_agent("greedy"))], np.zeros((1, 2), int)
    gained, values = worth(tables, [[slot, 0]], np.zeros(1, int), learner, *seating, rng)
    np.testing.assert_allclose(5 * gained, [[-margin, margin]])
    assert values.any() == goes_on


def test_the_same_move_guessed_again_shows_no_contrast(monkeypatch):
    def play_the_first(self, before, who, moves):
        return second_guess(self, before, who, np.column_stack([moves[:, 0] + 99, moves[:, 0]]))

    second_guess = hall._Hall._second_guess
    monkeypatch.setattr(hall._Hall, "_second_guess", play_the_first)
    config = replace(MASTER, league={"greedy": 1, "highest": 1})
    found = samples(config, Rules(players=3, target=30))
    assert abs(found["returns"]).mean() > 0.1
    np.testing.assert_allclose(found["margin_contrast"], 0, atol=1e-4)
    np.testing.assert_allclose(found["credits"][:, 1], 0, atol=1e-4)


def test_torch_and_numpy_think_alike(monkeypatch):
    monkeypatch.setattr("nimmt_training.tensors.has_bfloat16", bool)
    trainee, view = MasterTrainee(replace(MASTER, width=16), 0), deciders(after(20, target=66))
    agent = trainee.latest()
    seen = agent.see(view)
    with torch.no_grad():
        mind = trainee.mind(seen)
        logits, _, values = (each[: len(view)].numpy() for each in mind.verdict())
        suspicions = mind.suspicions()[: len(view), :4]
    verdict = agent.judge(seen)
    np.testing.assert_allclose(logits[view.legal], verdict.logits[view.legal], atol=1e-5)
    np.testing.assert_allclose(values, verdict.values, atol=1e-5)
    np.testing.assert_allclose(suspicions, next(agent.minds(seen)).suspicions()[:, :4], atol=1e-5)


def test_an_agent_with_a_memory_is_never_shown_a_second_guess(tmp_path):
    (tmp_path / "orderly.py").write_text(
        "asked = set()\n"
        "def play(seat):\n"
        "    assert (key := (seat.table, seat.seat, seat.turn)) not in asked\n"
        "    asked.add(key)\n"
        "    return seat.hand[0]\n"
    )
    found = samples(replace(MASTER, league={f"{tmp_path / 'orderly.py'}:play": 1}))
    assert found["margin_contrast"].any()


def test_a_teacher_is_copied():
    settings = {"teacher": "champion", "league": {"random": 1}, "table_sizes": ()}
    learner = new_learner(replace(MASTER, width=16, tables=600, learning_rate=0.01, **settings))
    view = deciders(after(6))
    taught = load_agent("champion").policy(view)
    before = (learner.agent().policy(view) * taught).sum(axis=1).mean()
    learner.update(1), learner.update(1)
    assert (learner.agent().policy(view) * taught).sum(axis=1).mean() > before + 0.1


def test_a_run_in_processes_exports_the_mean_of_its_weights(tmp_path):
    config = replace(MASTER, threads=2, full_games=0.2, batch_size=16, snapshot_every=1)
    agent = load_agent(train(tmp_path, config))
    arrays = checkpoint.load(tmp_path)[1]
    assert (agent.weights["card"] == arrays["policy/0/mean.card"]).all()
    assert (agent.weights["card"] != arrays["policy/0/latest.card"]).any()
    assert (agent.weights["card"] == arrays["snapshots/0/card"]).all()
    assert agent.sample and logged(tmp_path, "entropy")[0] > 0
    assert evaluate(agent, "random", 2, target=20).bullheads > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variant": "flip"}, "only the classic game"),
        ({"reward": "win"}, "reward applies only"),
        ({"teacher": "greedy"}, "needs policy"),
        ({"teacher": "champion", "policy": "entity"}, "only to policy='master'"),
        ({"start": "champion"}, "network for policy='master'"),
    ],
)
def test_a_bad_config_is_refused(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        train(tmp_path / "run", Config().updated({"policy": "master", **settings}))
    assert not (tmp_path / "run").exists()
