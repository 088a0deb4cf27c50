"""A master with a network for each of several variants."""

from dataclasses import replace

import numpy as np
import pytest

from nimmt_agents.networks import Master
from nimmt_env import Rules, Tables, load_agent
from nimmt_training import Policy
from support.runs import MASTER, updated

pytestmark = pytest.mark.usefixtures("uncompiled")


def fresh(seed=0, width=8, **rules):
    return Policy(replace(MASTER, width=width, rules=Rules(**rules)), seed).agent()


@pytest.fixture
def parts():
    names = "classic", "pro", "flip"
    return {name: fresh(seed, variant=name) for seed, name in enumerate(names)}


@pytest.fixture
def file(parts, tmp_path):
    Master.combined(*parts.values()).save(path := tmp_path / "all.npz")
    return path


def test_each_network_plays_its_own_variant_and_no_other_is_played(parts, file):
    for options in ({}, {"temperature": 0.5}):
        combined = load_agent(file, **options)
        for variant, part in parts.items():
            view = Tables.deal(6, 0, variant=variant).view(0)
            view = view[view.deciding]
            np.testing.assert_allclose(combined.values(view), part.values(view), atol=2e-3)
    with pytest.raises(ValueError, match="2 more variants"):
        combined.check(Rules(variant="tactics"))


def test_a_search_imagines_the_network_of_the_variant(parts, file):
    view, rng = Tables.deal(40, 0, variant="flip").view(0), np.random.default_rng(0)
    imagined = (each.imagined(0).act(view, rng) for each in (load_agent(file), parts["flip"]))
    assert np.equal(*imagined).mean() > 0.9


def test_its_file_holds_16_bits_and_is_saved_again_whole(file, tmp_path):
    load_agent(file).save(again := tmp_path / "again.npz")
    with np.load(file) as first, np.load(again) as second:
        assert first["pro/card"].dtype == np.float16 and set(first) == set(second)


@pytest.mark.parametrize("variant", ["classic", "pro"])
def test_a_run_starts_from_the_network_of_its_variant(variant, parts, file):
    config = replace(MASTER, rules=Rules(variant=variant), start=str(file))
    begun = updated(config, 0).agent()
    np.testing.assert_allclose(begun.weights["card"], parts[variant].weights["card"], atol=2e-3)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({}, "another of the nine"),
        ({"variant": "pro"}, "another of the nine"),
        ({"variant": "flip", "width": 4}, "width of 8"),
        ({"variant": "flip", "row_choice": "cheapest"}, "row_choice"),
    ],
)
def test_networks_that_do_not_go_together_are_refused(other, message):
    with pytest.raises(ValueError, match=message):
        Master.combined(fresh(), fresh(variant="pro"), fresh(**other))


def test_a_file_that_lacks_a_matrix_of_one_network_is_damaged(file):
    with np.load(file) as stored:
        kept = {name: stored[name] for name in stored if name != "pro/habits"}
    np.savez(file, **kept)
    with pytest.raises(ValueError, match="damaged"):
        load_agent(file)
