"""Any function from observations to logits, as an agent."""

import threading

import gymnasium
import numpy as np
import pytest
import torch

import nimmt_env
from nimmt_agents import evaluate, from_model
from nimmt_env import Driver, Piece, PieceEncoder, Tables, load_agent
from support.forms import every_variant


def descending(obs, mask):
    return torch.as_tensor(-np.arange(mask.shape[1]) * np.ones((len(obs), 1)))


@pytest.mark.parametrize("actions", ["slot", "card"])
@every_variant
def test_a_model_plays_its_best_legal_action(variant, actions, rng):
    agent, tables = from_model(descending, "planes", actions), Tables.deal(4, 0, variant=variant)
    while not tables.done.all():
        view = tables.view(1)
        assert (agent.act(view, rng) == view.legal.argmax(axis=1)).all()
        tables.step(tables.random_actions(rng))


def test_a_model_sees_what_the_env_shows(rng):
    env, seen = gymnasium.make("Nimmt-v0", observation="planes", actions="card").unwrapped, []
    obs, info = env.reset(seed=0)

    def high(obs, mask):
        seen.extend([obs[0], mask[0]])
        return np.arange(109)[None]

    assert from_model(high, "planes", "card").act(env.view(), rng).tolist() == [9]
    assert (seen[0] == obs).all() and (seen[1] == info["action_mask"]).all()


def test_sampling_follows_the_policy(rng):
    agent, view = from_model(descending, sample=True), Tables.deal(20_000, 0).view(0)
    odds = np.exp(-np.arange(15.0)) * view.legal[0]
    assert agent.policy(view[0])[0] == pytest.approx(odds / odds.sum())
    shares = np.bincount(agent.act(view, rng), minlength=15) / len(view)
    assert shares == pytest.approx(odds / odds.sum(), abs=0.01)


@pytest.mark.parametrize("name", ["champion", "selfplay"])
def test_shipped_networks_offer_the_policy_that_they_play(name, rng):
    view = Tables.deal(50, 0).view(2)
    moves, mixed = load_agent(name).act(view, rng), load_agent(f"{name},sample=true").policy(view)
    assert (load_agent(name).policy(view) == np.eye(15)[moves]).all()
    assert (mixed.argmax(axis=1) == moves).all() and mixed.max(axis=1).min() < 0.9
    assert mixed.sum(axis=1) == pytest.approx(1) and not mixed[~view.legal].any()


def identities(view):
    yield Piece("table", view.table % 250, 255)
    yield Piece("seat", view.seat, 255)


class Counting:
    """Remembers whose it is and how often it was asked, and notes each count."""

    def __init__(self):
        self.counts, self.agent = [], from_model(self, PieceEncoder(identities), memory=(3,))

    def __call__(self, obs, mask, memory):
        assert (memory[:, :2] == obs * (memory[:, 2:] > 0)).all()
        self.counts += memory[:, 2].tolist()
        return np.zeros(mask.shape), np.column_stack([obs, memory[:, 2] + 1])


@every_variant
def test_a_memory_lasts_one_game_at_one_seat(variant):
    model, rounds = Counting(), None if variant == "buffalo" else 2
    model.lock = threading.Lock()  # so that it plays itself, and not copies
    for seed in range(3):
        evaluate(
            model.agent, "random", 2, seed, variant=variant, players=3, rounds=rounds, rotate=False
        )
    assert model.counts.count(0) == model.counts.count(10 * (rounds or 1) - 1) == 3 * 6
    assert max(model.counts) >= 10 * (rounds or 1) * (2 if variant == "pro" else 1) - 1


@pytest.mark.parametrize("variant", ["classic", "pro"])
def test_a_reset_clears_the_memory_even_with_the_same_seed(variant):
    model = Counting()
    env = gymnasium.make("Nimmt-v0", opponents=model.agent, players=2, variant=variant).unwrapped
    for steps in (1, 1, 4, 12, 3):
        model.counts.clear()
        env.reset(seed=0)
        for _ in range(steps):
            if env.step(env.action_masks().argmax())[2]:
                break
        assert model.counts == list(range(len(model.counts))) != []


def test_the_memory_holds_only_games_in_progress(rng):
    model = Counting()
    for first in range(0, 500, 100):
        driver = Driver(Tables.deal(100, 0, first=first, hand_size=2), model.agent, rng)
        driver.step()
        assert len(model.agent.memory) == 400
        driver.run()
        assert len(model.agent.memory) == 0


def test_the_policy_and_a_wait_leave_the_memory_alone(rng):
    model, batch = Counting(), nimmt_env.BatchEnv(1, players=2, autoreset=False)
    out, decisions = batch.reset(seed=0), 0
    while not out.done.all():
        model.agent.policy(view := batch.view(0))
        model.agent.act(view, rng)
        out, decisions = batch.step(batch.random_actions(rng)), decisions + view.deciding.item()
    assert model.counts == np.arange(decisions).repeat(2).tolist()


def test_games_that_would_share_a_memory_are_refused(rng):
    agent, tables = Counting().agent, Tables.deal(1, 0)[[0, 0]]
    with pytest.raises(ValueError, match="numbers of their own"):
        agent.act(tables.view(0), rng)
    drivers = [Driver(Tables.deal(1, seed), agent, rng) for seed in (1, 2)]
    with pytest.raises(ValueError, match="one for each env"):
        for driver in drivers * 2:
            driver.step()


@pytest.mark.parametrize("other", ["rollout", "arena"])
def test_a_game_whose_memory_was_lost_is_refused(other, rng):
    driver = Driver(tables := Tables.deal(1, 0), agent := Counting().agent, rng)
    for _ in range(3):
        driver.step()
    if other == "rollout":
        Driver(tables.copy(), agent, rng).run()
    else:
        evaluate(agent, "random", 2)
    with pytest.raises(ValueError, match="does not follow"):
        driver.step()


def test_a_new_agent_joins_a_game_from_zero(rng):
    model, tables = Counting(), Tables.deal(1, 0, players=2, row_choice="cheapest")
    tables.step(tables.random_actions(rng))
    Driver(tables, [model.agent, "random"], rng).run()
    assert model.counts == list(range(9))


def test_each_load_of_an_object_in_a_file_has_its_own_memory(tmp_path):
    (tmp_path / "bot.py").write_text(
        "from nimmt_agents import from_model\n"
        "agent = from_model(lambda obs, mask, memory: (mask, memory + 1), memory=1)\n"
    )
    spec = f"{tmp_path}/bot.py:agent"
    env = gymnasium.make("Nimmt-v0", opponents=spec, row_choice="cheapest").unwrapped
    env.reset(seed=0)
    for turn in range(10):
        evaluate("random", spec, 2)
        assert env.step(0)[2] == (turn == 9)


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (lambda obs, mask: mask[:, :10], {}, r"logits of shape \(8, 15\)"),
        (lambda obs, mask: (mask, obs), {}, "logits alone"),
        (lambda obs, mask: mask * np.nan, {}, "NaN"),
        (lambda obs, mask: mask - np.inf, {}, "minus infinity"),
        (lambda obs, mask, memory: mask, {"memory": 2}, "a pair"),
        (lambda obs, mask, memory: (mask, memory.T), {"memory": 2}, r"memory of \(8, 2\)"),
        (descending, {"memory": (0,)}, "at least 1"),
        (descending, {"sample": "maybe"}, "True or False"),
        (descending, {"observation": "feature"}, "Did you mean 'features'"),
        (descending, {"actions": "cards"}, "Did you mean 'card'"),
        ("model.zip", {}, "a function"),
    ],
)
def test_a_bad_model_is_named(scores, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(from_model(scores, **options), "random", 2, rotate=False)


@pytest.mark.parametrize(("values", "top"), [(-1, 10), (np.nan, 10), (1, 256)])
def test_a_piece_that_does_not_fit_a_byte_is_refused(values, top):
    encoder = PieceEncoder(lambda view: [Piece("mine", np.full(len(view), values), top)])
    with pytest.raises(ValueError, match="piece 'mine'"):
        encoder.encode(Tables.deal(1).view(0))
