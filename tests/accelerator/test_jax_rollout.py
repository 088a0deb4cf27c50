"""A rollout plays the games that stepping numpy's tables does."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_play import KEY, SHORT, TABLES, assert_same, at, deal, quickly

import nimmt_env
from nimmt_env import Outcome, Phase
from nimmt_env.jax import AutoReset, make, rollout

pytestmark = quickly
ROUNDS = 4


@cache
def player(env):
    @jax.jit
    def policy(view, key):
        slots = view.random_actions(key)
        return env.from_slots(slots, view), {"slot": slots, "obs": env.observe(view)}

    return jax.jit(lambda states: rollout(env, policy, states, KEY, ROUNDS))


def follow(env, tables, turn, going):
    """Checks one turn of a Rollout on numpy's tables, at those whose round is `going` on."""
    rules, players, began = env.rules, env.rules.players, tables.round
    paid, moves = np.zeros((TABLES, rules.seats), np.float32), turn.notes["slot"]
    steps = [(range(players), moves[:, :players])]
    steps += [([n], moves[:, [n] * players]) for n in range(players, moves.shape[1])]
    for calls, slots in steps:
        playing = (tables.phase == Phase.PLAY) == (calls[0] == 0)
        due = going & ~tables.done & (tables.round == began) & playing
        for call in calls:
            view = tables.view(turn.seat[:, call])
            assert_same(turn.asked[:, call], due)
            assert view.deciding[due].all()
            assert call >= players or (view.seat == call).all()
            assert_same(turn.notes["obs"][due, call], env.encoder.encode(view)[due])
            sent = nimmt_env.action_encoding(env.actions).from_slots(moves[due, call], view[due])
            np.testing.assert_array_equal(turn.action[due, call], sent)
        paid += tables.step(slots, idle=~due)
    outcome = Outcome(rules, paid, tables.scores, tables.done & going)
    assert_same(turn.reward, nimmt_env.reward_function(env.reward, rules)(outcome).astype("f"))
    assert_same(turn.margin, -nimmt_env.reward_function("relative", rules)(outcome))
    assert_same(turn.done, outcome.finished)
    return going & ~tables.done & (tables.round == began)


def check(env, tables):
    after, played = jax.device_get(player(env)(env.from_tables(tables)))
    for number, turns in enumerate(np.split(np.arange(len(played.done)), ROUNDS)):
        going = ~tables.done
        for turn in turns:
            going = follow(env, tables, at(played._replace(final=None), turn), going)
        final = at(played.final, number)
        assert not going.any()
        assert_same((final.scores, final.done), (tables.scores, tables.done))
        tables._engine.new_game(tables.done)
    assert_same(after, env.from_tables(tables))
    assert not played.illegal.any()
    return played


CHEAPEST = {"variant": "tactics", "players": 2, "target": 15, "row_choice": "cheapest"}
ENVS = {
    "set rounds": SHORT,
    "target": make(**CHEAPEST, actions="card", reward="win"),
    "one round": AutoReset(make(players=5, hand_size=4, actions="card", reward="relative")),
    "flip": make(variant="flip", players=3, actions="card"),
    "pro": make(variant="pro", players=2, rounds=2),
    "buffalo": make(variant="buffalo", players=3),
}


@pytest.mark.parametrize("name", ENVS)
def test_a_rollout_equals_stepping(name):
    assert check(ENVS[name], deal(ENVS[name])).done.sum() >= TABLES


@pytest.mark.parametrize(
    ("rules", "turns", "calls"),
    [({}, 10, 5), ({"row_choice": "cheapest"}, 10, 4), ({"variant": "pro"}, 20, 8)],
)
def test_the_turns_and_calls_follow_from_the_rules(rules, turns, calls):
    def asked(keys):
        return rollout(env, lambda view, _: view.seat, jax.vmap(env.reset)(keys), KEY)[1].asked

    env = make(**rules)
    assert jax.eval_shape(asked, jax.random.split(KEY, TABLES)).shape == (turns, TABLES, calls)


def test_tables_may_come_in_mid_round_in_mid_turn_or_finished(rng):
    tables = deal(SHORT)
    for step in range(TABLES):
        tables.step(tables.random_actions(rng), idle=np.arange(TABLES) <= step)
    assert set(tables.phase) == {Phase.PLAY, Phase.ROW, Phase.OVER}
    assert set(tables.turn[~tables.done]) == {0, 1, 2}
    check(SHORT, tables)


def test_an_impossible_position_is_not_played_as_another_deal():
    def lay(rows):
        return SHORT.from_position({"rows": rows, "hands": np.arange(1, 10).reshape(3, 3)})

    rows = np.arange(TABLES)[:, None, None] + np.array([[1], [50], [70], [85]])
    _, played = player(SHORT)(jax.vmap(lay)(rows))
    first_round, possible = slice(SHORT.rules.hand_size), rows[:, 0, 0] > 9
    assert_same(played.asked[first_round].any(axis=(0, 2)), possible)
    assert not played.reward[first_round, ~possible].any()


def test_illegal_actions_are_flagged_only_where_asked_and_replaced_as_in_a_step():
    @jax.jit
    def play(states, shift):
        def policy(view, key):
            return view.routine_actions(0, key) + shift

        return rollout(SHORT, policy, states, KEY)[1]

    plain, wild = (play(SHORT.from_tables(deal(SHORT)), shift) for shift in (0, 256))
    assert_same(wild, plain._replace(action=plain.action + 256, illegal=plain.asked))
    assert not plain.illegal.any()


def test_bad_rollouts_are_named():
    states = SHORT.from_tables(deal(SHORT))
    for given, policy, error, message in [
        (at(states, 0), None, ValueError, "batch of tables"),
        (states, "greedy", TypeError, "jax_policy"),
        (states, lambda view, key: view.hand, ValueError, rf"shape \({TABLES},\)"),
        (states, lambda view, key: view.seat / 2, TypeError, "whole numbers"),
        (states, lambda view, key: (view.seat, jnp.ones(3)), ValueError, "a line for each"),
    ]:
        with pytest.raises(error, match=message):
            jax.eval_shape(lambda s, policy=policy: rollout(SHORT, policy, s, KEY), given)
