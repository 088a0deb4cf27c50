"""Directed cases for the competitive variants. Rows count from 0."""

import numpy as np
import pytest

from nimmt_env import BatchEnv, Phase
from support.game import Game
from support.match import Match

ANY_ROW = [10, 11, 12, 13]
FLIP = 15  # plus the slot
DRAFT = 14  # plus the card


@pytest.mark.parametrize("players", [2, 5, 10])
def test_tactics_puts_every_card_of_a_short_deck_in_play(players):
    batch = BatchEnv(20, variant="tactics", players=players, observation=None)
    batch.reset(seed=0)
    hands = [batch.view(seat).hand for seat in range(players)]
    cards = np.concatenate([*hands, batch.view(0).row_ends], axis=1)
    assert (np.sort(cards) == np.arange(1, 10 * players + 5)).all()


class TestPro:
    def test_the_draft_goes_round_in_the_open_and_leaves_the_rows(self):
        match = Match(1, position={"first": 1}, variant="pro", players=2)
        left = [3, 9, 17, 24]
        picks = [card for card in range(24, 0, -1) if card not in left]
        for pick, card in enumerate(picks):
            picker = (1 + pick) % 2
            legal = [np.flatnonzero(mask).tolist() for mask in match.out.mask[0]]
            assert legal[picker] == sorted(DRAFT + free for free in picks[pick:] + left)
            assert legal[1 - picker] == [14]
            match.step([[DRAFT + card if seat == picker else 14 for seat in range(2)]])
        view = match.batch.view(0)
        assert view.phase == Phase.PLAY
        assert view.row_ends.tolist() == [[3, 9, 17, 24]]
        assert view.known_hands[0].tolist() == [
            [1, 4, 6, 8, 11, 13, 15, 18, 20, 22],
            [2, 5, 7, 10, 12, 14, 16, 19, 21, 23],
        ]

    def test_the_first_picker_moves_one_seat_each_round(self):
        batch = BatchEnv(
            12, variant="pro", players=3, rounds=4, row_choice="cheapest", observation=None
        )
        out, rng = batch.reset(seed=0), np.random.default_rng(0)
        first = []
        for _ in range(4):
            first.append(out.mask[:, :, 14].argmin(axis=1))
            for _ in range(30 + 10):
                out = batch.step(batch.random_actions(rng))
        assert out.done.all()
        assert set(first[0]) == {0, 1, 2}
        assert (np.diff(first, axis=0) % 3 == 1).all()

    def test_given_hands_skip_the_draft_and_are_known(self):
        game = Game([[1], [5], [9], [13]], [[2, 20], [6, 7]], variant="pro")
        game.play(20, 6)
        assert game.view(1).known_hands[0, :, :2].tolist() == [[7, 0], [2, 0]]


class TestTwoEnded:
    ROWS = ([12, 14], [37], [43, 44], [58])
    WIDE = ([1, 50], [2, 55], [3, 70], [4, 80])

    @pytest.mark.parametrize(
        ("card", "row", "cards"),
        [
            (35, 1, [35, 37]),
            (3, 0, [3, 12, 14]),
            (40, 1, [37, 40]),  # as far from the 43
            (41, 2, [41, 43, 44]),
            (51, 2, [43, 44, 51]),  # as far from the 58
            (13, 1, [13, 37]),  # inside the first row
        ],
    )
    def test_a_card_joins_the_closest_end_and_a_last_card_wins_a_tie(self, card, row, cards):
        game = Game(self.ROWS, [[card], [104]], variant="two_ended")
        game.play(card, 104)
        assert (game.rows[row], game.scores) == (cards, [0, 0])

    def test_the_sixth_card_takes_at_the_front_too(self):
        game = Game([[20, 21, 22, 23, 24], [60], [70], [80]], [[18], [19]], variant="two_ended")
        game.play(18, 19)
        assert (game.rows[0], game.scores) == ([18, 19], [11, 0])

    def test_a_card_inside_every_row_takes_any(self):
        game = Game(self.WIDE, [[30], [31]], variant="two_ended")
        game.play(30, 31)
        assert game.asked == {0: ANY_ROW}
        game.take(0, 1)
        assert (game.rows[1], game.scores) == ([30, 31], [8, 0])

    def test_a_later_card_of_the_turn_can_be_the_one_that_fits_no_end(self):
        rows = [[2, 50], [3, 55], [4, 70], [5, 80]]
        game = Game(rows, [[1], [30]], variant="two_ended")
        game.play(1, 30)
        assert (game.rows[0], game.asked) == ([1, 2, 50], {1: ANY_ROW})

    def test_the_view_measures_from_the_end_that_a_card_joins(self):
        view = Game(self.ROWS, [[8, 16], [100, 104]], variant="two_ended").view()
        assert view.extras["row_starts"].tolist() == [[12, 37, 43, 58]]
        assert view.outlook.gap[0, :2].tolist() == [3, 1]
        assert view.landing([[8, 16, 0]]).row_end.tolist() == [[12, 14, 0]]
        with pytest.raises(ValueError, match="a past turn cannot be judged"):
            view.landing([[8]], turn=0)


class TestEvenOdd:
    @pytest.mark.parametrize(("lowest", "odd"), [(7, True), (8, False)])
    def test_the_marker_starts_at_the_lowest_card(self, lowest, odd):
        game = Game([[40], [61], [lowest], [90]], [[1], [2]], variant="even_odd")
        assert (game.marked("marker"), game.extra("odd")) == ([2], odd)

    def test_the_wrong_parity_goes_to_the_next_closest_row(self):
        game = Game([[85], [52], [20], [99]], [[90], [91]], {"marker": 0}, variant="even_odd")
        game.play(90, 91)
        assert game.rows == [[85], [52, 90, 91], [20], [99]]

    def test_the_right_parity_is_accepted_and_the_marker_takes_no_slot(self):
        game = Game([[1, 3, 5, 7], [52], [60], [70]], [[9], [71]], variant="even_odd")
        game.play(9, 71)
        assert game.rows[0] == [1, 3, 5, 7, 9]
        assert (game.marked("marker"), game.scores) == ([0], [0, 0])

    def test_the_marker_leaves_its_row_though_that_is_still_the_lowest(self):
        game = Game([[11], [60], [42], [70]], [[20], [71]], variant="even_odd")
        game.play(20, 71)
        assert game.asked == {0: ANY_ROW}
        game.take(0, 0)
        assert game.rows == [[20], [60], [42], [70, 71]]
        assert (game.marked("marker"), game.extra("odd")) == ([2], False)

    def test_a_sixth_card_elsewhere_moves_the_marker_and_counts_as_a_last_card(self):
        rows = [[2], [60], [21, 23, 24, 26, 28], [70]]
        game = Game(rows, [[29], [71]], variant="even_odd")
        game.play(29, 71)
        assert (game.marked("marker"), game.extra("odd")) == ([2], True)

    def test_two_cards_are_too_low_in_one_turn(self):
        game = Game([[50], [60], [70], [80]], [[3], [4], [7]], variant="even_odd")
        game.play(3, 4, 7)
        game.take(0, 1)
        assert (game.marked("marker"), game.asked) == ([1], {1: ANY_ROW})
        game.take(1, 2)
        assert game.rows == [[50], [3, 7], [4], [80]]
        assert (game.marked("marker"), game.scores) == ([2], [3, 3, 0])


class TestMountain:
    def test_the_fourth_row_starts_out_descending(self):
        game = Game([[10], [20], [30], [80]], [[75], [81]], variant="mountain")
        assert game.marked("marker") == [3]
        game.play(75, 81)
        assert game.rows == [[10], [20], [30, 81], [80, 75]]

    @pytest.mark.parametrize(("card", "row"), [(49, 2), (50, 3), (51, 3)])
    def test_the_smallest_gap_wins_and_the_marked_row_an_equal_one(self, card, row):
        game = Game([[10], [100], [40], [60]], [[card], [104]], variant="mountain")
        game.play(card, 104)
        assert game.rows[row][1:] == [card]

    def test_the_sixth_card_down_takes_and_the_cards_stay_as_they_lie(self):
        game = Game([[1], [2], [3], [69, 68, 67, 64, 63]], [[61], [62]], variant="mountain")
        game.play(61, 62)
        assert game.rows == [[1], [2], [3], [61, 62]]
        assert (game.scores, game.marked("marker")) == ([5, 0], [2])

    def test_a_card_above_the_marked_row_and_below_the_rest_takes_any_row(self):
        game = Game([[70], [80], [90], [5]], [[20], [30]], variant="mountain")
        game.play(20, 30)
        assert game.asked == {0: ANY_ROW}
        game.take(0, 2)
        assert game.rows == [[70], [80], [20], [5, 30]]

    @pytest.mark.parametrize(
        ("marker", "direction", "then"),
        [(3, -1, 2), (1, -1, 0), (0, -1, 1), (0, 1, 1), (2, 1, 3), (3, 1, 2)],
    )
    def test_a_take_moves_the_marker_one_row(self, marker, direction, then):
        rows = [[70], [80], [90], [100]]
        rows[marker] = [5]
        game = Game(
            rows, [[20], [21]], {"marker": marker, "direction": direction}, variant="mountain"
        )
        game.play(20, 21)
        game.take(0, marker)
        assert game.marked("marker") == [then]

    def test_the_marker_bounces_at_both_ends(self):
        batch = BatchEnv(20, variant="mountain", players=10, observation=None, autoreset=False)
        out, rng = batch.reset(seed=0), np.random.default_rng(0)
        path = np.array([3, 2, 1, 0, 1, 2])
        while not out.done.all():
            out = batch.step(batch.random_actions(rng))
            view = batch.view(0)
            takes = view.history.took.sum(axis=(1, 2, 3))
            assert (view.extras["marker"].argmax(axis=1) == path[takes % 6]).all()
        assert takes.min() > 6


class TestJumpingCow:
    def test_the_cow_starts_lowest_and_jumps_when_a_card_joins_it(self):
        game = Game([[60], [8], [40], [90]], [[9, 1], [91, 2]], variant="jumping_cow")
        assert game.marked("marker") == [1]
        game.play(9, 91)
        assert game.marked("marker") == [2]

    def test_four_numbers_and_the_cow_are_a_full_row(self):
        game = Game([[1, 2, 3, 4], [60], [40], [90]], [[6], [91]], variant="jumping_cow")
        game.play(6, 91)
        assert game.rows == [[6], [60], [40], [90, 91]]
        assert (game.scores, game.marked("marker")) == ([4, 0], [2])

    @pytest.mark.parametrize(("row", "cow"), [(0, 2), (1, 0)])
    def test_only_a_take_of_its_own_row_moves_the_cow(self, row, cow):
        game = Game([[21], [61], [41], [90]], [[6], [91]], variant="jumping_cow")
        game.play(6, 91)
        game.take(0, row)
        assert (game.scores, game.marked("marker")) == ([1, 0], [cow])

    def test_a_chain_of_jumps_is_paid_by_whoever_set_it_off(self):
        rows = [[50], [10, 11, 12, 13, 14], [20, 21, 22, 23, 24], [30, 31, 32, 34, 35]]
        game = Game(rows, [[104], [51]], {"marker": 0}, variant="jumping_cow")
        assert game.view(1).outlook.cost[0, 0] == 20
        game.play(104, 51)
        assert game.rows == [[50, 51, 104], [14], [24], [30, 31, 32, 34, 35]]
        assert (game.scores, game.marked("marker")) == ([0, 20], [1])

    def test_the_cow_may_land_on_four_numbers(self):
        game = Game([[5], [11, 12, 13, 14], [60], [90]], [[6], [91]], variant="jumping_cow")
        game.play(6, 91)
        assert (game.scores, game.marked("marker")) == ([0, 0], [1])


class TestFlip:
    def test_which_cards_may_be_flipped(self):
        hands = [[7, 24, 33, 90, 100, 104], [1, 2, 3, 4, 5, 6]]
        game = Game([[10], [30], [50], [60]], hands, variant="flip")
        assert game.asked[0] == [0, 1, 2, 3, 4, 5, FLIP + 0, FLIP + 1, FLIP + 3]
        assert game.view().flipped_hand[0, :6].tolist() == [70, 42, 0, 9, 0, 0]

    def test_a_flipped_card_goes_first_on_a_tie_then_has_its_printed_value(self):
        game = Game([[10], [40], [60], [80]], [[42], [24]], variant="flip")
        game.step(0, FLIP)
        assert game.rows == [[10], [40, 24, 42], [60], [80]]

    def test_a_flipped_card_cannot_follow_an_equal_card(self):
        game = Game([[30], [42], [60], [80]], [[24], [81]], variant="flip")
        game.step(FLIP, 0)
        assert game.rows == [[30, 24], [42], [60], [80, 81]]

    def test_two_cards_flipped_into_each_other_swap_places(self):
        game = Game([[10], [20], [60], [80]], [[24], [42]], variant="flip")
        game.step(FLIP, FLIP)
        assert game.rows[:2] == [[10, 24], [20, 42]]

    def test_three_cards_are_too_low_in_one_turn(self):
        game = Game([[51], [61], [71], [81]], [[12], [90], [80]], variant="flip")
        game.step(0, FLIP, FLIP)
        for seat, row in [(2, 0), (1, 0), (0, 0)]:
            assert game.asked == {seat: ANY_ROW}
            game.take(seat, row)
        assert game.rows == [[12], [61], [71], [81]]
        assert game.scores == [3, 3, 1]

    def test_each_player_flips_once_a_round(self):
        game = Game([[1], [2], [3], [4]], [[24, 25], [36, 37]], variant="flip", rounds=2)
        game.step(FLIP, 0)
        assert game.asked == {0: [0], 1: [0, FLIP]}
        game.step(0, 0)
        assert max(game.asked[0]) >= FLIP
