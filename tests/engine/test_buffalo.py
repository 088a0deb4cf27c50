"""Directed cases for Beat the Buffalo. Rows count from 0."""

import pytest

from nimmt_env import BatchEnv
from support.game import Game

GO_ON, TAKE7, STOP, REPLACE, INSERT, PUSH, FIRST, LAST, SORT, LIFT = range(15, 25)
ROW = 10  # plus the row
SEAT = 25  # plus the places after the deciding seat
BUFFALO = 31
PLACE = 32  # plus the position in the row

ROWS = [[10], [30], [50], [70]]
FULL = [[1, 2, 3, 4, 6], [30], [50], [70]]


def start(rows, hands, pile, *specials, scores=None, **options):
    position = {"pile": pile, "specials": list(specials)} | ({"scores": scores} if scores else {})
    return Game(rows, hands, position, variant="buffalo", **options)


def reveal(rows, cards, buffalo, *specials, **options):
    """The last turn of a round, just after the reveal."""
    game = start(rows, [[card] for card in cards], [buffalo], *specials, **options)
    game.play(*cards)
    return game


@pytest.mark.parametrize(
    ("players", "specials"), [(1, 0), (2, 2), (3, 4), (4, 6), (5, 11), (6, 16)]
)
def test_the_number_of_specials(players, specials):
    batch = BatchEnv(8, variant="buffalo", players=players, observation=None)
    batch.reset(seed=0)
    extras = batch.view(0).extras
    assert (extras["face_up"].sum(axis=1) == min(specials, 2)).all()
    assert (extras["pile"] == max(specials - 2, 0)).all()


def test_the_buffalo_plays_its_pile_from_the_top():
    game = start(ROWS, [[71, 72]], [35, 31])
    game.play(71)
    assert game.rows == [[10], [30, 35], [50], [70, 71]]
    game.play(72)
    assert game.rows == [[10, 31], [30, 35], [50], [70, 71, 72]]


def test_the_buffalo_takes_the_cheapest_row_with_the_highest_last_card():
    game = reveal([[21], [61], [41], [70]], [71], 5)
    assert game.rows == [[21], [5], [41], [70, 71]]
    assert game.scores == [0, 1]


@pytest.mark.parametrize(("players", "team"), [(1, 10), (2, 10), (3, 5), (6, 5)])
def test_takes_are_pooled_and_doubled_for_one_or_two(players, team):
    game = reveal(FULL, [7, 31, 32, 51, 52, 71][:players], 104)
    assert game.scores == [team] * players + [0]
    assert game.reward == [-team] * players


def test_the_buffalos_takes_are_not_doubled():
    game = reveal(FULL, [31, 32], 7)
    assert (game.scores, game.reward) == ([0, 0, 5], [5, 5])


@pytest.mark.parametrize(("buffalo", "share"), [(9, 0), (10, 0), (11, 1)])
def test_the_team_needs_strictly_fewer_bullheads(buffalo, share):
    game = reveal(FULL, [7, 31], 104, scores=[0, 0, buffalo], reward="win")
    assert game.reward == [share, share]


def test_who_decides_before_each_placement():
    game = reveal(ROWS, [72, 11, 51], 31, "take7")
    for seat in [1, 1, 2, 0]:  # seat 1 decides for the buffalo's card too, though it has placed
        assert game.asked == {seat: [GO_ON, TAKE7]}
        game.act(seat, GO_ON)
    assert game.done


def test_a_special_is_replaced_when_its_last_step_is_done():
    game = reveal(ROWS, [11, 31], 51, "take7", "last", "stop", "sort")
    game.act(0, TAKE7)
    assert (game.marked("face_up"), game.extra("pile")) == ([0, 6], 2)
    game.act(0, ROW + 0)
    assert game.asked == {0: [GO_ON, STOP, LAST]}
    assert (game.marked("spent"), game.extra("pile")) == ([0], 1)


class TestTake7:
    def test_the_seventh_card_takes_six_and_ends_it(self):
        game = reveal(FULL, [7, 8, 31], 104, "take7")
        game.act(0, TAKE7, ROW + 0)
        assert game.rows[0] == [8]
        assert (game.scores, game.marked("take7")) == ([6, 6, 6, 0], [])

    def test_it_does_not_stack_but_two_rows_may_have_it(self):
        game = reveal(FULL, [7, 31], 104, "take7", "take7")
        game.act(0, TAKE7, ROW + 0, TAKE7)
        assert game.asked == {0: [ROW + 1, ROW + 2, ROW + 3]}
        game.act(0, ROW + 2)
        assert game.rows[0] == [1, 2, 3, 4, 6, 7]
        assert game.marked("take7") == [0, 2]


class TestStop:
    def test_the_row_is_closed_until_lifted_and_a_card_must_come_between(self):
        game = reveal(ROWS, [35, 36], 104, "stop")
        game.act(0, STOP, ROW + 1)
        assert game.rows == [[10, 35], [30], [50], [70]]
        assert game.asked == {1: [GO_ON, LIFT]}
        game.act(1, LIFT)
        assert game.asked == {1: [ROW + 1]}
        game.act(1, ROW + 1)
        assert game.marked("stopped") == []
        assert game.done

    def test_the_team_cannot_take_a_stopped_row(self):
        game = reveal(ROWS, [11, 71], 104, "stop")
        game.act(0, STOP, ROW + 0)
        assert game.asked == {0: [ROW + 1, ROW + 2, ROW + 3]}

    def test_cheapest_skips_a_stopped_row(self):
        game = reveal([[21], [30], [41], [70]], [5], 104, "stop", row_choice="cheapest")
        game.act(0, STOP, ROW + 0)
        assert game.rows == [[21], [30], [5], [70]]

    def test_the_buffalo_cannot_take_either_of_two_stopped_rows(self):
        game = reveal([[21], [55], [41], [70]], [71], 22, "stop", "stop")
        game.act(0, STOP, ROW + 0, STOP)
        assert game.asked == {0: [ROW + 1, ROW + 2, ROW + 3]}
        game.act(0, ROW + 2)
        assert (game.rows, game.scores) == ([[21], [55], [41], [22]], [0, 3])

    def test_it_lasts_into_the_next_turn(self):
        game = start(ROWS, [[71, 72]], [104, 31], "stop")
        game.play(71)
        game.act(0, STOP, ROW + 1, GO_ON)
        game.play(72)
        game.act(0, GO_ON)
        assert game.rows[:2] == [[10, 31], [30]]

    def test_an_insert_allows_the_lift_and_a_push_does_not(self):
        game = reveal([[10, 12], [30], [50], [70]], [71, 72], 104, "stop", "push", "insert")
        game.act(0, STOP, ROW + 1, PUSH)
        assert game.asked == {0: [ROW + 0, ROW + 2, ROW + 3]}
        game.act(0, ROW + 0, PLACE + 0)
        assert game.asked == {0: [ROW + 2, ROW + 3]}
        game.act(0, ROW + 2)
        assert game.asked == {0: [GO_ON, INSERT]}
        game.act(0, INSERT, SEAT + 1)
        assert game.asked == {0: [ROW + 0, ROW + 2, ROW + 3]}
        game.act(0, ROW + 0)
        assert game.asked == {0: [GO_ON, LIFT]}


class TestReplace:
    def test_the_owner_picks_and_the_new_card_keeps_the_old_place(self):
        game = start(ROWS, [[11, 90], [12, 75], [72, 91]], [104, 103], "replace")
        game.play(11, 12, 72)
        game.act(0, REPLACE)
        assert game.asked == {0: [SEAT + 0, SEAT + 1, SEAT + 2]}
        game.act(0, SEAT + 1)
        assert (game.asked, game.hand(1)) == ({1: [0]}, [75])
        game.act(1, 0)
        assert game.rows == [[10, 11], [30], [50, 72], [70, 75, 104]]
        assert game.hand(1) == [12]
        assert game.view(2).known_hands[0, :, 0].tolist() == [0, 0, 12]
        assert game.view(2).seen[0, 12]

    def test_it_needs_a_card_in_hand(self):
        game = reveal(ROWS, [11, 31], 51, "replace", "sort")
        assert game.asked == {0: [GO_ON, SORT]}


class TestInsert:
    @pytest.mark.parametrize(
        ("card", "row"), [(5, [5, 30, 40]), (35, [30, 35, 40]), (60, [30, 40, 60])]
    )
    def test_the_card_goes_where_the_row_stays_ascending(self, card, row):
        game = reveal([[10], [30, 40], [50], [70]], [card], 104, "insert")
        game.act(0, INSERT, SEAT + 0, ROW + 1)
        assert (game.rows[1], game.scores) == (row, [0, 0])

    def test_on_overflow_the_team_takes_all_but_the_last_card(self):
        game = reveal(FULL, [5, 31, 32], 104, "insert")
        game.act(0, INSERT, SEAT + 0, ROW + 0)
        assert (game.rows[0], game.scores) == ([6], [6, 6, 6, 0])

    def test_an_overflow_ends_take7(self):
        game = reveal(FULL, [7, 31, 51], 104, "take7", "insert")
        game.act(0, TAKE7, ROW + 0, GO_ON)
        game.act(1, INSERT, SEAT + 0, ROW + 0)
        assert game.rows[0] == [31]
        assert (game.scores, game.marked("take7")) == ([6, 6, 6, 0], [])


class TestPush:
    def test_a_card_moves_into_another_row(self):
        game = reveal([[10, 35, 36], [30, 40], [50], [70]], [71], 104, "push")
        game.act(0, PUSH, ROW + 0)
        assert game.asked == {0: [PLACE + 0, PLACE + 1, PLACE + 2]}
        game.act(0, PLACE + 1, ROW + 1)
        assert game.rows[:2] == [[10, 36], [30, 35, 40]]

    def test_on_overflow_the_team_takes_all_but_the_last_card(self):
        game = reveal([[1, 2, 3, 4, 6], [30, 31], [50], [70]], [71], 104, "push")
        game.act(0, PUSH, ROW + 1, PLACE + 0, ROW + 0)
        assert (game.rows[:2], game.scores) == ([[30], [31]], [10, 0])

    @pytest.mark.parametrize("buffalo", [5, 51])
    def test_an_emptied_row_receives_the_next_card(self, buffalo):
        game = reveal(ROWS, [71], buffalo, "push")
        game.act(0, PUSH, ROW + 1, PLACE + 0, ROW + 2)
        assert game.rows == [[10], [buffalo], [30, 50], [70, 71]]
        assert game.scores == [0, 0]

    def test_the_first_of_two_empty_rows_is_filled_first(self):
        game = reveal(ROWS, [71], 104, "push", "push")
        game.act(0, PUSH, ROW + 3, PLACE + 0, ROW + 0, PUSH, ROW + 1, PLACE + 0)
        assert game.asked == {0: [ROW + 0, ROW + 2]}
        game.act(0, ROW + 2)
        assert game.rows == [[10, 70], [71], [30, 50], [104]]

    @pytest.mark.parametrize(("name", "steps"), [("stop", [STOP]), ("insert", [INSERT, SEAT])])
    def test_an_empty_row_is_no_target(self, name, steps):
        game = reveal(ROWS, [71], 104, "push", name)
        game.act(0, PUSH, ROW + 1, PLACE + 0, ROW + 2, *steps)
        assert game.asked == {0: [ROW + 0, ROW + 2, ROW + 3]}

    def test_it_is_not_offered_with_one_usable_row(self):
        game = reveal(ROWS, [71], 104, "stop", "stop", "push", "push", "sort")
        game.act(0, STOP, ROW + 0, STOP, ROW + 1, PUSH, ROW + 2, PLACE + 0, ROW + 3)
        assert game.asked == {0: [GO_ON, SORT]}


class TestOrder:
    def test_first(self):
        game = reveal(ROWS, [31, 32, 34], 33, "first")
        game.act(0, FIRST)
        assert game.asked == {0: [SEAT + 0, SEAT + 1, SEAT + 2]}
        game.act(0, SEAT + 2)
        assert game.rows[:2] == [[10, 31, 32, 33], [30, 34]]

    def test_last(self):
        game = reveal(ROWS, [32, 31, 34], 33, "last")
        game.act(1, LAST, SEAT + 0)
        assert game.rows[:2] == [[10, 31], [30, 32, 33, 34]]

    def test_each_rearranges_the_order_as_it_stands(self):
        game = reveal(ROWS, [31, 32, 34], 33, "first", "last", "take7")
        game.act(0, FIRST, SEAT + 2)
        game.act(2, LAST, SEAT + 1)
        assert game.view().queue.tolist() == [[4, 2, 1, 3]]

    def test_sort_names_all_but_the_final_seat(self):
        game = reveal(ROWS, [51, 52], 53, "sort")
        game.act(0, SORT)
        assert game.asked == {0: [SEAT + 0, SEAT + 1, BUFFALO]}
        game.act(0, BUFFALO)
        assert game.asked == {0: [SEAT + 0, SEAT + 1]}
        game.act(0, SEAT + 1)
        assert game.rows == [[10, 51], [30, 52], [50, 53], [70]]

    @pytest.mark.parametrize("other", ["replace", "insert", "first", "last"])
    def test_only_sort_applies_to_the_buffalos_card(self, other):
        game = start(ROWS, [[11, 12]], [51, 52], "sort", other)
        game.play(11)
        game.act(0, GO_ON)
        assert game.asked == {0: [GO_ON, SORT]}
        game.act(0, SORT)
        assert game.rows[2] == [50, 51]
