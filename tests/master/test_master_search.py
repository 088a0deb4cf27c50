"""The master with search."""

from importlib.resources import files

import numpy as np
import pytest

from nimmt_agents.networks.master.search import anchored
from nimmt_env import Driver, Entrant, Tables, load_agent
from support.moments import after, deciders
from support.paths import SAMPLES


def test_the_anchor_gives_way_as_the_samples_grow():
    logits, tried = np.array([[3.0, 1.0, -20.0, -np.inf]]), np.array([[True, True, False, False]])
    agreeing = np.array([[7.3, 7.1, 0, 0]])
    np.testing.assert_allclose(anchored(logits, agreeing, tried, 64), logits)
    few, many = (anchored(logits, np.array([[7, 7.5, 0, 0]]), tried, n) for n in (1, 64))
    assert (few.argmax(), many.argmax()) == (0, 1)
    assert many[0, 1] - many[0, 0] < 5  # which the worths alone would give
    assert many[0, 2:].tolist() == [-20, -np.inf]


def test_it_works_out_a_row_choice_exactly_in_the_last_turn():
    """If it takes row A for 5, the 49 finds room. If it takes another, the 49 takes row A."""
    position = {"rows": [[41, 42, 43, 46, 47], [61], [71], [81]], "hands": [[90], [1], [49]]}
    tables = Tables.from_position(position, players=3)
    tables.step([[0, 0, 0]])
    values = load_agent("master,search=2").values(tables.view(1))[0]
    np.testing.assert_allclose(values[10:14], [5, -1.5, -1.5, -1.5])
    assert np.isinf(values[:10]).all()


@pytest.mark.parametrize(("scores", "takes_a"), [([15, 62, 14], True), ([5, 62, 14], False)])
def test_it_prolongs_a_game_that_it_would_lose_and_ends_one_that_it_wins(scores, takes_a, rng):
    position = {"rows": [[41, 42, 43, 46, 47], [61], [71], [81]], "hands": [[1], [49], [90]]}
    tables = Tables.from_position(position | {"scores": scores}, players=3, target=66)
    tables.step([[0, 0, 0]])
    assert (load_agent("master,search=16").act(tables.view(0), rng)[0] == 10) == takes_a


def test_it_tries_every_row_however_unlikely(rng):
    rows = [[11], [55], [20, 22, 25, 30, 33], [77, 80, 85, 88]]
    position = {"rows": rows, "hands": [[2], [34]], "scores": [10, 50]}
    tables = Tables.from_position(position, players=2, target=66)
    tables.step([[0, 0]])
    searcher, tried = load_agent("master,search=1"), []
    worths = searcher._q_values
    searcher._q_values = lambda view, moves, rng: tried.append(moves) or worths(view, moves, rng)
    searcher.act(tables.view(0), rng)
    assert load_agent("master").policy(tables.view(0))[0, 10:14].min() < 1e-12
    assert tried[0][0, 10:14].all()


def test_its_values_are_closer_than_the_networks(rng):
    tables = after(8, 300, "master-v1", row_choice="cheapest")
    view, before, paid = tables.view(2), tables.margins[:, 2], []
    for slot in (0, 1):
        driver = Driver(copy := tables.copy(), ["master-v1", "master-v1", None, "master-v1"], rng)
        driver.step(np.full((300, 4), slot))
        paid.append(Driver(copy, "master-v1", rng).run().margins[:, 2] - before)
    plain, searched = (
        np.square(load_agent(spec).values(view)[:, :2] - np.transpose(paid)).mean()
        for spec in ("master-v1", "master-v1,search=32")
    )
    assert searched < plain


def test_it_overrules_the_network_only_at_times_and_never_by_hidden_cards(rng):
    view = after(5, 100, row_choice="cheapest").view(1)
    same_to_see = view.sample(rng).view(1)
    agent = load_agent("master,search=8,temperature=0")
    moves, again = (agent.act(each, np.random.default_rng(1)) for each in (view, same_to_see))
    assert (moves == again).all()
    assert 0.6 < (moves == load_agent("master,temperature=0").act(view, rng)).mean() < 0.97


@pytest.mark.parametrize("players", [2, 10])
def test_it_plays_whole_games_and_remembers_only_the_real_rounds(players, rng, uncompiled):
    agent = load_agent("master,search=2")
    Driver(Tables.deal(2, 0, players=players, rounds=3), agent, rng).run()
    assert len(agent.master.encoder.statistics) == 2 * players * (3 + 2)  # last cards, and ends


def test_it_answers_for_seats_that_wait_and_for_none(rng):
    agent, tables = Entrant("search", load_agent("master,search=2")), after(3)
    assert not tables.deciding[:, 0].all()
    for view in (tables.view(0), deciders(tables)[:0]):
        assert len(agent.act(view, rng)) == len(view)
        assert (np.isfinite(agent.ask("values", view)) == view.legal).all()


def test_a_saved_master_searches_and_no_other_network_does():
    assert load_agent(SAMPLES / "master-v3.npz", search=3).samples == 3
    with pytest.raises(ValueError, match="Only a network of policy='master' takes search="):
        load_agent(str(files("nimmt_agents") / "weights" / "champion.npz"), search=3)


@pytest.mark.parametrize("samples", ["-1", "4097", "1.5", "true"])
def test_the_number_of_samples_is_checked(samples):
    with pytest.raises((ValueError, TypeError), match="search must be"):
        load_agent(f"master,search={samples}")


def test_search_without_a_number_is_not_taken_for_the_agent_of_that_name():
    with pytest.raises(ValueError, match="Write each as ,name=value"):
        load_agent("master,search")
