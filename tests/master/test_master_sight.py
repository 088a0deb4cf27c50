"""The master's features: the belief, forecasts, win probabilities and opponent statistics."""

import numpy as np
import pytest

from nimmt_agents.networks.entity import ENTITIES
from nimmt_agents.networks.master import opponent_statistics
from nimmt_agents.networks.master.belief_features import FAR, KINDS, BeliefFeatures, deck_of
from nimmt_agents.networks.master.features import MasterGroups
from nimmt_agents.networks.master.forecast import FORECAST, forecast
from nimmt_agents.networks.master.opponent_statistics import STATISTICS, OpponentStatistics
from nimmt_agents.networks.master.win_probability import WIN, potential, rounds_to_go, win_probs
from nimmt_env import Driver, Phase, Tables, load_agent
from support.moments import after, deciders


def cost_of_by_the_engine(view, cards, turn=None):
    landing = view.landing(cards, turn)
    return np.where(
        landing.cost > 0, FAR + landing.cost.clip(max=23), (cards - landing.row_end).clip(max=39)
    )


@pytest.mark.parametrize("players", [2, 5])
def test_the_belief_features_agree_with_the_engine(players):
    view = after(9, players=players).view(1)
    deck = np.tile(np.arange(105, dtype=np.uint8), (len(view), 1))
    features = BeliefFeatures(view.columns, deck.T)
    closer = np.zeros((len(view), players - 1, 105), int)
    for turn in range(view.turn.max()):
        chosen = cost_of_by_the_engine(view, view.history.played[:, turn, 1:], turn)
        better = cost_of_by_the_engine(view, deck, turn)[:, None] < chosen[..., None]
        closer += better & (turn < view.turn)[:, None, None]
    assert closer.any()
    assert (features.closer.transpose(2, 0, 1) == closer).all(axis=1)[view.unseen].all()


def test_each_kind_of_clue_has_numbers_of_its_own(rng):
    view = after(12).view(0)
    numbered = BeliefFeatures(view.columns, deck_of(view.rules)).numbered()
    lasts = np.cumsum([*KINDS.values()])
    assert (np.searchsorted(lasts, numbered, side="right") == np.arange(len(KINDS))).all()
    cards = rng.integers(1, 105, (3, len(view)), np.uint8)
    some = np.take_along_axis(numbered, cards.T[:, None, :, None], axis=2)
    assert (BeliefFeatures(view.columns, cards).numbered() == some).all()


def test_the_strict_forecast_sees_through_a_careful_player():
    tables = after(7, 2000, "greedy", players=2, row_choice="cheapest")
    view, theirs = tables.view(0), tables.hands[:, 1, :3]
    height = 100 * (theirs[:, None] < view.hand[:, :3, None]).mean(axis=2)
    even = 100 * view.outlook.below[:, :3] / view.unseen_count[:, None]
    strict = view.compute(forecast)["card"][:, :3, [*FORECAST["card"]].index("strict_height")]
    assert np.mean((strict - height) ** 2) < 0.9 * np.mean((even - height) ** 2)


@pytest.mark.parametrize("rules", [{"players": 2}, {"players": 10, "target": 40}], ids=str)
def test_an_entrys_features_are_its_own_and_within_their_tops(rules):
    view = deciders(after(25 if "target" in rules else 8, 6, **rules))
    together = MasterGroups().encode(view)
    for entry in (0, len(view) - 1):
        for group, alone in MasterGroups().encode(view[entry]).items():
            assert abs(alone[0].astype(int) - together[group][entry]).max() <= 1
    for group, tops in MasterGroups.features.items():
        assert (together[group] <= [*tops.values()]).all()


def test_the_features_hold_no_hidden_card(rng):
    view = deciders(after(9, target=66))
    imagined = view.sample(rng).view(view.seat)
    for real, other in zip(
        *(MasterGroups().encode(v).values() for v in (view, imagined)), strict=True
    ):
        assert (real == other).all()


def test_scores_are_seen_only_in_a_game_to_a_target():
    def seen(scores, **rules):
        hands = [[1, 2], [3, 4]]
        position = {"rows": [[10], [20], [30], [40]], "hands": hands, "scores": scores}
        view = Tables.from_position(position, players=2, **rules).view(0)
        return np.concatenate([each.ravel() for each in MasterGroups().encode(view).values()])

    assert (seen([0, 30], rounds=3) == seen([20, 0], rounds=3)).all()
    assert (seen([0, 30], target=66) != seen([20, 0], target=66)).any()


@pytest.mark.parametrize("rules", [{"players": 2}, {"players": 6}, {"rounds": 2}], ids=str)
def test_win_probs_are_borne_out_and_end_as_the_shares(rules, rng):
    tables = after(20, 1500, "greedy", target=66, **rules)
    probs = win_probs(tables.scores, rounds_to_go(tables, tables.scores, tables.turn))
    shares = Driver(tables, "greedy", rng).run().win_shares
    for likely in (probs > 0.5, probs < 0.15):
        assert shares[likely].mean() == pytest.approx(probs[likely].mean(), abs=0.07)
    np.testing.assert_allclose(potential(tables)[..., 0], WIN * shares - 0.4 * tables.margins)


class Keeper:
    """Plays as `highest`, and keeps statistics."""

    def __init__(self):
        self.statistics, self.habits, self.act = OpponentStatistics(), [], load_agent("highest").act

    def observe(self, view):
        self.statistics.observe(view)
        mean = list(ENTITIES.features["seat"]).index("mean")
        self.habits.append(ENTITIES.groups(view)["seat"][:, 1:3, mean])


def kept(rounds, seed=0, keeper=None):
    keeper = keeper or Keeper()
    agents = [keeper, "lowest", "greedy"]
    return keeper, after(
        10 * rounds + 4, 5, agents, seed, players=3, rounds=9, row_choice="cheapest"
    )


def test_the_statistics_are_the_mean_of_the_earlier_rounds():
    keeper, tables = kept(3)
    found = dict(zip(STATISTICS, keeper.statistics.recall(tables.view(0)).T, strict=True))
    assert (found["rounds_met"] == 3).all()
    np.testing.assert_allclose(found["earlier_mean"].T, np.mean(keeper.habits, axis=0), atol=1)


def test_the_statistics_follow_their_game_and_no_other(rng):
    keeper, tables = kept(2)
    before, earlier = keeper.statistics.recall(tables.view(0)), tables.copy()
    Driver(tables, [keeper, "random", "random"], rng).run()
    assert (keeper.statistics.recall(earlier.view(0, [3, 3, 1])) == before[[3, 3, 1]]).all()
    for stranger in (earlier.view(1), kept(2, seed=1)[1].view(0), kept(0)[1].view(0)):
        assert not keeper.statistics.recall(stranger).any()


def test_the_statistics_are_found_during_a_row_choice():
    keeper = Keeper()
    view = deciders(after(30, 64, [keeper, "lowest", "greedy"], players=3, rounds=9))
    view = view[(view.seat == 0) & (view.phase == Phase.ROW)]
    assert len(view)
    assert (keeper.statistics.recall(view)[:, 0, 1] == view.round).all()


def test_the_oldest_statistics_are_dropped(monkeypatch):
    monkeypatch.setattr(opponent_statistics, "MAX_KEPT", 6)
    keeper, tables = kept(7)
    assert len(keeper.statistics) <= 12
    assert keeper.statistics.recall(tables.view(0))[..., 0].all()
