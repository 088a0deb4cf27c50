"""The "entities" observation and its network."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
import torch

from nimmt_agents import evaluate
from nimmt_env import Entrant, Rules, Tables, encoder, load_agent
from nimmt_training import Policy
from support.paths import SAMPLES
from support.reference import VARIANTS
from support.runs import ENTITY

ENTITIES = encoder("entities")
GAMES = [
    *(Rules(variant=variant, players=3) for variant in VARIANTS),
    Rules(players=10, target=30),
    Rules(players=2, cards=7, rows=2, row_size=2, hand_size=2, rounds=3),
]
every_game = pytest.mark.parametrize("rules", GAMES, ids=lambda rules: rules.variant)


def views(rules, every=3):
    """Seat 1's decisions over whole random games."""
    tables, rng, step = (
        Tables.deal(12, 0, rules=rules, backend="numpy"),
        np.random.default_rng(0),
        0,
    )
    while not tables.done.all():
        if (view := tables.view(1)).deciding.any() and not (step := step + 1) % every:
            yield view[view.deciding]
        tables.step(tables.random_actions(rng))


@every_game
def test_an_entry_depends_neither_on_its_batch_nor_on_hidden_cards(rules, rng):
    for view in views(rules):
        together = ENTITIES.encode(view)
        assert ENTITIES.space(rules).contains(together.max(axis=0))
        np.testing.assert_array_equal(ENTITIES.encode(view[0])[0], together[0])
        np.testing.assert_array_equal(ENTITIES.encode(view.sample(rng).view(1)), together)


@pytest.mark.parametrize(
    ("two_ended", "digest"), [(False, "68d63ab3fd98b672"), (True, "9edbb8abf226bfa9")]
)
def test_the_encoding_is_fixed(two_ended, digest):
    games = [rules for rules in GAMES if (rules.variant == "two_ended") == two_ended]
    numbers = (ENTITIES.numbers(view).tobytes() for rules in games for view in views(rules))
    assert hashlib.sha256(b"".join(numbers)).hexdigest()[:16] == digest


@pytest.mark.parametrize(
    ("variant", "extra", "marked"),
    [
        ("classic", {}, [0, 0, 0]),
        ("two_ended", {}, [0, 0, 0]),
        ("jumping_cow", {"marker": 1}, [0, 1, 0]),
    ],
)
def test_only_a_marker_marks_a_row(variant, extra, marked):
    position = {"rows": [[2], [37], [43], [104]], "hands": [[3, 38, 103], [13, 15, 61]]} | extra
    view = Tables.from_position(position, players=2, variant=variant).view(0)
    told = ENTITIES.decode(ENTITIES.encode(view), view.rules)
    assert told["card_on_marked"][0, :3].tolist() == marked


def test_it_tells_cards_scores_and_each_opponent():
    hands = [[11, 12, 13, 14], [21, 22, 23, 24], [41, 42, 43, 44]]
    position = {"rows": [[10], [20], [40], [60]], "hands": hands, "scores": [60, 10, 64]}
    tables = Tables.from_position(position, players=3, target=66, row_choice="cheapest")
    for highest in (3, 2, 1):
        tables.step([[0, 0, highest]])
    read = ENTITIES.decode(ENTITIES.encode(tables.view(0))[0], tables.rules)
    own, second, third = tables.scores[0].tolist()
    assert read["card_number"][:2].tolist() == [14, 0]
    assert read["seat_last"][:4].tolist() == [0, 23, 42, 0]
    assert read["seat_likes_high"][1:3].tolist() == [12, 87]
    assert read["seat_score_under_own"][1] == min(own - second, 50)
    assert read["seat_score_over_own"][2] == third - own
    assert (read["table_score_own"], read["table_score_target"]) == (own, 66)


@every_game
def test_numpy_plays_what_torch_trains(rules, monkeypatch):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", bool, raising=False)
    policy = Policy(replace(ENTITY, rules=rules, table_sizes=(), width=32))
    for weights in policy.model.parameters():
        weights.data += 0.1 * torch.randn(weights.shape, generator=torch.Generator().manual_seed(0))
    agent = policy.agent()
    agent.sample = True
    for view in views(rules):
        found = policy.infer(policy.encoder.encode(view), view.legal)
        logits, margins, probs = found["logits"], found["margins"], np.exp(found["logits"])
        np.testing.assert_allclose(Entrant("it", agent).ask("policy", view), probs, atol=1e-5)
        values = Entrant("it", agent).ask("values", view)
        np.testing.assert_allclose(values[view.legal], 5 * margins[view.legal], atol=1e-4)
        assert len(np.unique(logits[0][view.legal[0]])) == view.legal[0].sum()  # each is told apart


def test_a_version_2_agent_plays_as_it_did_and_can_sample(rng):
    path, view = SAMPLES / "entity-v2.npz", Tables.deal(1, 0)[[0] * 4000].view(0)
    assert evaluate(path, deals=200, seed=0).bullheads == pytest.approx(10.21, abs=0.05)
    greedy, sampling = load_agent(path), load_agent(path, sample=True)
    probs = sampling.policy(view[0])[0]
    assert set(greedy.act(view, rng)) == {probs.argmax()}
    shares = np.bincount(sampling.act(view, rng), minlength=15) / 4000
    np.testing.assert_allclose(shares, probs, atol=0.03)
