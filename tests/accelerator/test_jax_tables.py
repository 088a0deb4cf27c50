"""States from positions, and to and from Tables."""

import jax
import numpy as np
import pytest
from jax_play import ENV, SHORT, TABLES, assert_same, at, deal, each, moments, quickly

import nimmt_env.jax
from nimmt_env import Tables
from support.forms import TOO_LOW

pytestmark = quickly


def test_stepped_states_convert_to_numpys_tables_and_are_drawn_alike(rng):
    tables = deal(SHORT)
    states = SHORT.from_tables(tables)
    while not tables.done.all():
        actions = tables.random_actions(rng)
        tables.step(actions)
        states = each(SHORT.step)(states, actions)
        copy = SHORT.to_tables(states)
        assert_same(SHORT.from_tables(copy), SHORT.from_tables(tables))
        assert_same(copy.legal, tables.legal)
        assert_same(copy.view(1).queue, tables.view(1).queue)
        for table in range(TABLES):
            assert str(copy.draw(table)) == str(tables.draw(table))


def test_the_copy_goes_on_to_the_same_deals(rng):
    for tables in moments(SHORT, rng):
        copy = SHORT.to_tables(SHORT.from_tables(tables))
        while not tables.done.all():
            actions = tables.random_actions(rng)
            assert_same(copy.step(actions), tables.step(actions))
            assert_same(copy.hands, tables.hands)


def test_an_agent_plays_one_jax_table(rng):
    agent, state = nimmt_env.load_agent("heuristic"), ENV.from_position(TOO_LOW)
    for _ in range(2):
        tables, actions = ENV.to_tables(state), np.zeros(4, int)
        seats = np.flatnonzero(tables.deciding[0])
        actions[seats] = agent.act(tables.view(seats, 0 * seats), rng)
        state = ENV.step(state, actions)
        assert not state.illegal.any()
    assert state.done
    assert "game over" in str(ENV.to_tables(state).draw())


def test_only_tables_of_the_same_rules_convert():
    with pytest.raises(ValueError, match="players=3"):
        ENV.from_tables(deal(SHORT))
    with pytest.raises(TypeError, match=r"Tables\.deal"):
        ENV.from_tables(deal(ENV).view(0))


def padded(position):
    def block(lines, width):
        return np.array([line + [0] * (width - len(line)) for line in lines])

    scores = np.array(position.get("scores", [0] * 4))
    return {
        "rows": block(position["rows"], 5),
        "hands": block(position["hands"], 10),
        "scores": scores,
    }


def test_a_position_is_laid_out_as_in_numpy_from_lists_or_traced_arrays():
    position = TOO_LOW | {"hands": [[99, 30], [3, 4], [61, 1], [62, 104]], "scores": [1, 2, 3, 300]}
    expected = at(ENV.from_tables(Tables.from_position(position)), 0).replace(key=None)
    assert_same(ENV.from_position(position).replace(key=None), expected)
    assert_same(ENV.from_position(padded(position)).replace(key=None), expected)
    assert_same(traced(padded(position)).replace(key=None), expected)


@pytest.mark.parametrize("variant", ["pro", "mountain", "buffalo"])
def test_a_position_with_more_than_cards_is_laid_out_on_the_host(variant):
    env = nimmt_env.jax.make(variant=variant)
    position = deal(env)._engine.position(3)
    expected = at(env.from_tables(Tables.from_position(position, rules=env.rules)), 0)
    assert_same(env.from_position(position).replace(key=None), expected.replace(key=None))
    with pytest.raises(ValueError, match="laid out on the host"):
        jax.jit(env.from_position)(padded(TOO_LOW))


traced = jax.jit(ENV.from_position)
OTHER_HANDS, OTHER_ROWS = TOO_LOW["hands"][1:], TOO_LOW["rows"][1:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hands": [[37], *OTHER_HANDS]}, "appears 2 times"),
        ({"hands": [[105], *OTHER_HANDS]}, "from 1 to 104"),
        ({"hands": [[256 + 30], *OTHER_HANDS]}, "from 1 to 104"),
        ({"hands": [[30, -1], *OTHER_HANDS]}, "from 1 to 104"),
        ({"hands": [[30, 31], *OTHER_HANDS]}, "same number"),
        ({"hands": [[]] * 4}, "same number"),
        ({"rows": [[14, 12], *OTHER_ROWS]}, "must ascend"),
        ({"rows": [[12, 0, 14], *OTHER_ROWS]}, "from 1 to 104"),
        ({"rows": [[], *OTHER_ROWS]}, "1 to 5 cards"),
        ({"scores": [0, 0, 0, -1]}, "A score"),
        ({"scores": [0, 0, 0, 10**6 + 1]}, "A score"),
    ],
)
def test_an_impossible_position_raises_or_if_traced_is_finished_and_flagged(change, message):
    with pytest.raises(ValueError, match=message):
        ENV.from_position(TOO_LOW | change)
    state = traced(padded(TOO_LOW | change))
    assert state.done
    assert state.illegal.all()
    assert ENV.step(state, [0] * 4).done


def test_the_form_of_a_position_is_checked_even_if_traced():
    good = padded(TOO_LOW)
    for position, error, message in [
        (good | {"hands": good["hands"][:3]}, ValueError, "4 entries"),
        (good | {"rows": np.ones((4, 6), int)}, ValueError, "at most 5"),
        (good | {"rows": good["rows"] / 1}, TypeError, "whole numbers"),
        (good | {"score": good["scores"]}, ValueError, "Did you mean 'scores'"),
        ({"rows": good["rows"]}, TypeError, "rows and hands"),
    ]:
        with pytest.raises(error, match=message):
            traced(position)
