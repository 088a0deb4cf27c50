import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO

import nimmt_env
from nimmt_agents import evaluate
from nimmt_training import make_self_play_vec_env
from support.forms import any_legal, same, unmasked


@pytest.mark.parametrize("options", [{}, {"variant": "buffalo", "players": 2, "actions": "card"}])
def test_each_env_is_a_seat_of_a_batch_and_each_game_is_recorded_once(options, tmp_path, rng):
    env = make_self_play_vec_env(3, seed=1, record=tmp_path / "games.jsonl", **options)
    batch, players, finals = nimmt_env.BatchEnv(3, **options), env.rules.players, []
    observations, step, totals = env.reset(), batch.reset(seed=1), np.zeros(3 * players)
    while len(finals) < 5:
        assert same(observations, np.concatenate(step.obs))
        actions = any_legal(env.action_masks(), rng)
        observations, rewards, ended, infos = env.step(actions)
        step, totals = batch.step(actions.reshape(3, players)), totals + rewards
        assert same(rewards, step.reward.ravel()) and same(ended, step.done.repeat(players))
        for seat in np.flatnonzero(ended):
            assert infos[seat]["episode"]["r"] == totals[seat]
            assert infos[seat]["score"] == step.final_scores[divmod(seat, players)]
            assert not env.decode_observation(infos[seat]["terminal_observation"])["hand"].any()
        finals += step.final_scores[step.done].tolist()
        totals[ended] = 0
    assert [
        list(game.scores) for game in nimmt_env.read_records(tmp_path / "games.jsonl")
    ] == finals


def test_maskable_ppo_holds_every_seat():
    env = make_self_play_vec_env(2, seed=0, illegal="raise", reward="win")
    model = MaskablePPO("MlpPolicy", env, n_steps=24, n_epochs=1, seed=0).learn(192)
    assert sum(info["r"] for info in model.ep_info_buffer) == len(model.ep_info_buffer) / 4 > 0
    with pytest.raises(ValueError, match="make_vec_env"):
        env.set_attr("opponents", "greedy")


@unmasked
def test_an_lstm_that_never_waited_plays_in_the_arena(tmp_path):
    env = make_self_play_vec_env(1, seed=0, row_choice="cheapest")
    model = RecurrentPPO("MlpLstmPolicy", env, n_steps=16, batch_size=64, n_epochs=1).learn(64)
    model.save(tmp_path / "model.zip")
    assert evaluate(tmp_path / "model.zip", deals=2, row_choice="cheapest").bullheads > 0


def test_np_random_governs_the_deals():
    first, second = make_self_play_vec_env(2), make_self_play_vec_env(2)
    second.seed(first.get_attr("np_random_seed")[0])
    assert np.array_equal(first.reset(), second.reset())
    first.seed(1), first.reset()
    for env in (first, second):
        env.set_attr("np_random", np.random.default_rng(1))
    assert np.array_equal(first.reset(), second.reset())
