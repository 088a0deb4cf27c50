"""The base game against worked examples and known figures."""

import numpy as np
import pytest

import nimmt_env
from nimmt_env import BatchEnv, Phase
from support import reference
from support.game import Game

WAIT = 14
OPENING = [[12], [37], [43], [58]]
# Mean bullheads per player and round, with random cards and the first cheapest row.
RANDOM_PLAY = {
    2: 8.19,
    3: 10.78,
    4: 12.13,
    5: 12.96,
    6: 13.58,
    7: 14.01,
    8: 14.28,
    9: 14.48,
    10: 14.66,
}


@pytest.mark.parametrize("bullheads", [nimmt_env.bullheads, reference.bullheads])
def test_the_deck_holds_171_bullheads(bullheads):
    examples = {55: 7, 11: 5, 99: 5, 10: 3, 100: 3, 5: 2, 95: 2, 1: 1, 104: 1}
    assert {card: bullheads(card) for card in examples} == examples
    assert sum(int(bullheads(card)) for card in range(1, 105)) == 171


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_the_three_worked_turns(backend):
    hands = [[61, 36, 3], [14, 30, 93], [44, 21, 9], [15, 26, 68]]
    game = Game(OPENING, hands, backend=backend)

    game.play(61, 14, 44, 15)
    assert game.rows == [[12, 14, 15], [37], [43, 44], [58, 61]]
    assert game.scores == [0, 0, 0, 0]

    game.play(36, 30, 21, 26)
    assert game.rows == [[30, 36], [37], [43, 44], [58, 61]]
    assert game.reward == [0, -6, 0, 0]

    game.play(3, 93, 9, 68)
    assert game.asked == {0: [10, 11, 12, 13]}
    assert game.view().revealed.tolist() == [[3, 93, 9, 68]]
    assert not game.done
    game.take(0, 1)
    assert game.rows == [[30, 36], [3, 9], [43, 44], [58, 61, 68, 93]]
    assert game.scores == [1, 6, 0, 0]
    assert game.done


def test_a_card_follows_the_closest_lower_card():
    game = Game([[12], [34], [51], [88]], [[53], [104]])
    game.play(53, 104)
    assert game.rows == [[12], [34], [51, 53], [88, 104]]


@pytest.mark.parametrize(("row", "cost"), [(0, 5), (1, 2), (2, 1), (3, 3)])
def test_a_card_that_is_too_low_takes_any_row(row, cost):
    game = Game([[22], [45], [67], [90]], [[104], [8]])
    game.play(104, 8)
    game.take(1, row)
    assert game.rows[row] == [8]
    assert game.scores == [0, cost]


def test_the_fifth_card_is_safe_and_the_sixth_takes():
    game = Game([[1, 2, 3, 55], [70], [80], [90]], [[57], [56]])
    game.play(57, 56)
    assert game.rows[0] == [57]
    assert game.scores == [11, 0]


def test_cheapest_takes_the_first_cheapest_row_unasked():
    game = Game([[55], [61, 62], [70], [25]], [[3], [104]], row_choice="cheapest")
    game.play(3, 104)
    assert game.rows == [[55], [3], [70, 104], [25]]
    assert game.scores == [2, 0]


@pytest.mark.parametrize(("players", "mean"), RANDOM_PLAY.items())
def test_random_play_takes_the_known_mean(players, mean):
    batch = BatchEnv(
        20_000, players=players, row_choice="cheapest", observation=None, backend="numpy"
    )
    batch.reset(seed=players)
    rng = np.random.default_rng(players)
    for _ in range(10):
        out = batch.step(batch.random_actions(rng))
    assert out.done.all()
    per_table = out.final_scores.mean(axis=1)
    error = per_table.std() / np.sqrt(len(per_table))
    assert per_table.mean() == pytest.approx(mean, abs=4 * error + 0.005)


def last_turn(scores, **rules):
    """Seat 0 takes six bullheads with the round's last card."""
    rows = [[12, 14, 15, 21, 26], [37], [43], [58]]
    game = Game(rows, [[30], [38], [59]], {"scores": scores}, **rules)
    game.play(30, 38, 59)
    return game


@pytest.mark.parametrize(
    ("start", "rules", "over"),
    [
        (0, {}, True),
        (59, {"target": 66}, False),
        (60, {"target": 66}, True),
        (61, {"target": 66}, True),
        (100, {"rounds": 2}, False),
        (60, {"rounds": 2, "target": 66}, True),
        (0, {"rounds": 1, "target": 66}, True),
    ],
)
def test_when_a_game_ends(start, rules, over):
    game = last_turn([start, 1, 2], **rules)
    assert game.done == over
    assert game.scores == [start + 6, 1, 2]
    assert len(game.hand(0)) == (0 if over else 10)


def test_the_round_is_played_out_after_the_target_is_reached():
    game = Game([[12, 14, 15, 21, 26], [37], [43], [58]], [[30, 31], [38, 39]], target=6)
    game.play(30, 38)
    assert (game.scores, game.done) == ([6, 0], False)
    game.play(31, 39)
    assert game.done


@pytest.mark.parametrize(
    ("scores", "shares"),
    [
        ([0, 7, 8], [1, 0, 0]),
        ([0, 7, 5], [0, 0, 1]),
        ([0, 6, 7], [0.5, 0.5, 0]),
        ([0, 6, 6], [1 / 3] * 3),
    ],
)
def test_the_fewest_bullheads_win_and_equal_scores_share(scores, shares):
    assert last_turn(scores, reward="win").reward == pytest.approx(shares)


def test_a_finished_table_stays_finished_without_autoreset():
    game = last_turn([0, 0, 0], reward="win")
    out = game.match.batch.step(np.full((1, 3), WAIT))
    assert out.done.all()
    assert not out.reward.any()
    assert game.view().phase == Phase.OVER
    assert game.scores == [6, 0, 0]
