from dataclasses import replace

import numpy as np
import pytest

from nimmt_agents import evaluate
from nimmt_env import Lineup, Rules, Tables, load_agent
from nimmt_training import Config
from nimmt_training.league.credit import Step, credit
from nimmt_training.league.members import League
from nimmt_training.runs.learner import new_learner
from support.reference import VARIANTS
from support.runs import ENTITY, LEAGUE

GAMES = [
    *({"variant": variant, "players": 3} for variant in VARIANTS),
    {"variant": "buffalo", "players": 1},
    {"target": 20, "reward": "win"},
    {"rounds": 14, "hand_size": 2, "cards": 30, "rows": 2, "row_size": 2},
]


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_the_league_trains_under_any_rules(game):
    config = replace(ENTITY, table_sizes=(), tables=8, snapshot_every=1).updated(game)
    learner = new_learner(replace(config, exploiter_every=10**9))
    before = learner.agent().weights
    learner.update(1), learner.update(1)
    assert not np.array_equal(learner.agent().weights["card_head"], before["card_head"])
    assert evaluate(learner.agent(), "random", 2, rules=config.rules).bullheads > 0


@pytest.mark.parametrize("config", [LEAGUE, ENTITY, replace(ENTITY, threads=2)])
def test_a_seed_fixes_a_run(config):
    states = []
    for seed in (1, 1, 2):
        learner = new_learner(replace(config, seed=seed))
        learner.update(1), learner.update(1)
        states.append(np.concatenate([each.ravel() for each in learner.state().values()]))
    assert np.array_equal(states[0], states[1])
    assert not np.array_equal(states[0], states[2])


def test_returns_add_up_to_each_seats_bullheads():
    settings = {"league": {"self": 1}, "gae_lambda": 1.0, "reward_scale": 1.0, "table_sizes": ()}
    learner = new_learner(replace(ENTITY, tables=2000, **settings))
    returns = learner._games.play(learner.trainee.judge)["returns"][:8000]  # the first choices
    np.testing.assert_allclose(returns[:, 0], returns[:, 0].round(), atol=1e-3)
    assert returns[:, 0].mean() == pytest.approx(-13.3, abs=0.5)  # random rows cost more
    own = -returns[:, 0].reshape(4, 2000)
    margins = own - (own.sum(axis=0) - own) / 3
    np.testing.assert_allclose(5 * returns[:, 1], margins.ravel(), atol=1e-3)


def test_a_game_that_goes_on_lends_its_last_value_and_margins_end_with_the_round():
    def step(value, reward, round_ended):
        samples = {"values": np.float32([[value, value]])}
        return Step(([0], [0]), samples, np.full((1, 1, 2), reward), np.array([round_ended]))

    steps = [step(1, 2, False), step(4, 8, True), step(16, 32, False)]
    credit(steps, np.array([True]), gamma=1, gae_lambda=1)
    assert [each.samples["returns"][0].tolist() for each in steps] == [[26, 10], [24, 8], [16, 16]]


def test_league_tables():
    def league(mixed, **members):
        return League(Config(policy="entity", league=members, mixed=mixed), Lineup())

    learning = (
        league(0, **{"self": 1, "random": 3}).seat(4000, 5, np.random.default_rng(0))[1].T < 0
    )
    assert learning[0].all()
    assert set(learning.sum(axis=0)) == {1, 5}
    assert learning[1].mean() == pytest.approx(0.25, abs=0.03)
    mixed = league(1, **{"self": 1, "random": 1}).seat(400, 5, np.random.default_rng(0))[1].T < 0
    assert set(mixed.sum(axis=0)) == {1, 2, 3, 4, 5}
    with pytest.raises(ValueError, match="held out"):
        league(0, zigzag=1)
    assert league(0, greedy=1, random=0, snapshots=0.0, zigzag=0).names == ["greedy"]


def test_the_scores_get_weight_only_where_they_matter():
    tables = Tables.deal(1, 0, target=66)
    position = {"rows": [[10], [20], [30], [40]], "hands": [[5, 45], [6, 46], [7, 47], [8, 48]]}
    views = [
        Tables.from_position(position | {"scores": scores}, rules=tables.rules).view(0)
        for scores in ([60, 0, 0, 0], [0, 60, 50, 0])
    ]
    for goal, matters in (({}, False), ({"target": 30, "reward": "win"}, True)):
        learner = new_learner(ENTITY.updated(goal | {"exploiter_every": 10**9}))
        learner.update(1)
        behind, ahead = map(learner.agent().values, views)
        assert np.array_equal(behind, ahead) != matters


def test_a_start_gives_its_width_and_is_not_thrown_off():
    learner = new_learner(Config(policy="shared", start="champion", tables=512))
    learner.update(1), learner.update(1)
    tuned, champion = learner.agent(), load_agent("champion", sample=True)
    tuned.sample, view = True, Tables.deal(500, 0).view(0)
    before, after = (agent.policy(view)[:, :10] for agent in (champion, tuned))
    assert learner.config.width == 96
    assert 0 < (before * np.log(before / after)).sum(axis=1).mean() < 0.05


def test_the_shared_policy_warns_of_a_goal_that_it_cannot_see():
    with pytest.warns(UserWarning, match="does not show the scores"):
        new_learner(replace(LEAGUE, rules=Rules(target=66)))
