"""An agent's file says what it was trained with, and it is refused in other games."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from nimmt_agents import evaluate
from nimmt_agents.networks.provenance import Training
from nimmt_env import Rules, Tables, load_agent
from nimmt_training import export, make_vec_env, train
from nimmt_training.exploit import best_response
from support.paths import SAMPLES
from support.runs import ENTITY, TINY, logged

MOUNTAIN = SAMPLES / "entity-v4.npz"  # trained with three players


@pytest.mark.parametrize("config", [TINY, ENTITY], ids=lambda config: config.policy)
def test_both_files_of_a_run_are_refused_in_another_variant_unless_asked(tmp_path, config):
    config = config.updated({"variant": "tactics", "players": 10, "seed": 3, "steps": 1})
    train(tmp_path, config)
    training = Training(config.rules, 3, logged(tmp_path)[-1])
    for path in (tmp_path / "agent.npz", tmp_path / "model.zip"):
        assert load_agent(path).training == training
        with pytest.raises(ValueError, match=r"has variant='classic'.*any_rules=true"):
            evaluate(path, deals=2, players=10)
        assert evaluate(f"{path},any_rules=true", deals=2, players=10).bullheads > 0


@pytest.mark.parametrize(
    "use",
    [
        lambda spec: evaluate("greedy", spec, deals=2),
        lambda spec: gymnasium.make("nimmt_env:Nimmt-v0", opponents=spec),
        lambda spec: best_response(spec, {}),
        lambda spec: load_agent(spec).policy(Tables.deal(1, 0).view(0)),
    ],
)
def test_it_is_refused_wherever_it_is_used(use):
    with pytest.raises(ValueError, match="trained with variant='mountain'"):
        use(str(MOUNTAIN))
    use(f"{MOUNTAIN},any_rules=true")


@pytest.mark.parametrize("name", ["mlp-v1", "shared-v1", "entity-v2", "master-v3"])
def test_no_kind_of_network_chooses_rows_that_it_never_learnt_to(tmp_path, name):
    training = Training(Rules(row_choice="cheapest"), 0, 1)
    (agent := load_agent(SAMPLES / f"{name}.npz")).training = training
    agent.save(path := tmp_path / "a.npz")
    spec = f"{path},search=2,temperature=0" if name == "master-v3" else str(path)
    with pytest.raises(ValueError, match="trained with row_choice='cheapest'"):
        evaluate(spec, deals=2)
    assert evaluate(f"{spec},any_rules=true", deals=2).bullheads > 0


def test_the_board_must_be_its_own_and_the_players_and_the_length_are_free():
    training = Training(Rules(), 0, 1)
    training.check(Rules(players=7, rounds=3, target=66, row_choice="cheapest"))
    for name, size in {"cards": 60, "rows": 3, "row_size": 4, "hand_size": 5}.items():
        with pytest.raises(ValueError, match=f"this game has {name}={size}"):
            training.check(Rules(**{name: size}))


def test_a_run_may_start_from_another_variant_but_not_play_against_it(tmp_path):
    config = replace(ENTITY, rules=Rules(variant="flip"), steps=1, start=str(MOUNTAIN))
    with pytest.raises(ValueError, match="any_rules"):
        train(tmp_path, replace(config, league={str(MOUNTAIN): 1}))
    assert load_agent(train(tmp_path, config)).training.rules == config.rules


@pytest.mark.parametrize(
    "make",
    [
        lambda **rules: VecNormalize(make_vec_env(2, **rules)),
        lambda **rules: gymnasium.make("nimmt_env:Nimmt-v0", **rules),
    ],
)
def test_export_records_the_rules_of_the_env(tmp_path, make):
    env = make(variant="mountain", players=3)
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=8, n_epochs=1, seed=5).learn(16)
    model.seed = np.int64(5)
    export(model, tmp_path / "a.npz")
    rules = Rules(variant="mountain", players=3)
    assert load_agent(tmp_path / "a.npz").training == Training(rules, 5, 16)


def test_a_runs_model_that_is_trained_on_drops_the_runs_record(tmp_path):
    path = SAMPLES / "mlp-model-v2.zip"
    export(MaskablePPO.load(path), tmp_path / "a.npz")
    assert load_agent(tmp_path / "a.npz").training == load_agent(path).training
    env = make_vec_env(2, variant="mountain", players=3, row_choice="cheapest")
    model = MaskablePPO.load(path, env, n_steps=8, batch_size=16)
    export(model.learn(16, reset_num_timesteps=False), tmp_path / "a.npz")
    training = load_agent(tmp_path / "a.npz").training
    assert (training.rules, training.steps) == (env.rules, 656)
