"""Exact exploitability, against OpenSpiel's figure for the whole game and a count on Tables."""

import json
import pickle
import random
from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest
from open_spiel.python.algorithms import cfr
from open_spiel.python.algorithms import exploitability as theirs

from nimmt_agents import from_model
from nimmt_env import Rules, Tables, load_agent
from nimmt_env.openspiel import boards, exploitability, load_game, sizes, to_agent, to_policy
from support.commands import bot, nimmt
from support.spiel import ROWS, TOY

THREE = TOY | {"players": 3, "cards": 7, "row_choice": "cheapest"}


def test_it_is_what_trying_every_plan_on_real_tables_gives(rng):
    """With one row and two cards, a seat's only choice is which card to play first."""
    greedy, margins = load_agent("greedy"), defaultdict(list)
    for row, a, b, c, d in permutations(range(1, 7), 5):
        if a < b and c < d:
            position = {"rows": [[row]], "hands": [[a, b], [c, d]]}
            tables = Tables.from_position(position, 2, row_choice="cheapest", **TOY)
            tables.step(np.column_stack([[0, 1], greedy.act(tables.view(1), rng)]))
            tables.step(np.zeros((2, 2), int))
            margins[row, a, b].append(tables.margins[:, 0])
    expected = -np.mean([np.mean(each, axis=0).min() for each in margins.values()])
    found = exploitability("greedy", **TOY)
    assert found.by_seat == pytest.approx([expected] * 2)
    assert expected > 0.1
    assert (found.exact, found.deals) == (True, sum(map(len, margins.values())))


def counting():
    def scores(obs, mask, memory):
        memory = memory + (obs[:, 2:4].sum(axis=1, keepdims=True) * 6).round()
        return np.cos(memory * np.arange(1, mask.shape[1] + 1)), memory

    return from_model(scores, memory=1, sample=True)


def by_seat(seat):
    return seat.hand[-seat.seat % len(seat.hand)]


@pytest.mark.parametrize(
    ("agent", "fields"),
    [("random", ROWS), (counting(), TOY), (by_seat, TOY), ("highest", THREE)],
    ids=["random", "memory", "by seat", "three"],
)
def test_it_is_openspiels_nash_conv_per_player(agent, fields):
    game = load_game(**fields)
    expected = theirs.nash_conv(game, to_policy(agent, game)) / fields["players"]
    assert exploitability(agent, **fields).value == pytest.approx(expected)


def test_a_solved_policy_keeps_its_exploitability_as_an_agent():
    solver = cfr.CFRPlusSolver(game := load_game(**TOY))
    for _ in range(3):
        solver.evaluate_and_update_policy()
    expected = theirs.exploitability(game, policy := solver.average_policy())
    assert exploitability(to_agent(policy), **TOY).value == pytest.approx(expected)


@pytest.mark.parametrize(
    "play",
    [lambda seat: seat.rng.choice(seat.hand), lambda seat, r=random.Random(0): r.choice(seat.hand)],  # noqa: B008
    ids=["rng", "its own"],
)
def test_an_agent_that_makes_random_draws_without_a_policy_is_only_estimated(play):
    with pytest.warns(UserWarning, match="estimated from 100 moves"):
        found = exploitability(play, samples=100, **TOY)
    assert (found.exact, found.samples) == (False, 100)
    assert found.value == pytest.approx(exploitability("random", **TOY).value, abs=0.03)


@pytest.mark.parametrize(
    "fields",
    [
        {"rules": Rules()},
        {"cards": 30},
        {"rounds": 3},
        {"target": 1_000_000},
        {"rows": 1, "cards": 11, "hand_size": 4},
    ],
)
def test_a_large_board_is_refused_before_the_agent_is_loaded(fields):
    with pytest.raises(ValueError, match=r"too large.*tiny, trio, small"):
        exploitability("no such agent", **fields)


def test_the_named_boards_are_within_the_limit():
    assert [sizes.deals(rules) for rules in boards().values()] == [1260, 5040, 10_080]
    for name in boards():
        with pytest.raises(ValueError, match="Unknown agent"):
            exploitability("no such agent", name)


def test_a_result_is_pickled_by_public_names():
    pickled = pickle.dumps(found := exploitability("lowest", cards=6))
    assert pickle.loads(pickled) == found
    assert b"openspiel.exact" not in pickled and b"engine" not in pickled


def test_the_command(tmp_path):
    chatty = bot(tmp_path / "bot.py", "def play(seat):\n    print('hm')\n    return max(seat.hand)")
    found = json.loads(nimmt("exploitability", chatty, "--cards=6", "--rows=1", "--json").stdout)
    assert found["value"] == pytest.approx(exploitability("highest", **TOY).value)
    assert (found["format"], found["version"]) == ("nimmt-exploitability", 1)
    assert (found["exact"], Rules(**found["rules"])) == (True, Rules(**TOY))
    assert "Did you mean 'tiny'" in nimmt("exploitability", "greedy", "--board=tin").stderr
