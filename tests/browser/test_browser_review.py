"""The Review view."""

import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from nimmt_env import Driver, Tables, load_agent, read_records, record_games
from support.browsing import choose, desktop, go_to, main_flow, phone, press, rows, settle, view
from support.commands import bot, nimmt
from support.paths import SAMPLES

GAMES = (SAMPLES / "games-v1.jsonl").read_text()
MARKUP = "<img src=x>"


@pytest.fixture
def upload(page, tmp_path):
    def open_file(text):
        (path := tmp_path / "<i>games.jsonl").write_text(text)
        page.get_by_label("Open a record").set_input_files(path)
        settle(page)

    go_to(page, "Review")
    return open_file


def place(page):
    """The file, game, seat, judge and decision on show."""
    expect(page.get_by_role("slider")).to_be_visible()
    settle(page)
    selects = (view(page).locator(f"[name={name}]") for name in ("game", "seat", "agent"))
    values = [each.input_value() for each in (*selects, page.get_by_role("slider"))]
    return (
        view(page).locator(".count").inner_text(),
        *values,
        view(page).locator(".table").inner_text(),
    )


@main_flow
def test_an_uploaded_record_is_reviewed_from_any_seat(page, upload):
    upload(GAMES[:250])
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile("<i>games.jsonl, line .* cut short")
    )
    upload(GAMES.replace("Ann", MARKUP))
    expect(view(page).locator(".seat .name").first).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)

    position = {"rows": [[12], [37], [43], [58]]}
    position["hands"] = [[3, 14, 21], [9, 15, 26], [30, 44, 68], [36, 61, 93]]
    margins = load_agent("master").values(Tables.from_position(position).view(0))[0]
    made = view(page).locator(".moves .made")
    expect(made.locator("th, td").nth(0)).to_have_text("14")
    expect(made.locator("th, td").nth(2)).to_have_text(f"{margins[1]:+.1f}")
    question = view(page).locator(".question")
    expect(question).to_contain_text(f"loss of {margins[1] - margins[:3].min():.1f}")
    press(page, "Next decision")
    assert rows(page) == [[12, 14, 15], [37], [43, 44], [58, 61]]
    (costliest := view(page).locator(".costliest button").last).click()
    played, loss = re.search(r": (.+) instead of .* lost (.+)", costliest.inner_text()).groups()
    expect(question).to_have_text(f"Played: {played}, for a loss of {loss}")

    choose(page, seat=2, agent="highest")
    assert view(page).locator(".hand .card b").all_inner_texts() == ["30", "44", "68"]
    expect(view(page).locator(".opinion")).to_have_text("highest's choice: 68.")
    expect(view(page).locator(".no-costs")).to_contain_text("does not say what a move costs")
    for game in range(2, GAMES.count('"nimmt"') + 1):
        choose(page, game=game)
        page.get_by_role("slider").press("End")
        expect(view(page).locator(".moves .made")).to_be_visible()
        settle(page)


@main_flow
def test_a_reload_back_and_forward_keep_the_place(page, upload):
    upload(GAMES * 2)
    page.keyboard.press("ArrowRight")
    places = [place(page)]
    assert places[0][1:5] == ("1", "0", "", "1")
    upload(GAMES)
    places.append(place(page))
    for change in ({"game": 3}, {"seat": 1}):
        choose(page, **change)
        press(page, "Next decision")
        places.append(place(page))
    choose(page, agent="heuristic")
    assert (last := place(page))[1:5] == ("3", "1", "heuristic", "1")
    page.reload()
    assert place(page) == last
    for step, expected in [*((-1, each) for each in places[::-1]), *((1, p) for p in places[1:])]:
        address = page.url
        page.evaluate(f"history.go({step})")
        expect(page).not_to_have_url(address)
        page.wait_for_function(
            "() => document.querySelector('[aria-current]').href === location.href"
        )
        assert place(page) == expected
    go_to(page, "Play")
    go_to(page, "Review")
    assert place(page) == places[-1]


@desktop
def test_a_file_that_is_opened_again_after_a_restart_comes_back_to_its_place(page, upload, server):
    upload(GAMES)
    choose(page, game=3)
    before = place(page)
    server.start()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Open it again")
    upload(GAMES)
    assert place(page) == before


@desktop
def test_the_next_game_of_an_arena_file_stays_with_the_player(page, upload, tmp_path):
    path = tmp_path / "arena.jsonl"
    nimmt("arena", "heuristic", "--against=greedy", "--deals=2", f"--record={path}")
    upload(path.read_text())
    records, seats = list(read_records(path)), set()
    choose(page, seat=records[0].names.index("heuristic"))
    for game, record in enumerate(records, 1):
        choose(page, game=game)
        expect(view(page).locator(".seat.own .name")).to_have_text("heuristic")
        expect(view(page).locator("[name=game] :checked")).to_have_text(f"{game}: {record.outcome}")
        seats.add(place(page)[2])
    assert len(seats) == 4


@desktop
def test_a_file_of_50_mb_with_a_cut_last_line(page, upload):
    texts = {}
    record_games(tables := Tables.deal(20, 0, target=66), texts.__setitem__)
    Driver(tables, "random", np.random.default_rng(0)).run()
    copies = 50 * 2**20 // len(text := "".join(texts.values()))
    upload(text * (copies + 1))
    expect(page.get_by_role("alert")).to_contain_text("<i>games.jsonl is over the page's limit")
    upload((text * copies)[:-100])
    expect(view(page).locator(".notice")).to_contain_text(re.compile("games.jsonl, line .* cut"))
    first = place(page)
    view(page).locator("[name=number]").fill(str(game := 20 * copies - 19))
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(f"game={game}&"))
    assert place(page) == (first[0], str(game), *first[2:])
    choose(page, game=20 * copies)
    expect(page.get_by_role("alert")).to_contain_text("cut short")


@phone
def test_on_a_phone_the_costliest_decisions_come_first(page, upload):
    upload(GAMES)
    costs, table = (view(page).locator(name).bounding_box() for name in (".costliest", ".table"))
    assert 0 < costs["y"] < min(table["y"], page.viewport_size["height"] - 100)


class TestASlowJudge:
    @pytest.fixture
    def agents(self, tmp_path):
        source = f"""
            import time
            def play(seat):
                open({str(tmp_path / "asked")!r}, "a").write(".")
                time.sleep(0.3)
                return seat.hand[0]
        """
        return [bot(tmp_path / "slow.py", source)]

    @main_flow
    def test_it_shows_its_progress_and_can_be_cancelled(self, page, upload, agents, tmp_path):
        upload(GAMES)
        choose(page, game=3)
        view(page).locator("[name=agent]").select_option(agents[0])
        progress = re.compile(r"Reviewing: [1-9] of (\d+) moves")
        expect(working := view(page).locator(".working")).to_contain_text(progress, timeout=30_000)
        total = int(progress.search(working.inner_text())[1])
        press(page, "Cancel")
        expect(view(page).locator(".retry")).to_contain_text("was cancelled")
        choose(page, agent="greedy")
        expect(view(page).locator(".opinion")).to_contain_text("greedy's choice")
        asked = None
        while asked != (asked := (tmp_path / "asked").read_text()):
            time.sleep(1)
        assert len(asked) < total - 2
