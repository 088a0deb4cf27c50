"""`np_random` and `np_random_seed`, with the meaning that Gymnasium gives them."""

import os
import pickle
from copy import deepcopy

import gymnasium
import numpy as np
import pytest

from support.forms import Single, Vector, every_form, same


def make(form):
    pool = {"opponents": {"random": 1, "lowest": 1}} if issubclass(form, Single) else {}
    return form(hand_size=3, **pool)


def games(game, seed=None):
    return [game.reset(seed), *game.run(40), game.reset(), game.view().game]


@every_form
@pytest.mark.parametrize("read_first", [False, True])
def test_the_seed_of_an_unseeded_env_replays_all_its_games(form, read_first):
    game = make(form)
    early = read_first and game.env.np_random_seed
    played, seed = games(game), game.env.np_random_seed
    assert same(played, games(make(form), seed))
    assert early in (False, seed) and seed != make(form).env.np_random_seed


@every_form
def test_a_seed_gives_the_generator_that_cartpole_has(form):
    game, control = make(form), gymnasium.make("CartPole-v1").unwrapped
    game.reset(seed=7), gymnasium.Env.reset(control, seed=7)
    assert game.env.np_random_seed == control.np_random_seed
    assert game.env.np_random.random() == control.np_random.random()


@every_form
def test_an_assigned_generator_fixes_the_games_to_come(form):
    def assigned(seed, game):
        game.env.np_random = rng = np.random.default_rng(seed)
        assert game.env.np_random is rng and game.env.np_random_seed == -1
        return game

    used = make(form)
    games(used, 5)
    played = games(assigned(1, make(form)))
    assert same(played, games(assigned(1, used)))
    assert same(played, games(deepcopy(assigned(1, make(form)))))
    assert not same(played[0], games(assigned(2, make(form)))[0])
    assert same(games(assigned(1, make(form)), 5), games(make(form), 5))


@every_form
@pytest.mark.parametrize("assigned", [False, True])
def test_draws_from_the_generator_change_no_game(form, assigned):
    played = []
    for draws in (0, 5):
        (game := make(form)).reset(seed=3)
        if assigned:
            game.env.np_random = np.random.default_rng(1)
        game.env.np_random.random(draws)
        played.append(games(game))
    assert same(*played)


@every_form
def test_only_a_generator_can_be_assigned(form):
    (game := make(form)).reset(seed=3)
    with pytest.raises(TypeError, match="default_rng"):
        game.env.np_random = 3
    assert game.env.np_random_seed == 3


@every_form
def test_a_copy_of_an_unseeded_env_never_claims_a_seed_that_is_not_its_own(form):
    game = make(form)
    seed, unused = game.env.np_random_seed, deepcopy(game)
    assert unused.env.np_random_seed != seed
    assert same(games(unused), games(make(form), unused.env.np_random_seed))
    game.reset()
    clone = pickle.loads(pickle.dumps(game))
    assert clone.env.np_random_seed == seed
    clone.reset(), game.reset()
    assert (clone.env.np_random_seed, game.env.np_random_seed) == (-1, seed)
    assert same(clone.view().game, game.view().game)


def test_a_fork_of_an_unseeded_env_deals_games_of_its_own(monkeypatch):
    game, replay = Single(), Single()
    game.reset(), replay.reset(game.env.np_random_seed)
    assert same(game.reset(), replay.reset())
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert not same(game.reset(), replay.reset())


def test_the_vector_env_names_a_seed_only_if_it_would_replay_every_table():
    envs = Vector().env
    envs.reset(seed=[4, 5, 6])
    assert envs.np_random_seed == envs.get_attr("np_random_seed") == (4, 5, 6)
    envs.reset(seed=4)
    assert (envs.np_random_seed, envs.get_attr("np_random_seed")) == (4, (-1, -1, -1))
    envs.reset(seed=4, options={"reset_mask": np.array([True, False, True])})
    assert envs.np_random_seed == -1
    envs.reset(seed=[4, None, 6])
    assert envs.np_random_seed == -1
