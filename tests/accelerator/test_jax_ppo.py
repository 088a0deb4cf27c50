"""The trainer's samples, and what it makes of them, beside the torch trainer's."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest
from jax_play import KEY, quickly

from nimmt_agents import Styles, jax_policy
from nimmt_agents.networks import EntityAgent
from nimmt_env import Rules
from nimmt_env.jax import make
from nimmt_training import Batch, Config, recipe
from nimmt_training.jax import ppo
from nimmt_training.jax.rollout import FIXED, FROZEN, LEARNER, STYLES, Actors, Collector
from nimmt_training.jax.train_state import TrainState
from nimmt_training.ppo.tensors import to_tensors
from support.runs import updated

pytestmark = quickly
TABLES, RULES = 400, Rules(players=3, hand_size=4, rounds=2)
CONFIG = Config(
    policy="entity", rules=RULES, width=8, gae_lambda=1, reward_scale=1, mixed=0.5
).resolved()


@pytest.fixture(scope="module")
def played():
    """One round: the tables before and after it, the samples by call, and the weights."""
    members = np.array([0.4, 0.1, 0.2, 0.3]), Styles.family(), 0.75, [jax_policy("highest")]
    games = Collector(CONFIG, make(rules=RULES), *members)
    weights = recipe.initial_weights(EntityAgent, CONFIG.width, np.random.default_rng(0))
    before = jax.jit(games.open)(jax.random.split(KEY, TABLES))
    cast = Actors(np.array([LEARNER, FROZEN, STYLES, FIXED]), weights)
    after, samples = jax.jit(games.play)(weights, before, cast, KEY)
    by_call = jax.tree.map(lambda leaf: leaf.reshape(4, TABLES, 4, *leaf.shape[1:]), samples)
    return jax.device_get((before, after, by_call, weights))


def test_the_learner_has_seat_0_and_the_members_their_shares(played):
    before, after, samples, _ = played
    actors = samples["actor"][0, :, :3]
    assert (actors[:, 0] == LEARNER).all()
    assert (actors[:, 1:] == before.members[:, 1:]).all()
    assert np.bincount(actors[:, 1]) / TABLES == pytest.approx([0.4, 0.1, 0.2, 0.3], abs=0.07)
    assert (actors[:, 1] == actors[:, 2]).mean() == pytest.approx(0.5 + 0.5 * 0.3, abs=0.07)
    assert (samples["valid"][:3, :, :3] == (actors == LEARNER)).all()
    assert not samples["valid"][3, :, :3].any()  # the last card is no choice
    assert not samples["illegal"].any()
    goes_on = before.states.round == 0
    assert (after.members == before.members)[goes_on].all()
    assert (after.members != before.members)[~goes_on].any()


def test_returns_add_up_to_the_bullheads_and_to_the_margin(played):
    before, after, samples, _ = played
    returns, live = samples["returns"][0, :, :3], samples["valid"][0, :, :3]
    first = (before.states.round == 0)[:, None]
    paid = after.states.scores
    margins = paid - (paid.sum(axis=1, keepdims=True) - paid) / 2
    np.testing.assert_allclose(5 * returns[..., 1][live & first], margins[live & first], atol=1e-3)

    ahead, ended = (returns[..., 0] + paid)[live & first], returns[..., 0][live & ~first]
    assert 0 < abs(ahead).min() <= abs(ahead).max() < 0.5  # a fresh critic's value of round 2
    np.testing.assert_allclose(ended, ended.round(), atol=1e-3)
    assert ended.mean() < -1


def test_a_step_of_learning_is_the_torch_trainers(played, monkeypatch, rng):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", bool, raising=False)
    _, _, samples, weights = played
    batch = jax.tree.map(lambda leaf: leaf[samples["valid"]][:640], samples)
    batch["log_prob"] += rng.normal(0, 0.3, 640).astype(np.float32)  # so that some are clipped
    config = replace(CONFIG, epochs=1, batch_size=640, learning_rate=0.01, entropy=0.1)

    peer, fields = updated(config, 0).learner, dict.fromkeys(Batch.__annotations__, batch["valid"])
    peer.reset(weights)
    fields |= {"obs": batch["groups"], "mask": batch["legal"], "log_prob": batch["log_prob"]}
    fields |= {"action": batch["actions"].astype(np.int64), "advantage": batch["advantages"]}
    fields |= {
        "returns": batch["returns"][:, 0],
        "extras": {"margin_returns": batch["returns"][:, 1]},
    }
    given = Batch(**to_tensors(fields, "cpu") | {"rules": RULES})
    expected = peer._ppo_update([given], config, 0)

    # Two devices, each with half of the samples and some that do not count.
    idle = jax.tree.map(lambda leaf: leaf[~samples["valid"]][:100], samples)
    halves = jax.tree.map(
        lambda *two: np.concatenate([x.reshape(2, -1, *x.shape[1:]) for x in two], 1), idle, batch
    )
    update = partial(ppo.ppo_update, TrainState.of(weights), config=config, rules=RULES)
    learnt = jax.vmap(partial(update, now=(0.01, 0.1, 0), key=KEY), axis_name=ppo.DEVICES)
    state, used, figures = jax.jit(learnt)(halves)
    assert used.tolist() == [640, 640]
    del figures["explained_variance"], expected["grad_norm"]
    assert {name: each[1] for name, each in figures.items()} == pytest.approx(expected, rel=1e-2)
    for name, theirs in peer.agent().weights.items():
        moved = np.linalg.norm(theirs - weights[name])
        assert np.linalg.norm(state.weights[name] - theirs) <= 0.03 * moved, name
