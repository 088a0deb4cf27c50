"""Stable-Baselines3: our VecEnv, and the Gymnasium env under SB3's own tools."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common import env_util, evaluation
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

from nimmt_training import make_vec_env
from support.forms import ID, TOO_LOW, WAIT, any_legal, every_variant, same, unmasked


@unmasked
@every_variant
def test_sb3s_checker(variant):
    check_env(gymnasium.make(ID, variant=variant, players=2))


@pytest.mark.parametrize("options", [{}, {"variant": "buffalo", "players": 1, "actions": "card"}])
def test_it_behaves_as_a_dummy_vec_env_of_a_monitored_env(options):
    ours = make_vec_env(1, seed=4, **options)
    dummy = DummyVecEnv([lambda: Monitor(gymnasium.make(ID, **options))])
    dummy.seed(4)
    assert same(ours.reset(), dummy.reset())
    rng, games = np.random.default_rng(0), 0
    while games < 4:
        assert same(get_action_masks(ours), get_action_masks(dummy))
        actions = any_legal(get_action_masks(ours), rng)
        (*arrays, (info,)), (*expected, (wanted,)) = ours.step(actions), dummy.step(actions)
        assert same(arrays, expected)
        if arrays[2][0]:
            games += 1
            assert info["episode"].pop("t") >= 0 <= wanted["episode"].pop("t")
            del wanted["action_mask"], wanted["illegal"]
            assert same(info, wanted)


def test_infos_are_filled_only_for_finished_tables():
    venv = make_vec_env(16, seed=0)
    venv.reset()
    totals, mixed = np.zeros(16), False
    for _ in range(30):
        _, rewards, ended, infos = venv.step(venv.action_masks().argmax(axis=1))
        totals += rewards
        assert [bool(info) for info in infos] == ended.tolist()
        assert len(set(map(id, infos))) == 16
        for table in np.flatnonzero(ended):
            last = venv.decode_observation(infos[table]["terminal_observation"])
            assert infos[table]["episode"]["r"] == totals[table] == -last["scores"][0]
            assert not last["hand"].any()
        totals[ended], mixed = 0, mixed or 0 < ended.sum() < 16
    assert mixed


@unmasked
def test_illegal_actions_are_flagged_where_they_happen():
    venv = make_vec_env(2, seed=0)
    venv.reset()
    assert venv.step(np.array([0, WAIT]))[3] == [{}, {"illegal": True}]


def test_attributes_and_methods():
    venv = make_vec_env(3, seed=0)
    venv.reset()
    assert is_masking_supported(venv) and not venv.has_attr("nothing")
    assert get_action_masks(venv).shape == (3, 15)
    assert len(venv.env_method("action_masks", indices=[0, 2])) == 2
    assert venv.get_attr("render_mode", 1) == [None]
    venv.set_attr("note", 1)
    assert venv.get_attr("note") == [1, 1, 1]
    for ask in (venv.get_attr, venv.env_method):
        with pytest.raises(AttributeError, match="nothing"):
            ask("nothing")


def test_a_seed_and_a_position_serve_one_reset():
    venv, position = make_vec_env(2, seed=0), dict(TOO_LOW)
    first = venv.reset()
    assert not same(first, venv.reset())
    venv.seed(0)
    assert same(first, venv.reset())
    venv.set_options(position)
    position.clear()
    venv.reset()
    assert venv.view().hand[:, 0].tolist() == [30, 30]
    venv.reset()
    assert venv.view().hand.all()


def test_rendering():
    venv = make_vec_env(2, seed=0, render_mode="rgb_array")
    venv.reset()
    assert same(venv.render(), venv.get_images()[0])
    assert venv.metadata["render_fps"] == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_vec_env(4, illegal="raise"),
        lambda: VecNormalize(VecMonitor(make_vec_env(4, illegal="raise"))),
        lambda: env_util.make_vec_env(ID, 4, env_kwargs={"illegal": "raise"}),
    ],
    ids=["ours", "wrapped", "sb3's own"],
)
def test_maskable_ppo_trains_and_logs_episodes_without_an_illegal_move(make):
    model = MaskablePPO("MlpPolicy", make(), n_steps=32, n_epochs=1, seed=0).learn(128)
    assert len(model.ep_info_buffer) == len(model.ep_success_buffer) >= 4
    assert evaluate_policy(model, model.env, n_eval_episodes=4, warn=False)[0] < 0


def test_evaluation_under_vec_normalize_reports_real_rewards():
    model = MaskablePPO("MlpPolicy", make_vec_env(4), seed=0)
    scaled = VecNormalize(make_vec_env(4, seed=0), norm_obs=False)
    assert evaluate_policy(model, scaled, 8) == evaluate_policy(model, make_vec_env(4, seed=0), 8)


def test_set_attr_changes_the_opponents_and_refuses_what_is_fixed():
    changed, made = make_vec_env(20, "lowest", seed=0), make_vec_env(20, "highest", seed=0)
    VecNormalize(changed).set_attr("opponents", "highest")
    assert changed.get_attr("opponents", 0) == ["highest"]
    assert same(changed.reset(), made.reset())
    for _ in range(15):
        actions = made.action_masks().argmax(axis=1)
        assert same(changed.step(actions)[:3], made.step(actions)[:3])
    with pytest.raises(ValueError, match="Did you mean 'opponents'"):
        changed.set_attr("opponent", "random")
    for name in ("players", "rules", "reward"):
        with pytest.raises(ValueError, match="fixed when an env is made"):
            changed.set_attr(name, 3)


def test_the_unmasked_evaluation_is_warned_of():
    model = MaskablePPO("MlpPolicy", make_vec_env(4), n_steps=16, seed=0)
    with pytest.warns(UserWarning, match="maskable.evaluation"):
        evaluation.evaluate_policy(model, model.env, warn=False)
