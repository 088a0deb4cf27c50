"""Bad input gets an error that names the cause, and changes nothing."""

from contextlib import contextmanager
from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import nimmt_env
from nimmt_env import BatchEnv, Rules
from support.forms import (
    AEC,
    SB3,
    TOO_LOW,
    WAIT,
    Batch,
    Parallel,
    Single,
    Vector,
    both_backends,
    every_form,
    same,
)

ROWS, HANDS = [[1], [2], [3], [4]], [[11], [12], [13], [14]]


def under_way(form, **options):
    game = form(**options)
    game.reset(seed=0)
    return game


@contextmanager
def refused(game, error, message):
    """The error is raised, and the game and its later deals go on as an untouched copy's do."""
    clone = deepcopy(game)
    with pytest.raises(error, match=message):
        yield
    assert same(game.run(3), clone.run(3))
    assert same(game.reset(), clone.reset())


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"players": 1}, ValueError, "from 2 to 10"),
        ({"players": 11}, ValueError, "from 2 to 10"),
        ({"players": 4.0}, TypeError, "players must be a whole number"),
        ({"players": True}, TypeError, "whole number"),
        ({"rounds": 0}, ValueError, "rounds must be from 1"),
        ({"target": "66"}, TypeError, "target must be a whole number"),
        ({"cards": 105}, ValueError, "from 3 to 104"),
        ({"rows": 9}, ValueError, "from 1 to 8"),
        ({"row_size": 0}, ValueError, "from 1 to 10"),
        ({"hand_size": 26}, ValueError, "need 108 cards"),
        ({"row_choice": "cheap"}, ValueError, "Did you mean 'cheapest'"),
        ({"variant": "bufalo"}, ValueError, "Did you mean 'buffalo'"),
        ({"variant": "pro", "players": 7}, ValueError, "pro game, players must be from 2 to 6"),
        ({"variant": "buffalo", "target": 66}, ValueError, "exactly one round"),
        ({"variant": "buffalo", "rounds": 2}, ValueError, "exactly one round"),
        ({"variant": "flip", "rows": 3}, ValueError, "standard board"),
    ],
)
def test_impossible_rules(fields, error, message):
    for make in (Rules, nimmt_env.parallel_env):
        with pytest.raises(error, match=message):
            make(**fields)


@every_form
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"num_players": 3}, TypeError, "Did you mean 'players'"),
        ({"rewards": "win"}, TypeError, "Did you mean 'reward'"),
        ({"rules": "classic"}, TypeError, "must be a nimmt_env.Rules"),
        ({"rules": {"player": 3}}, TypeError, "Did you mean 'players'"),
        ({"actions": "cards"}, ValueError, "Did you mean 'card'"),
        ({"actions": ["card"]}, ValueError, "Unknown action encoding"),
        ({"observation": "plane"}, ValueError, "Did you mean 'planes'"),
        ({"observation": len}, TypeError, "an object with space"),
        (
            {"observation": SimpleNamespace(space=lambda rules: Discrete(2), encode=len)},
            TypeError,
            "must return a Box",
        ),
        ({"reward": "wins"}, ValueError, "Did you mean 'win'"),
        ({"illegal": "Raise"}, ValueError, "Did you mean 'raise'"),
        ({"backend": "numbah"}, ValueError, "Did you mean 'numba'"),
        ({"backend": "numpy", "threads": 2}, ValueError, "one thread"),
        ({"threads": 0}, ValueError, "threads must be from 1"),
        ({"record": True}, TypeError, "a file's path"),
    ],
)
def test_bad_options(form, options, error, message):
    with pytest.raises(error, match=message):
        form(**options)


@pytest.mark.parametrize(
    ("form", "options", "error", "message"),
    [
        (Parallel, {"mask_in": "infos"}, ValueError, "Did you mean 'info'"),
        (AEC, {"maskin": "info"}, TypeError, "Did you mean 'mask_in'"),
        (Parallel, {"observation": None}, TypeError, "observation must be"),
        (Parallel, {"render_mode": "rgb-array"}, ValueError, "Did you mean 'rgb_array'"),
        (Single, {"opponent": "greedy"}, TypeError, "Did you mean 'opponents'"),
        (Single, {"opponents": "gredy"}, ValueError, "Did you mean 'greedy'"),
        (SB3, {"opponents": ["greedy"] * 2}, ValueError, "one opponent, or 3"),
        (Vector, {"autoreset_mode": "same_step"}, ValueError, "Did you mean 'SameStep'"),
        (Batch, {"autoreset": "no"}, TypeError, "True or False"),
    ],
)
def test_bad_options_of_one_form(form, options, error, message):
    with pytest.raises(error, match=message):
        form(**options)


@pytest.mark.parametrize("tables", [0, 2.0, 10**9, None])
def test_a_bad_number_of_tables(tables):
    with pytest.raises((ValueError, TypeError), match="number of tables"):
        BatchEnv(tables)


@pytest.mark.parametrize(
    ("rules", "change", "error", "message"),
    [
        ({}, {"hands": [[1], [12], [13], [14]]}, ValueError, "Card 1 appears 2 times"),
        ({}, {"rows": [[5, 6, 7, 8, 9, 10], *ROWS[1:]]}, ValueError, "holds 1 to 5"),
        ({}, {"rows": [[], *ROWS[1:]]}, ValueError, "holds 1 to 5"),
        ({}, {"rows": [[6, 5], *ROWS[1:]]}, ValueError, "must ascend"),
        ({}, {"rows": ROWS[1:]}, ValueError, "4 entries"),
        ({}, {"rows": [1, 2, 3, 4]}, TypeError, "a row must be a list"),
        ({}, {"hands": [[10, 11], *HANDS[1:]]}, ValueError, "same number of cards"),
        ({}, {"hands": [[]] * 4}, ValueError, "1 to 10"),
        ({}, {"hands": [[105], *HANDS[1:]]}, ValueError, "from 1 to 104"),
        ({}, {"hands": [[11.0], *HANDS[1:]]}, TypeError, "whole number"),
        ({}, {"hands": "1234"}, TypeError, "must be a list"),
        ({}, {"scores": [0, 0, 0]}, ValueError, "4 entries"),
        ({}, {"scores": [0, 0, 0, -1]}, ValueError, "A score must be from 0"),
        ({"target": 66}, {"scores": [66, 0, 0, 0]}, ValueError, "from 0 to 65"),
        ({"variant": "tactics"}, {"hands": [[45], *HANDS[1:]]}, ValueError, "from 1 to 44"),
        ({"variant": "pro"}, {"first": 4}, ValueError, "first must be from 0 to 3"),
        ({"variant": "even_odd"}, {"marker": 4}, ValueError, "marker must be from 0 to 3"),
        ({"variant": "mountain"}, {"direction": 0}, ValueError, "direction must be"),
        (
            {"variant": "jumping_cow"},
            {"rows": [[5, 6, 7, 8, 9], *ROWS[1:]], "marker": 0},
            ValueError,
            "cow fills a slot",
        ),
        ({"variant": "buffalo"}, {}, ValueError, "add pile"),
        (
            {"variant": "buffalo"},
            {"pile": [9], "specials": ["stop"] * 3},
            ValueError,
            "two of each",
        ),
        ({"variant": "buffalo"}, {"pile": [9], "specials": ["stopp"]}, ValueError, "mean 'stop'"),
        ({"variant": "buffalo"}, {"pile": [9], "scores": [1, 2, 1, 1, 0]}, ValueError, "one score"),
    ],
)
def test_impossible_positions(rules, change, error, message):
    game = under_way(Batch, **rules)
    with refused(game, error, message):
        game.reset(seed=1, options={"rows": ROWS, "hands": HANDS} | change)


@every_form
@pytest.mark.parametrize(
    ("seed", "options", "error", "message"),
    [
        (1, {"rows": ROWS}, ValueError, "add hands"),
        (1, [ROWS, HANDS], TypeError, "options must be a dict|one dict"),
        (-1, None, ValueError, "seed must be at least 0"),
        (1.5, None, TypeError, "seed must be a whole number"),
        ([1, 2], None, (TypeError, ValueError), "one per table|whole number"),
    ],
)
def test_bad_resets(form, seed, options, error, message):
    game = under_way(form)
    with refused(game, error, message):
        game.reset(seed=seed, options=options)


@pytest.mark.parametrize("mask", [[True], [1, 0, 1], None])
def test_a_bad_reset_mask(mask):
    game = under_way(Vector)
    with refused(game, ValueError, r"bool array of shape \(3,\)"):
        game.reset(options={"reset_mask": mask})


@every_form
def test_an_unknown_reset_option_only_warns(form):
    game = form()
    with pytest.warns(UserWarning, match="Did you mean 'scores'"):
        game.reset(options=TOO_LOW | {"score": [1, 2, 3, 4]})
    assert game.view().hand[0, 0] == 30 and not game.view().scores.any()


@every_form
@pytest.mark.parametrize("actions", ["slot", "card"])
@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (-1, ValueError, "Actions run from 0"),
        (256, ValueError, "Actions run from 0"),
        (1.5, TypeError, "whole number"),
        (True, TypeError, "whole number"),
        ("3", TypeError, "whole number"),
        (None, (ValueError, TypeError), "no action|whole number"),
        ([0, 1], (ValueError, TypeError), "must have shape|one whole number"),
    ],
)
def test_malformed_actions_raise_even_when_illegal_ones_do_not(
    form, actions, action, error, message
):
    game = under_way(form, actions=actions)
    with refused(game, error, message):
        game.send(np.full(game.mask.shape[:-1] + np.shape(action), action).tolist())


@every_form
@both_backends
@pytest.mark.parametrize("actions", ["slot", "card"])
def test_an_illegal_action_can_be_made_to_raise(form, backend, actions):
    opponents = {"opponents": "random"} if issubclass(form, Single) else {}
    game = under_way(form, illegal="raise", backend=backend, actions=actions, **opponents)
    sent = np.array(game.mask.argmax(axis=-1))
    sent.flat[-1] = game.mask.argmin(axis=-1).flat[-1]
    with refused(game, ValueError, "is illegal for seat .* mask allows"):
        game.send(sent)


@pytest.mark.parametrize("action", [3, np.uint8(3), np.int64(3), np.array(3)])
@pytest.mark.parametrize("form", [Parallel, AEC, Single])
def test_any_kind_of_integer_is_an_action(form, action):
    game, clone = under_way(form), under_way(form)
    sent, plain = ([action] * 4, [3] * 4) if form is Parallel else (action, 3)
    assert all(same(game.send(sent), clone.send(plain)) for _ in range(1 + 3 * (form is AEC)))


@pytest.mark.parametrize(
    ("form", "call", "error", "message"),
    [
        (Parallel, lambda env: env.step([0, 0, 0, 0]), TypeError, "dict by agent name"),
        (Parallel, lambda env: env.step({"player_0": 0}), ValueError, "no action for player_1"),
        (Parallel, lambda env: env.step({"player1": 0}), ValueError, "mean 'player_1'"),
        (Parallel, lambda env: env.view("Player_2"), ValueError, "mean 'player_2'"),
        (Parallel, lambda env: env.action_space("player0"), ValueError, "mean 'player_0'"),
        (AEC, lambda env: env.observation_space("player0"), ValueError, "mean 'player_0'"),
        (AEC, lambda env: env.observe("player3"), ValueError, "mean 'player_3'"),
        (AEC, lambda env: env.step(10**30), ValueError, "out of range"),
        (Batch, lambda env: env.step([[0] * 4, [0] * 4, [0]]), ValueError, "uneven lists"),
        (Batch, lambda env: env.step(np.zeros((4, 3), int)), ValueError, r"shape \(3, 4\)"),
        (Batch, lambda env: env.view(4), ValueError, "seat must be from 0 to 3"),
        (Batch, lambda env: env.view([0, 1, -1]), ValueError, "seat must be from 0 to 3"),
        (Batch, lambda env: env.view([0, 1]), ValueError, "one per table"),
        (Batch, lambda env: env.random_actions(0), TypeError, "default_rng"),
        (Batch, lambda env: env.decode_action(0, 0, 3), ValueError, "table must be from 0 to 2"),
        (Single, lambda env: env.decode_action(15), ValueError, "from 0 to 14"),
        (Single, lambda env: env.decode_action([0, 1]), TypeError, "one whole number"),
        (Vector, lambda env: env.decode_observation(np.zeros(9)), ValueError, "has 140 numbers"),
    ],
)
def test_bad_calls(form, call, error, message):
    game = under_way(form)
    with refused(game, error, message):
        call(game.env)


@every_form
def test_nothing_works_before_reset(form):
    game = form()
    actions = np.zeros(under_way(form).mask.shape[:-1], int)
    for call in (lambda: game.send(actions), game.view, game.env.render):
        with pytest.raises(RuntimeError, match=r"call reset\(\) first"):
            call()
    assert same(game.reset(seed=0), form().reset(seed=0))


@pytest.mark.parametrize("form", [Parallel, AEC, Single])
def test_a_step_after_the_end(form):
    game = form(row_choice="cheapest")
    game.reset(options=TOO_LOW)
    while not game.done:
        game.run(1)
    with pytest.raises((RuntimeError, ValueError), match=r"call reset|with None"):
        game.send(np.full(game.mask.shape[:-1], WAIT))


def test_an_encoder_or_reward_of_the_wrong_shape():
    encoder = SimpleNamespace(space=lambda rules: Box(0, 104, (9,)), encode=lambda view: view.hand)
    with pytest.raises(ValueError, match=r"encode\(view\) must return shape"):
        under_way(Batch, observation=encoder)
    with pytest.raises(ValueError, match=r"must return shape \(3, 4\)"):
        under_way(Batch, reward=lambda outcome: outcome.finished).run(1)
