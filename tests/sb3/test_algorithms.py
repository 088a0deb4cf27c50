"""Each algorithm's zip makes the moves in the arena's driver that the model makes in SB3."""

import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import nimmt_env
from nimmt_agents import evaluate
from nimmt_env import Driver, Tables, load_agent
from nimmt_training import EntityPolicy, export, make_self_play_vec_env, make_vec_env
from support.forms import unmasked
from support.paths import SAMPLES

pytestmark = unmasked
ON_POLICY = {"n_steps": 8, "batch_size": 32}
OFF_POLICY = {"buffer_size": 100, "learning_starts": 16}
LSTM = {"policy_kwargs": {"lstm_hidden_size": 16, "n_lstm_layers": 2}}
SETTINGS = {
    PPO: ON_POLICY,
    MaskablePPO: ON_POLICY,
    RecurrentPPO: ON_POLICY | LSTM,
    A2C: {},
    TRPO: ON_POLICY,
    DQN: OFF_POLICY,
    QRDQN: OFF_POLICY,
}


def trained(algorithm, env):
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    return algorithm(policy, env, seed=0, **SETTINGS[algorithm]).learn(64)


def prediction(model, observations, masks, state, starts):
    """`predict`, with the illegal actions' outputs pushed down in the model's last layer."""
    if isinstance(model, MaskablePPO):
        return model.predict(observations, action_masks=masks, deterministic=True)
    last = {DQN: "q_net.q_net", QRDQN: "quantile_net.quantile_net"}.get(type(model), "action_net")

    def masking(module, inputs, outputs):
        return outputs - 1e6 * torch.as_tensor(np.tile(~masks, outputs.shape[1] // 15))

    with model.policy.get_submodule(last).register_forward_hook(masking):
        return model.predict(observations, state, starts, deterministic=True)


def games_in_sb3(model, wrapper, path):
    env = make_vec_env(6, seed=5, rounds=2, record=path, illegal="raise")
    observations, state, ended, over = env.reset(), None, np.ones(6, bool), np.zeros(6, bool)
    while not over.all():
        seen = wrapper.normalize_obs(observations) if wrapper else observations
        actions, state = prediction(model, seen, env.action_masks(), state, ended)
        observations, _, ended, _ = env.step(actions)
        over |= ended
    return sorted(path.read_text().split('{"nimmt"'))


def games_of(spec):
    tables, texts = Tables.deal(6, 5, rounds=2), [""]
    nimmt_env.record_games(tables, lambda _, text: texts.append(text.removeprefix('{"nimmt"')))
    Driver(tables, [spec, *["greedy"] * 3], np.random.default_rng(0)).run()
    return sorted(texts)


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize("algorithm", SETTINGS)
def test_whole_games_are_those_of_the_model(algorithm, normalised, tmp_path):
    env = make_vec_env(4, seed=0)
    wrapper = VecNormalize(env, clip_obs=3) if normalised else None
    model = trained(algorithm, wrapper or env)
    model.save(spec := str(tmp_path / "model.zip"))
    if wrapper:
        with pytest.raises(ValueError, match="statistics=vecnormalize"):
            load_agent(spec)
        wrapper.save(tmp_path / "stats.pkl")
        spec += f",statistics={tmp_path / 'stats.pkl'}"
    expected = games_in_sb3(model, wrapper, tmp_path / "games.jsonl")
    assert games_of(spec) == expected
    assert evaluate(spec, deals=2).bullheads > 0
    if algorithm in (RecurrentPPO, DQN, QRDQN):
        with pytest.raises(ValueError, match=r"save it as a \.zip"):
            export(model, tmp_path / "model.npz")
    else:
        export(model, tmp_path / "model.npz")
        assert games_of(tmp_path / "model.npz") == expected


def test_the_entity_policy_trains_in_sb3_and_plays_alike(tmp_path):
    env = make_vec_env(4, seed=0, observation="entities", variant="flip")
    with pytest.raises(ValueError, match="policy_kwargs"):
        MaskablePPO(EntityPolicy, env)
    network = {"rules": env.rules, "width": 8}
    model = MaskablePPO(EntityPolicy, env, policy_kwargs=network, seed=0, **ON_POLICY).learn(64)
    model.save(tmp_path / "model.zip"), export(model, tmp_path / "model.npz")
    chosen, _ = model.predict(env.reset(), action_masks=env.action_masks(), deterministic=True)
    for name in ("model.zip", "model.npz"):
        agent = load_agent(tmp_path / name)
        assert (agent.act(env.view(), np.random.default_rng(0)) == chosen).all()
        assert not hasattr(agent, "values")  # SB3 has not trained them


def test_a_model_that_was_loaded_again_still_needs_its_statistics(tmp_path):
    trained(PPO, wrapper := VecNormalize(make_vec_env(4))).save(tmp_path / "model.zip")
    model = PPO.load(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="normalised observations"):
        export(model, tmp_path / "model.npz")
    with pytest.raises(ValueError, match="did see changed"):
        export(model, tmp_path / "model.npz", statistics="none")
    with pytest.raises(ValueError, match="VecNormalize is new"):
        export(PPO.load(tmp_path / "model.zip", VecNormalize(make_vec_env(4))), tmp_path / "m.npz")
    with pytest.raises(ValueError, match="raw observations"):
        export(trained(PPO, make_vec_env(4)), tmp_path / "model.npz", statistics=wrapper)
    export(model, tmp_path / "model.npz", statistics=wrapper)
    assert games_of(tmp_path / "model.npz") == games_in_sb3(model, wrapper, tmp_path / "games")


def test_scaled_rewards_alone_need_no_statistics(tmp_path):
    (model := trained(PPO, VecNormalize(make_vec_env(4), norm_obs=False))).save(tmp_path / "m.zip")
    assert games_of(tmp_path / "m.zip") == games_in_sb3(model, None, tmp_path / "games")


@pytest.mark.parametrize(
    ("algorithm", "make", "message"),
    [
        (PPO, lambda: VecFrameStack(make_vec_env(4), 2), "from_model"),
        (RecurrentPPO, lambda: make_self_play_vec_env(1, seed=0), "row_choice='cheapest'"),
    ],
)
def test_what_cannot_be_played_faithfully_is_refused(algorithm, make, message, tmp_path):
    trained(algorithm, make()).save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match=message):
        evaluate(tmp_path / "model.zip", deals=2)


def test_a_version_2_agent_with_statistics_plays_as_it_did():
    assert evaluate(SAMPLES / "normalised-v2.npz", deals=200, seed=0).bullheads == pytest.approx(
        16.32, abs=0.05
    )
