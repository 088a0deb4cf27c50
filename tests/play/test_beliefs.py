"""Sampling the hidden cards by weights."""

import numpy as np
import pytest
from scipy.stats import chisquare

from nimmt_env import Tables
from support.forms import every_variant, same


def copies(count, seat=0, **rules):
    view = Tables.deal(1, 0, **rules).view(seat)[[0] * count]
    return view, np.ones((count, view.rules.players - 1, view.rules.cards + 1))


def held(view, weights):
    """(N, next seats, cards + 1): who was dealt what."""
    hands = view.sample(np.random.default_rng(0), weights=weights).hands
    others = np.roll(hands, -view.seat[0], axis=1)[:, 1:]
    return (others[..., None] == np.arange(view.rules.cards + 1)).any(axis=2)


@pytest.mark.parametrize("rules", [{"players": 3}, {"players": 4, "variant": "tactics"}])
@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_even_weights_deal_evenly(rules, scale):
    view, weights = copies(2000, **rules)
    for counts in held(view, weights * scale).sum(axis=0):
        assert chisquare(counts[view.unseen[0]]).pvalue > 1e-4


def test_probabilities_come_out_as_given():
    view, weights = copies(6000, seat=2)
    unseen = np.flatnonzero(view.unseen[0])
    probs = np.random.default_rng(1).random((3, 90)) ** 2
    probs[:, :3] = 0
    probs *= 9 / probs.sum(axis=1, keepdims=True)
    probs[:, :3] = [[0.9, 0.1, 0], [0.1, 0.4, 0.5], [0, 0.5, 0.5]]
    weights[..., unseen] = probs
    assert abs(held(view, weights).mean(axis=0)[:, unseen] - probs).max() < 0.025


def test_one_likely_card_comes_out_as_given():
    view, weights = copies(4000, players=2)
    likely = view.unseen[0].argmax()
    weights[...], weights[..., likely] = 9.2 / 89, 0.8
    assert held(view, weights)[:, 0, likely].mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("rules", [{}, {"hand_size": 2}, {"variant": "tactics"}, {"players": 10}])
def test_a_belief_in_a_few_deals_comes_out_as_given(rules):
    view, weights = copies(4000, **rules)
    weights[...] = held(view[:3], None).mean(axis=0)
    assert abs(held(view, weights).mean(axis=0) - weights[0]).max() < 0.03


def test_even_weights_favour_no_pair_of_cards():
    view, weights = copies(4000, players=3, cards=16, hand_size=3)
    hands = held(view, weights)[:, 0, view.unseen[0]].astype(int)
    assert chisquare((hands.T @ hands)[np.triu_indices(9, 1)]).pvalue > 1e-4


def test_each_entry_has_its_own_weights_and_zero_means_never():
    view, weights = copies(200, seat=3)
    weights[::2, 0, 50:] = weights[1::2, 0, :50] = 0
    dealt = held(view, weights)
    assert not dealt[::2, 0, 50:].any() and not dealt[1::2, 0, :50].any()
    assert dealt[::2, 1, 50:].any()


@pytest.mark.parametrize("players", [3, 10])
def test_a_tight_fit_is_always_found(players):
    """Each seat may have its true cards, and a few that others need."""
    tables, rng = Tables.deal(150, 3, players=players), np.random.default_rng(0)
    weights = (rng.random((150, players - 1, 105)) < 0.1) * rng.lognormal(0, 4, (150, 1, 105))
    np.put_along_axis(weights, tables.hands[:, 1:], 1e-3, axis=2)
    hands = tables.view(0).sample(rng, weights=weights).hands
    assert np.take_along_axis(weights, hands[:, 1:], axis=2).all()
    assert (np.diff(np.sort(hands.reshape(150, -1)), axis=1) > 0).all() and hands.all()


@every_variant
def test_a_weighted_sample_looks_the_same_in_every_phase(variant):
    tables, rng = Tables.deal(12, 5, variant=variant, players=5), np.random.default_rng(0)
    while not tables.done.all():
        tables.step(tables.random_actions(rng))
        view = tables.view(rng.integers(5, size=12))
        sample = view.sample(rng, weights=rng.random((12, 4, 105)) ** 8 * view.unseen[:, None])
        seen = sample.view(view.seat)
        for name in ("hand", "known_hands", "rows", "legal", "unseen", "history", "extras"):
            assert same(getattr(view, name), getattr(seen, name)), name
        assert same(sample.hands > 0, tables.hands > 0)
        cards = np.sort(sample.hands.reshape(12, -1))
        assert ((np.diff(cards, axis=1) > 0) | (cards[:, 1:] == 0)).all()


def spoilt(value):
    weights = np.ones((2, 3, 105))
    weights[1, 2, 7] = value
    return weights


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones((2, 4, 105)), r"shape \(2, 3, 105\)"),
        (np.ones((3, 105)), "shape"),
        (spoilt(-1), "at least 0"),
        (spoilt(np.nan), "finite"),
        (spoilt(np.inf), "finite"),
        (np.full((2, 3, 105), "1"), "numbers"),
        (np.zeros((2, 3, 105)), "No deal fits"),
        (np.ones((2, 3, 105)) * (np.arange(105) < 25), "No deal fits the weights of entry 0"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises((ValueError, TypeError), match=message):
        copies(2)[0].sample(np.random.default_rng(0), weights=weights)
