"""The real table."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from nimmt_env import Driver, Seat, Tables, load_agent, rebuild_view, record_games
from support import browsing
from support.browsing import choose, desktop, go_to, main_flow, phone, rows, scores, settle, view
from support.paths import SAMPLES
from support.sightings import entries_of, rounds_of

DOUBLE_TAP = 400  # milliseconds, within which the page takes two taps for one


def press(page, name):
    page.wait_for_timeout(DOUBLE_TAP)
    browsing.press(page, name)


def begin(page, **selects):
    go_to(page, "Real table")
    choose(page, **selects)
    browsing.press(page, "Begin")


def tap(page, label):
    press(page, label)
    expect(view(page).locator(".entry input:focus")).to_have_value(label.split()[-1])


def open_stored(page, text):
    page.evaluate("(text) => localStorage.setItem('nimmt-real-table', text)", text)
    page.reload()
    go_to(page, "Real table")


def enter(page, *cards):
    view(page).locator(".entry input").first.focus()
    page.keyboard.type(" ".join(map(str, cards)) + "\n")
    settle(page)


def typed(page):
    return [box.input_value() for box in view(page).locator(".entry input").all()]


@main_flow
def test_a_round_of_advice_with_a_mistake_an_undo_and_a_reload(page):
    texts = {}
    record_games(tables := Tables.deal(1, 4, rounds=2), texts.__setitem__)
    Driver(tables, "random", np.random.default_rng(0)).run()
    (hand, opening, moves), second = rounds_of(texts[0], 0)
    begin(page)
    enter(page, *hand, *opening[:3], hand[0])
    expect(page.get_by_role("alert")).to_contain_text(f"Card {hand[0]} is in your hand, and also")
    assert typed(page) == [*map(str, [*hand, *opening[:3], hand[0]])]
    expect(view(page).get_by_label("Row D", exact=True)).to_be_focused()
    view(page).get_by_label("Row D", exact=True).fill(str(opening[3]))
    press(page, "Enter")

    master, choosers = load_agent("master"), set()
    for count, move in enumerate(moves):
        seat = Seat(known := rebuild_view(hand, opening, moves[:count], target=66))
        assert (rows(page), scores(page)) == (seat.rows, seat.scores)
        if seat.deciding:
            best = seat.spell(master.policy(known).argmax())
            expect(view(page).locator(".opinion b")).to_contain_text(f" {best}.")
        if isinstance(move, str):
            choosers.add(seat.deciding)
            page.wait_for_timeout(DOUBLE_TAP)
            view(page).locator(".tray button", has_text=f"Row {move}").click()
            settle(page)
            continue
        enter(page, *move)
        if count == 0:
            press(page, "Undo")
            page.reload()
            expect(view(page).locator(".entry input").last).to_have_value(str(move[-1]))
            assert (rows(page), typed(page)) == (seat.rows, [*map(str, move)])
            press(page, "Enter")
    assert choosers == {True, False}
    expect(view(page).locator(".question")).to_contain_text("Round 1 is over")
    enter(page, *second[0], *second[1])
    assert scores(page) == Seat(rebuild_view(hand, opening, moves)).scores
    assert rows(page) == [[card] for card in second[1]]


@pytest.fixture
def stored(page):
    open_stored(page, (SAMPLES / "real-table-v1.json").read_text())
    assert typed(page) == ["99", "7", "", ""] and scores(page) == [1, 0, 6, 0]
    return page


def test_a_slip_in_the_hand_is_mended_and_a_card_is_played_by_a_tap(stored):
    tap(page := stored, "Round 1, hand: 104")
    page.keyboard.type("103\n")
    settle(page)
    assert typed(page) == ["99", "7", "", ""] and scores(page) == [1, 0, 6, 0]
    page.get_by_role("button", name="Play 103").click()
    assert typed(page) == ["103", "7", "", ""]


@desktop
def test_the_second_stored_format_opens_and_a_later_one_is_left_alone(page):
    open_stored(page, (SAMPLES / "real-table-v2.json").read_text())
    assert typed(page) == ["99", "7", "", ""] and scores(page) == [1, 4, 6, 0]
    open_stored(page, later := '{"version":3}')
    expect(page.get_by_role("alert")).to_contain_text("Upgrade nimmt-env")
    assert page.evaluate("localStorage['nimmt-real-table']") == later


@desktop
def test_the_undone_entries_of_the_first_stored_format_are_kept(page):
    old = json.loads((SAMPLES / "real-table-v1.json").read_text())
    entries = old["form"]["entries"]
    old["form"]["entries"], old["ahead"] = entries[:2], entries[2:] + old["ahead"]
    open_stored(page, json.dumps(old))
    for _ in range(3):
        press(page, "Enter")
    assert typed(page) == ["99", "7", "", ""] and scores(page) == [1, 0, 6, 0]


@main_flow
def test_a_changed_card_asks_for_its_row_and_the_later_choices_stay_with_their_cards(page):
    begin(page, players=5)
    enter(page, "56 23 15 10 103 65 9 22 21 3", "50 71 59 57")
    turns = "56 89 51 100 69; 23 17 37 102 45; B; 15 82 8 29 14; B; 10 27 86 28 101; C"
    for entry in turns.split("; "):
        enter(page, entry)
    tap(page, "Round 1, turn 1, Player 5: 69")
    page.keyboard.type("39\n")
    expect(view(page).locator(".question")).to_contain_text("The 39 fits no row")
    expect(view(page).locator(".sheet .asked")).to_contain_text("39")
    assert typed(page) == [""]
    enter(page, "A")
    assert scores(page) == [2, 5, 5, 0, 3]
    tap(page, "Round 1, turn 4, row taken: C")
    page.keyboard.type("d\n")
    settle(page)
    hand, moves = [56, 23, 15, 10, 103, 65, 9, 22, 21, 3], turns.replace("69", "39; A")[:-1] + "D"
    moves = [each if each.isalpha() else [*map(int, each.split())] for each in moves.split("; ")]
    assert scores(page) == Seat(rebuild_view(hand, [50, 71, 59, 57], moves, players=5)).scores


def test_a_change_that_spoils_a_later_turn_is_marked_there(stored):
    tap(page := stored, "Round 1, turn 1, Di: 61")
    page.keyboard.type("93\n")
    expect(page.get_by_role("alert")).to_contain_text(
        "Card 93 is among the others' cards of turn 1"
    )
    expect(view(page).locator(".sheet .wrong th")).to_have_text("3")
    press(page, "Players")
    expect(page.get_by_label("Bullheads of player 1")).not_to_be_editable()
    press(page, "Cancel")
    page.reload()
    expect(view(page).locator(".entry input").last).to_have_value("93")
    enter(page, "3 9 68 94")
    assert scores(page) == [1, 0, 6, 0]


def test_a_turn_is_removed_and_inserted(stored):
    before = rows(page := stored)
    page.on("dialog", lambda dialog: dialog.accept())
    tap(page, "Round 1, turn 2, Ann: 21")
    press(page, "Remove turn")
    assert scores(page) == [1, 0, 0, 0] and rows(page)[0] == [12, 14, 15]
    tap(page, "Round 1, turn 2, Ann: 3")
    press(page, "Insert turn before")
    press(page, "Undo")
    tap(page, "Round 1, turn 2, Ann: 3")
    press(page, "Insert turn before")
    enter(page, "21 26 30 36")
    assert (rows(page), scores(page), typed(page)) == (before, [1, 0, 6, 0], ["99", "7", "", ""])


@desktop
def test_a_turn_that_is_removed_and_entered_again_does_not_count_twice(page):
    open_stored(page, (SAMPLES / "real-table-v2.json").read_text())
    asked = []
    page.on("dialog", lambda dialog: asked.append(dialog.message) or dialog.accept())
    tap(page, "Round 1, turn 2, Ann: 21")
    press(page, "Remove turn")
    tap(page, "Round 1, turn 2, Ann: 3")
    press(page, "Insert turn before")
    enter(page, "21 26 30 36")
    assert scores(page) == [1, 0, 6, 0] and "are cleared too" in asked[0]


@desktop
def test_the_players_form_shows_and_sets_the_totals_and_a_new_game_begins_at_zero(page):
    texts = {}
    record_games(tables := Tables.deal(1, 4, rounds=2), texts.__setitem__)
    Driver(tables, "random", np.random.default_rng(0)).run()
    sheet = json.loads((SAMPLES / "real-table-v2.json").read_text())
    open_stored(page, json.dumps(sheet | {"entries": entries_of(texts[0]), "target": "66"}))
    real, boxes = tables.scores[0].tolist(), view(page).locator("[name=scores]")
    press(page, "Players")
    assert [int(box.input_value()) for box in boxes.all()] == real
    for box, total in zip(boxes.all(), paper := [real[0] - 1, *real[1:]], strict=True):
        box.fill(str(total))
    press(page, "Save")
    assert scores(page) == paper
    tap(page, f"Total of Bo after round 2, turn 10: {real[1]}")
    page.keyboard.type("70\n")
    expect(view(page).locator(".question")).to_contain_text(re.compile("Game over.* Bo 70"))
    press(page, "New game")
    assert [box.input_value() for box in boxes.all()] == ["0"] * 4


@main_flow
def test_joining_in_mid_round_with_scores_and_another_target_and_then_a_new_game(page):
    go_to(page, "Real table")
    page.get_by_label("Play to").fill("45")
    for seat, score in enumerate([31, 44, 28, 39], 1):
        page.get_by_label(f"Bullheads of player {seat}").fill(str(score))
    press(page, "Begin")
    choose(page, turn=8)
    enter(page, "20 90\n11 12 13 14 15\n40\n60 61\n80")
    assert rows(page) == [[11, 12, 13, 14, 15], [40], [60, 61], [80]]
    expect(view(page).locator(".moment")).to_contain_text("turn 9 of 10")
    expect(view(page).locator(".opinion")).to_contain_text("master's choice")
    enter(page, "20 16 41 62")
    enter(page, "90 91 42 63")
    assert scores(page) == [31, 44 + 5 + 1 + 1 + 1 + 2, 28, 39]
    expect(view(page).locator(".question")).to_contain_text("Game over, Player 3 won")
    press(page, "New game")
    press(page, "Begin")
    enter(page, *range(1, 15))
    assert scores(page) == [0] * 4


def test_undoing_to_the_deal_and_correcting_a_name_loses_nothing(stored):
    for _ in range(5):
        press(page := stored, "Undo")
    press(page, "Players")
    page.get_by_label("Name of player 2").fill("Bob")
    page.keyboard.press("Enter")
    settle(page)
    for _ in range(5):
        press(page, "Enter")
    assert typed(page) == ["99", "7", "", ""] and scores(page) == [1, 0, 6, 0]
    expect(view(page).locator(".seats")).to_contain_text("Bob")


@main_flow
def test_a_double_tap_acts_once(stored):
    def twice(name):
        (button := page.get_by_role("button", name=name, exact=True)).scroll_into_view_if_needed()
        page.wait_for_timeout(DOUBLE_TAP)
        button.dblclick(delay=30)
        settle(page)

    for _ in range(3):
        press(page := stored, "Undo")
    twice("Undo")
    assert typed(page) == ["14", "15", "44", "61"]
    twice("Enter")
    assert typed(page) == ["21", "26", "30", "36"]


@phone
@pytest.mark.parametrize("players", [4, 10])
def test_on_a_phone_nothing_is_covered_and_no_name_is_cut(page, players):
    go_to(page, "Real table")
    choose(page, players=players)
    for seat, name in enumerate(["Alexandra Fitzgerald", "Alexandra Fitzsimons"], 2):
        page.get_by_label(f"Name of player {seat}").fill(name)
    press(page, "Begin")
    enter(page, *range(1, 15))
    for top in (0, 200):
        page.evaluate(f"scrollTo(0, {top})")
        first, hand, entry = (
            view(page).locator(n).bounding_box() for n in (".rows", ".hand", ".entry")
        )
        assert first["y"] + first["height"] <= hand["y"] <= entry["y"] - hand["height"]
        assert entry["y"] + entry["height"] - first["y"] < page.viewport_size["height"]
    is_whole = "(e) => e.scrollWidth <= e.clientWidth + 1 && e.scrollHeight <= e.clientHeight + 2"
    for holders in (".seat .name", ".entry bdi", ".sheet th"):
        names = view(page).locator(holders, has_text="Alexandra").all()
        assert [each.evaluate(is_whole) for each in names] == [True, True]


@desktop
def test_another_tab_and_a_declined_new_game_lose_no_entry(stored, server):
    (other := (page := stored).context.new_page()).goto(f"{server.url}#advice")
    expect(view(other).locator(".entry input")).to_have_count(4)
    page.bring_to_front()
    enter(page, 99, 7, 1, 2)
    choose(other, adviser="greedy")
    press(page, "New game")
    press(page, "Begin")  # Playwright declines the question
    page.reload()
    expect(view(page).locator(".question")).to_have_text("The 1 fits no row. Which did Cy take?")


def test_a_pasted_deal_and_keys_typed_while_an_entry_is_on_its_way(page):
    begin(page)
    view(page).get_by_label("Card 1", exact=True).fill(str([*range(10, 24)]))
    assert [*map(int, typed(page))] == [*range(10, 24)]
    held = []
    page.route("**/real-table", lambda route: held.append(route), times=1)
    view(page).get_by_label("Row D", exact=True).press("Enter")
    page.keyboard.type("19 30 4")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    settle(page)
    assert typed(page) == ["19", "30", "4", ""]
