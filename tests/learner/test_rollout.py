"""The collector, GAE and the league, as another algorithm would use them."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from nimmt_agents import evaluate
from nimmt_env import Rules, Tables, load_agent
from nimmt_training import Collector, Config, League, Policy, gae, ppo_loss
from support.runs import ENTITY, MASTER

WHOLE = {"gae_lambda": 1.0, "reward_scale": 1.0, "table_sizes": (), "league": {"self": 1}}


def rollouts(config, count=1):
    with League(config) as league:
        collector = Collector(Policy(config), league)
        return [(collector.collect(), collector.episodes) for _ in range(count)]


def test_gae_by_hand():
    rewards, values, dones = np.array([[2, 8, 32], [1, 4, 16], [0, 1, 0]])
    assert gae(rewards, values, dones, 1, 1).tolist() == [9, 4, 16]
    assert gae(rewards, values, dones, 0.5, 0).tolist() == [3, 4, 16]
    assert gae(rewards, values, 0 * dones, 0.5, 0.5).tolist() == [7, 16, 16]


def test_returns_add_up_to_each_seats_bullheads_and_margin():
    ((batch, games),) = rollouts(replace(ENTITY, tables=2000, **WHOLE))
    own = -batch.returns[batch.first].numpy().reshape(2000, 4)
    np.testing.assert_allclose(own.ravel(), -games[:, 0], atol=1e-3)
    assert own.mean() == pytest.approx(13.3, abs=0.5)  # random rows cost more
    assert games[:, 1].sum() == len(batch) and (batch.done == batch.first.roll(-1)).all()
    margins = own - (own.sum(axis=1, keepdims=True) - own) / 3
    found = 5 * batch.extras["margin_returns"][batch.first]
    np.testing.assert_allclose(found, margins.ravel(), atol=1e-3)


def test_advantages_follow_from_the_batchs_own_rewards():
    config = replace(ENTITY, rules=Rules(rounds=2), gamma=0.9, gae_lambda=0.6, tables=8)
    ((batch, _),) = rollouts(config)
    flat = gae(*(each.numpy() for each in (batch.reward, batch.value, batch.done)), 0.9, 0.6)
    np.testing.assert_allclose(batch.advantage, flat, atol=1e-5)


def test_a_game_that_goes_on_lends_its_last_value_and_margins_end_with_the_round():
    rules = Rules(rounds=14, hand_size=2, cards=30, rows=2, row_size=2)
    (cut, none), (rest, games) = rollouts(replace(ENTITY, rules=rules, tables=240, **WHOLE), 2)
    assert not len(none) and len(games) == rest.first.sum() == 80 and len(rest) < len(cut) / 4
    assert not cut.advantage[cut.done].any() and rest.advantage[rest.done].any()
    assert cut.returns[cut.first].mean() < -10 and abs(cut.extras["margin_returns"]).max() < 4


def test_under_a_potential_each_round_is_an_episode_and_a_game_spans_rollouts():
    config = replace(MASTER, rules=Rules(rounds=3), table_sizes=(), league={"self": 1}, tables=8)
    found = rollouts(config, 3)
    for batch, episodes in found:
        rewards = np.add.reduceat(batch.reward.numpy(), np.flatnonzero(batch.first))
        assert episodes[:, 0] * config.resolved().reward_scale == pytest.approx(rewards, abs=1e-4)
        assert episodes[:, 1].sum() == len(batch)
    assert [int(batch.done.sum()) for batch, _ in found] == [32] * 3
    met = [*Policy(config).encoder.features["seat"]].index("rounds_met")
    assert [int(batch.obs["seat"][..., met].max()) for batch, _ in found] == [0, 1, 2]


def test_no_round_of_a_long_game_is_left_out_of_the_episodes():
    config = replace(MASTER, rules=Rules(target=30), table_sizes=(), league={"self": 1}, tables=40)
    for batch, episodes in rollouts(config, 6):
        assert (len(episodes), episodes[:, 1].sum()) == (batch.done.sum(), len(batch))


def test_full_games_have_their_share_of_the_rounds():
    config = replace(MASTER, full_games=0.5, table_sizes=(), league={"lowest": 1}, tables=4)
    targeted = [*Policy(config).encoder.features["table"]].index("to_target")
    shares = [batch.obs["table"][:, 0, targeted].float().mean() for batch, _ in rollouts(config, 6)]
    assert 0.25 < np.mean(shares) < 0.55


def test_another_algorithm_learns_from_the_public_parts():
    config = Config(policy="entity", width=16, tables=128, gae_lambda=0.4)
    policy, rng = Policy(config), np.random.default_rng(0)
    optimizer = torch.optim.Adam(policy.model.parameters(), 0.01)
    with League(config) as league:
        collector = Collector(policy, league)
        for _ in range(20):
            for batch in collector.collect().minibatches(300, rng):
                optimizer.zero_grad()
                ppo_loss(policy(batch), batch, policy.config).backward()
                optimizer.step()
    assert evaluate(policy.agent(), "greedy", 200).bullheads < 13  # random takes 18


def seating(tables, players, **settings):
    with League(Config(**settings)) as league:
        return league.seat(tables, players, np.random.default_rng(0))


def test_league_tables():
    learning = seating(4000, 5, mixed=0, league={"self": 1, "random": 3})[1].T < 0
    assert learning[0].all()
    assert set(learning.sum(axis=0)) == {1, 5}
    assert learning[1].mean() == pytest.approx(0.25, abs=0.03)
    mixed = seating(400, 5, mixed=1, league={"self": 1, "random": 1})[1].T < 0
    assert set(mixed.sum(axis=0)) == {1, 2, 3, 4, 5}
    with pytest.raises(ValueError, match="held out"):
        seating(1, 4, league={"zigzag": 1})
    weights = {"greedy": 1, "random": 0, "snapshots": 0.0, "zigzag": 0}
    assert League(Config(league=weights)).names == ["greedy"]


def test_without_a_league_each_opponent_has_its_own_seat():
    agents, places = seating(50, 4, opponents=(named := ("selfplay", "champion", "selfplay")))
    assert {tuple(agents[at].name for at in table[1:]) for table in places} == {named}


def test_styles_is_an_agent_with_a_style_for_each_table():
    def moves(spec, seat=0):
        tables = Tables.deal(1, 0)[[0] * 300]
        tables.numbers = np.arange(300)
        view = tables.view(0)
        view.seat = view.seat + seat
        return load_agent(spec).act(view, np.random.default_rng(0))

    assert len(set(own := moves("styles"))) > 5 and (own == moves("styles")).all()
    assert (own == moves("styles,seed=1")).mean() < 0.5
    assert (moves("styles,alike=1") == moves("styles,alike=1", 1)).all()
    assert (moves("styles,alike=0") == moves("styles,alike=0", 1)).mean() < 0.5
    assert -5 < evaluate("styles", "random", 200).margin < -1
    with pytest.raises(ValueError, match="from 0 to 1"):
        load_agent("styles,alike=2")
