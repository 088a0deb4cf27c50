from dataclasses import replace

import numpy as np
import pytest

from nimmt_agents import evaluate
from nimmt_env import Rules, Tables, load_agent
from nimmt_training import Config
from support.reference import VARIANTS
from support.runs import ENTITY, LEAGUE, TINY, updated

GAMES = [
    *({"variant": variant, "players": 3} for variant in VARIANTS),
    {"variant": "buffalo", "players": 1},
    {"target": 20, "reward": "win"},
    {"rounds": 14, "hand_size": 2, "cards": 30, "rows": 2, "row_size": 2},
]


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_the_league_trains_under_any_rules(game):
    config = replace(ENTITY, table_sizes=(), tables=8, snapshot_every=1).updated(game)
    learner = updated(replace(config, exploiter_every=10**9), 0)
    before = learner.agent().weights
    learner.update(), learner.update()
    assert not np.array_equal(learner.agent().weights["card_head"], before["card_head"])
    assert evaluate(learner.agent(), "random", 2, rules=config.rules).bullheads > 0


IN_WORKERS = pytest.param(replace(ENTITY, threads=2), marks=pytest.mark.slow)


@pytest.mark.parametrize("config", [LEAGUE, ENTITY, replace(LEAGUE, policy="mlp"), IN_WORKERS])
def test_a_seed_fixes_a_run(config):
    states = []
    for seed in (1, 1, 2):
        learner = updated(replace(config, seed=seed), 4)
        states.append(np.concatenate([each.ravel() for each in learner.state().values()]))
        learner.close()
    assert np.array_equal(states[0], states[1])
    assert not np.array_equal(states[0], states[2])


def test_an_exploiter_leaves_the_learner_as_it_was():
    learner = updated(replace(ENTITY, exploiter_every=1, exploiter_steps=600))
    before, steps = learner.state(), learner.steps
    while not learner.league.pools["exploiters"]:
        assert not learner.update() and learner.steps == steps
        assert (learner.agent().weights["card"] == before["policy/0/card"]).all()
    after = learner.state()
    np.testing.assert_equal(
        *({k: each[k] for k in before if "exploiter" not in k} for each in (before, after))
    )
    assert (after["exploiters/0/card"] != after["policy/0/card"]).any()


def test_an_opponent_from_the_running_script_needs_no_worker(monkeypatch):
    monkeypatch.setattr("__main__.play", lambda seat: seat.hand[0], raising=False)
    assert updated(replace(TINY, opponents="__main__:play", threads=2)).steps


@pytest.mark.parametrize("policy", ["entity", "shared", "master"])
def test_the_networks_train_in_bfloat16_where_the_processor_has_it(policy, monkeypatch):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: True, raising=False)
    metrics = updated(replace(TINY, policy=policy, tables=8, epochs=1), 0).update()
    assert metrics["train/approx_kl"] < 1e-4 < metrics["train/grad_norm"]


def test_the_scores_get_weight_only_where_they_matter():
    tables = Tables.deal(1, 0, target=66)
    position = {"rows": [[10], [20], [30], [40]], "hands": [[5, 45], [6, 46], [7, 47], [8, 48]]}
    views = [
        Tables.from_position(position | {"scores": scores}, rules=tables.rules).view(0)
        for scores in ([60, 0, 0, 0], [0, 60, 50, 0])
    ]
    for goal, matters in (({}, False), ({"target": 30, "reward": "win"}, True)):
        learner = updated(ENTITY.updated(goal | {"exploiter_every": 10**9}))
        behind, ahead = map(learner.agent().values, views)
        assert np.array_equal(behind, ahead) != matters


def test_a_start_gives_its_width_and_is_not_thrown_off():
    learner = updated(Config(policy="shared", start="champion", tables=512), 2)
    tuned, champion = learner.agent(), load_agent("champion", sample=True)
    tuned.sample, view = True, Tables.deal(500, 0).view(0)
    before, after = (agent.policy(view)[:, :10] for agent in (champion, tuned))
    assert learner.config.width == 96
    assert 0 < (before * np.log(before / after)).sum(axis=1).mean() < 0.05


def test_the_shared_policy_warns_of_a_goal_that_it_cannot_see():
    with pytest.warns(UserWarning, match="does not show the scores"):
        updated(replace(LEAGUE, rules=Rules(target=66)), 0)
