"""The examples, run small."""

from pathlib import Path

import pytest

import ismcts
import language_model
import mirror_descent
import opponent_model
import psro
import recurrent_policy
import set_transformer
from support.paths import ROOT


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_an_example_is_short(path):
    assert len(path.read_text().splitlines()) < 100


@pytest.mark.slow
def test_the_recurrent_policy_learns():
    margins = {result.agent: result.margin for result in recurrent_policy.main(60, 100).ranking}
    assert margins["recurrent"] < margins["random"] - 3


@pytest.mark.slow
@pytest.mark.parametrize("example", [set_transformer, mirror_descent], ids=lambda e: e.__name__)
def test_an_example_learns_in_the_league(example):
    small = {"threads": 1, "tables": 256, "batch_size": 256, "width": 16, "evaluate_deals": 10}
    assert example.main(80_000, **small).margin < 0.5  # random has 7.5
    assert len(Path(example.__file__).read_text().splitlines()) < 80


@pytest.mark.slow
def test_the_tree_search_beats_greedy():
    result = ismcts.main(iterations=200, deals=100)
    assert result.margin + result.margin_ci < 0


@pytest.mark.slow
def test_psro_lowers_the_exact_exploitability():
    found = psro.main(iterations=2, steps=60_000, games=4000)
    assert found[-1] < 0.6 * found[0]
    assert len(Path(psro.__file__).read_text().splitlines()) < 60


def test_a_language_model_that_says_nothing_is_retired():
    with pytest.warns(UserWarning, match="no one legal move"):
        assert language_model.main(lambda prompt: "Hello!", deals=3).retired == ("model",)


@pytest.mark.slow
def test_learning_the_opponents_pays():
    blind, learning = opponent_model.main(samples=8, deals=6).values()
    assert learning.bullheads + learning.bullheads_ci < blind.bullheads
