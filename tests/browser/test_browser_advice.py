"""The Review view and the real table, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from nimmt_env import Driver, Seat, Tables, load_agent, rebuild_view, record_games
from support.browsing import choose, go_to, press, rows, scores, settle, view
from support.paths import SAMPLES
from support.sightings import rounds_of

GAMES = (SAMPLES / "games-v1.jsonl").read_text()
MARKUP = "<img src=x>"


def upload(page, text):
    file = {"name": "<i>games.jsonl", "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label("Open a record").set_input_files(file)
    settle(page)


def enter(page, *cards):
    view(page).locator(".entry input").first.focus()
    page.keyboard.type(" ".join(map(str, cards)) + "\n")
    settle(page)


def typed(page):
    return [box.input_value() for box in view(page).locator(".entry input").all()]


def test_an_uploaded_record_is_reviewed_from_any_seat(page):
    go_to(page, "Review")
    upload(page, GAMES[:250])
    expect(page.get_by_role("alert")).to_contain_text("cut short")
    upload(page, " " * 2**21)
    expect(page.get_by_role("alert")).to_contain_text("files of up to")
    upload(page, GAMES.replace("Ann", MARKUP))
    expect(view(page).locator(".seat .name").first).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)

    position = {"rows": [[12], [37], [43], [58]]}
    position["hands"] = [[3, 14, 21], [9, 15, 26], [30, 44, 68], [36, 61, 93]]
    margins = load_agent("master").values(Tables.from_position(position).view(0))[0]
    made = view(page).locator(".moves .made")
    expect(made.locator("th, td").nth(0)).to_have_text("14")
    expect(made.locator("th, td").nth(2)).to_have_text(f"{margins[1]:+.1f}")
    press(page, "Next decision")
    assert rows(page) == [[12, 14, 15], [37], [43, 44], [58, 61]]
    view(page).locator(".costliest button").first.click()
    expect(view(page).locator(".question")).to_contain_text(
        f"loss of {margins[1] - margins[0]:.1f}"
    )

    choose(page, seat=2, agent="highest")
    assert view(page).locator(".hand .card b").all_inner_texts() == ["30", "44", "68"]
    expect(view(page).locator(".opinion")).to_have_text("highest's choice: 68.")
    expect(view(page).locator(".no-costs")).to_contain_text("does not say what a move costs")
    for game in range(2, GAMES.count('"nimmt"') + 1):
        choose(page, game=game)
        page.get_by_role("slider").press("End")
        expect(view(page).locator(".moves .made")).to_be_visible()
        settle(page)


def test_a_round_of_advice_with_a_mistake_an_undo_and_a_reload(page):
    texts = {}
    record_games(tables := Tables.deal(1, 4, rounds=2), texts.__setitem__)
    Driver(tables, "random", np.random.default_rng(0)).run()
    (hand, opening, moves), second = rounds_of(texts[0], 0)
    go_to(page, "Real table")
    press(page, "Begin")
    enter(page, *hand, *opening[:3], hand[0])
    expect(page.get_by_role("alert")).to_contain_text(f"Card {hand[0]} is in your hand, and also")
    assert typed(page) == [*map(str, [*hand, *opening[:3], hand[0]])]
    expect(view(page).get_by_label("Row D")).to_be_focused()
    view(page).get_by_label("Row D").fill(str(opening[3]))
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
    text = (SAMPLES / "real-table-v1.json").read_text()
    page.evaluate("(text) => localStorage.setItem('nimmt-real-table', text)", text)
    page.reload()
    go_to(page, "Real table")
    assert typed(page) == ["99", "7", "", ""] and scores(page) == [1, 0, 6, 0]
    return page


def test_a_slip_in_the_hand_is_mended_without_waiting_or_losing_a_later_entry(stored):
    choose(page := stored, pace="slow")
    for _ in range(5):
        press(page, "Undo")
    view(page).get_by_label("Card 10").fill("103")
    for _ in range(5):
        page.get_by_role("button", name="Enter").click()
    page.keyboard.press("Escape")
    settle(page)
    assert typed(page) == ["99", "7", "", ""] and scores(page) == [1, 0, 6, 0]
    page.get_by_role("button", name="Play 103").click()
    assert typed(page) == ["103", "7", "", ""]


def test_new_names_another_tab_and_a_declined_new_game_lose_no_entry(stored, url):
    (other := (page := stored).context.new_page()).goto(f"{url}#advice")
    expect(view(other).locator(".entry input")).to_have_count(4)
    page.bring_to_front()
    enter(page, 99, 7, 1, 2)
    choose(other, adviser="greedy")
    press(page, "Players, or a new game")
    press(page, "Begin a new game")  # Playwright declines the question
    page.get_by_label("Name of player 2").fill("Bob")
    page.keyboard.press("Enter")
    settle(page)
    page.reload()
    expect(view(page).locator(".question")).to_have_text("The 1 fits no row. Which did Cy take?")
    expect(view(page).locator(".seats")).to_contain_text("Bob")


def test_a_pasted_deal_and_keys_typed_while_an_entry_is_on_its_way(page):
    go_to(page, "Real table")
    press(page, "Begin")
    view(page).get_by_label("Card 1", exact=True).fill(str([*range(10, 24)]))
    assert [*map(int, typed(page))] == [*range(10, 24)]
    held = []
    page.route("**/real-table", lambda route: held.append(route), times=1)
    view(page).get_by_label("Row D").press("Enter")
    page.keyboard.type("19 30 4")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    settle(page)
    assert typed(page) == ["19", "30", "4", ""]
