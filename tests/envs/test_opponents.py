"""Pools of opponents, and changing them."""

import copy
from collections import defaultdict

import gymnasium
import numpy as np
import pytest

from nimmt_env import SoloBatch
from support import spy
from support.forms import ID, same
from support.spy import Spy


def play(solo, steps):
    for _ in range(steps):
        solo.restart(solo.step(solo.masks().argmax(axis=1))[1])
    return solo.observe()


def seats(agent):
    """By table and game, the seats that it held."""
    held = defaultdict(set)
    for table, seat, game, *_ in agent.decisions:
        held[table, game].add(seat)
    return held


def test_a_pool_is_drawn_by_weight_for_each_game():
    often, seldom, never = Spy(), Spy(), Spy()
    (solo := SoloBatch(300, {often: 3, seldom: 1, never: 0}, row_choice="cheapest")).reset(0)
    play(solo, 20)
    games = seats(often), seats(seldom)
    assert len(games[0]) + len(games[1]) == len(games[0] | games[1]) == 600
    assert len(games[1]) / 600 == pytest.approx(0.25, abs=0.05) and not never.decisions
    assert all(held == {1, 2, 3} for held in (games[0] | games[1]).values())
    assert {table for table, _ in games[0]} & {table for table, _ in games[1]}


def test_each_seat_may_have_a_pool_of_its_own():
    pool = {(agent := Spy()): 1, "greedy": 1}
    (solo := SoloBatch(50, ["lowest", pool, pool])).reset(0)
    play(solo, 1)
    assert set(map(frozenset, seats(agent).values())) == set(map(frozenset, [{2}, {3}, {2, 3}]))


def test_a_seed_fixes_the_draws_and_a_pool_of_one_is_that_opponent():
    def played(opponents):
        (solo := SoloBatch(20, opponents)).reset(3)
        return play(copy.deepcopy(solo), 25)

    assert same(played({"random": 1, "lowest": 1}), played({"random": 1, "lowest": 1}))
    assert same(played({"random": 2}), played("random"))


def test_a_change_waits_for_each_tables_next_game_and_closes_the_old_agent():
    (solo := SoloBatch(30, "support.spy:Spy")).reset(0)
    old, new = spy.MADE[-1], Spy()
    play(solo, 5)
    solo.opponents = new
    play(solo, 6)
    assert not old.closed and new.decisions
    play(solo, 10)
    assert old.closed == 1 and len(old.rounds) == 90
    assert max(game for _, game in seats(old)) < min(game for _, game in seats(new))
    solo.opponents = "greedy"
    solo.reset()
    assert not new.closed  # its owner may seat it again
    solo.close()
    assert old.closed == new.closed == 1


@pytest.mark.parametrize(
    ("opponents", "message"),
    [
        ({"greedy": -1}, "weight of 0 or more"),
        ({"greedy": np.nan}, "weight of 0 or more"),
        ({0.5: "greedy"}, "weight of 0 or more"),
        ({}, "above 0"),
        ({"gredy": 1}, "Did you mean 'greedy'"),
        (["greedy"] * 2, "one opponent, or 3"),
    ],
)
def test_a_bad_change_changes_nothing(opponents, message):
    env, clone = (gymnasium.make(ID, opponents="lowest") for _ in range(2))
    with pytest.raises(ValueError, match=message):
        env.set_wrapper_attr("opponents", opponents)
    assert env.unwrapped.opponents == "lowest"
    env.reset(seed=0), clone.reset(seed=0)
    assert same(env.step(0), clone.step(0))
