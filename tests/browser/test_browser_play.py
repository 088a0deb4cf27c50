"""The Play view."""

import re
from itertools import accumulate

import pytest
from playwright.sync_api import expect

from nimmt_env import Rules, Seat
from support.browsing import (
    choose,
    desktop,
    downloaded,
    main_flow,
    press,
    rows,
    scores,
    settle,
    view,
)
from support.commands import bot


def moves(page):
    return view(page).locator("button.move")


def play_out(page, rng, before_each=lambda: None):
    while count := moves(page).count():
        before_each()
        moves(page).nth(int(rng.integers(count))).click()
        settle(page)
    expect(view(page).locator(".question")).to_contain_text("Game over")


@main_flow
def test_a_game_to_66_with_row_choices_a_reload_and_its_review(page, rng):
    shown, banners = [], []

    def look():
        question = view(page).locator(".question").inner_text()
        if "fits no row" in question and not any("fits no row" in each for each, _ in shown):
            table, log = (view(page).locator(name) for name in (".table", ".log"))
            before = table.aria_snapshot(), log.inner_text()
            page.reload()
            expect(page.get_by_role("button", name=re.compile("^Row A"))).to_be_visible()
            assert (table.aria_snapshot(), log.inner_text()) == before
        shown.append((question, rows(page)))
        if (banner := view(page).locator(".banner")).is_visible():
            banners.append(banner.inner_text())
            assert banners[-1].startswith(f"Round {len(banners)} is over: you")

    press(page, "Deal")
    play_out(page, rng, look)
    record = downloaded(page)
    assert record.rules == Rules(target=66) and record.names == ["you", *["master"] * 3]
    assert scores(page) == record.scores and max(record.scores) >= 66
    tables, real = record.start(), []
    for actions in record.actions:
        if (seat := Seat(tables.view(0))).deciding:
            real.append((seat.question, seat.rows))
        tables.step(actions[None])
    ends = re.findall(r"over.*: you (\d+)", view(page).locator(".log").inner_text())
    *points, total = map(int, view(page).locator(".points tbody tr").first.inner_text().split()[1:])
    assert [*accumulate(points)] == [*map(int, ends)] and total == record.scores[0]
    assert len(points) == len(record.deals) == len(banners) + 1
    assert shown == real and any("fits no row" in question for question, _ in shown)

    press(page, "Review")
    expect(view(page).locator(".totals")).to_contain_text(f"{tables.margins[0, 0]:+.1f}")
    expect(page.get_by_role("slider")).to_have_attribute("max", str(len(real) - 1))


def test_a_round_of_every_variant(page, rng):
    for variant, players in Rules.variants().items():
        choose(page, variant=variant, players=players[-1], rounds=1)
        press(page, "Deal")
        press(page, "Hint")
        expect(view(page).locator(".move.best")).to_have_count(1)
        play_out(page, rng)
        record = downloaded(page)
        assert (record.rules.variant, record.rules.players) == (variant, players[-1])
        pooled = [record.scores[-1], record.scores[0]] * record.rules.cooperative
        assert scores(page) == (pooled or record.scores)
        press(page, "New game")


def test_a_round_by_keyboard_alone(page):
    def tab_to(name):
        for _ in range(20):
            page.keyboard.press("Tab")
            if (
                page.evaluate("document.activeElement.name || document.activeElement.innerText")
                == name
            ):
                return
        raise AssertionError(f"The Tab key does not reach {name}.")

    expect(page.get_by_role("button", name="Deal")).to_be_visible()
    tab_to("rounds")
    page.keyboard.type("1")
    tab_to("Deal")
    page.keyboard.press("Enter")
    settle(page)
    page.keyboard.press("h")
    expect(view(page).locator(".opinion")).to_contain_text("master's choice")
    name = re.compile(r"^Play \d+, \d bullheads? ★ choice chance \d+% margin [-+]\d")
    expect(page.get_by_role("button", name=name)).to_have_count(1)
    while moves(page).count():
        settle(page)
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        settle(page)
    tab_to("Review")
    page.keyboard.press("Enter")
    expect(page.get_by_role("slider")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("slider")).to_have_value("1")


def test_cards_are_revealed_together_and_placed_in_order_with_each_takes_reason(page):
    choose(page, players=10)
    press(page, "Deal")
    choose(page, pace="fast")
    page.evaluate("""() => {
        const table = document.querySelector(".table"), caption = table.querySelector(".caption");
        const waiting = () => table.querySelectorAll(".seat [data-card]").length;
        window.seen = [];
        new MutationObserver(() => seen.push([caption.textContent, waiting()]))
            .observe(caption, { childList: true });
    }""")
    moves(page).last.click()
    settle(page)
    _, (reveal, waiting), *later, _ = page.evaluate("seen")
    assert reveal.startswith("Revealed") and waiting == 10
    placed = [
        (int(re.search(r"placed (\d+)", line)[1]), n) for line, n in later if "placed" in line
    ]
    assert placed == [*zip(sorted(card for card, _ in placed), range(9, -1, -1), strict=True)]
    takes = [index for index, (line, _) in enumerate(later) if "took" in line]
    assert takes and all(re.search("fits no row|is full", later[i - 1][0]) for i in takes)

    reasons = view(page).locator(".log small").all_inner_texts()
    assert [each.strip() for each in reasons] == [later[index - 1][0] for index in takes]

    choose(page, pace="slow")
    moves(page).last.click()
    page.get_by_role("button", name="Skip").click()
    expect(moves(page).first).to_be_visible(timeout=3000)


class TestAFailingBot:
    @pytest.fixture
    def agents(self, tmp_path):
        return [bot(tmp_path / "<b>bot.py", "def play(seat):\n    raise SystemExit")]

    def test_it_keeps_its_name_and_the_game_goes_on(self, page, server, agents, rng, capfd):
        server.start(*agents)  # with its terminal captured
        choose(page, rounds=1)
        press(page, "Deal")
        play_out(page, rng)
        expect(view(page).locator(".notices")).to_contain_text("<b>bot.py:play failed, so greedy")
        expect(view(page).locator(".seat .name").last).to_contain_text("<b>bot.py:play")
        assert "called exit() (<b>bot.py, line 2)" in capfd.readouterr().err


@desktop
def test_a_second_tab_follows_the_moves_and_joins_a_new_game(page, server):
    press(page, "Deal")
    (other := page.context.new_page()).goto(server.url)
    moves(other).last.click()
    settle(other)
    moves(page).last.click()
    expect(page.get_by_role("alert")).to_contain_text("moved on")
    assert rows(page) == rows(other)
    press(other, "New game")
    choose(other, players=6)
    press(other, "Deal")
    expect(view(page).locator(".seat")).to_have_count(6)
    settle(page)
    moves(page).last.click()
    expect(view(page).locator(".hand .card")).to_have_count(9)
    expect(page.get_by_role("alert")).to_have_count(0)


@main_flow
def test_a_game_outlasts_the_server_and_new_game_remembers_its_settings(page, server):
    settings = {"variant": "tactics", "players": "3", "rounds": "2", "others": "greedy"}
    choose(page, **settings)
    press(page, "Deal")
    moves(page).last.click()
    settle(page)
    before = view(page).locator(".game").inner_text()
    server.start()
    page.reload()
    expect(moves(page).first).to_be_visible()
    assert view(page).locator(".game").inner_text() == before
    server.start()
    moves(page).last.click()
    expect(view(page).locator(".log .reveal")).to_have_count(2)
    press(page, "New game")
    assert {
        name: view(page).locator(f"[name={name}]").input_value() for name in settings
    } == settings


@desktop
def test_after_a_restart_with_other_bots_nobody_is_dealt_in_unseen(page, server, tmp_path):
    source = "def play(seat):\n    return seat.hand[0]"
    first, second = (bot(tmp_path / f"{name}.py", source) for name in ("first", "second"))
    server.start(first)
    page.reload()
    expect(others := view(page).locator("[name=others]")).to_have_value(first)
    server.start(second)
    press(page, "Deal")
    expect(page.get_by_role("alert")).to_contain_text(f"{first} is not among this server's agents")
    expect(others).to_have_value(second)
    press(page, "Deal")
    expect(view(page).locator(".seat .name").last).to_contain_text("second.py")
    server.start(first)
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text(f"start nimmt web with {second}")
    press(page, "Deal")  # Playwright declines to give that game up
    server.start(second)
    page.reload()
    expect(view(page).locator(".seat .name").last).to_contain_text("second.py")


@desktop
def test_a_game_in_play_outlasts_many_that_finish(page, server):
    press(page, "Deal")
    post, games = page.request.post, f"{server.url}api/v1/games"
    for _ in range(17):
        game = post(games, data={"variant": "classic", "opponents": ["lowest"], "rounds": 1}).json()
        while not game["over"]:
            move = {"step": game["step"], "action": (game["moves"] or [{}])[0].get("action")}
            route = "wait" if game["waiting"] else "moves"
            game = post(f"{games}/{game['key']}/{route}", data=move).json()
    moves(page).last.click()
    expect(view(page).locator(".hand .card")).to_have_count(9)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_card_that_takes_a_row_from_the_front_is_drawn_there(page):
    choose(page, variant="two_ended", players=10, others="random")
    press(page, "Deal")
    expect(view(page).locator(".row .front")).to_have_count(4)
    choose(page, pace="fast")
    page.evaluate("""() => {
        const cards = (row) => [...row.querySelectorAll(".card b")].map((b) => +b.textContent);
        window.seen = [];
        new MutationObserver(() => {
            const row = document.querySelector(".doomed");
            if (row && /is full/.test(document.querySelector(".caption").textContent))
                seen.push([cards(row), row.querySelector(".front .card") !== null]);
        }).observe(document.querySelector(".caption"), { childList: true });
    }""")
    while not any(at_front for _, at_front in page.evaluate("seen")):
        moves(page).last.click()
        settle(page)
    assert all(cards == sorted(cards) and len(cards) == 6 for cards, _ in page.evaluate("seen"))
    log = view(page).locator(".log").inner_text()
    assert re.search("at the front of row . and took", log) and "at the back of row" in log


@pytest.mark.parametrize(("players", "doubled"), [(2, 1), (3, 0)])
@desktop
def test_a_team_has_one_score_and_is_told_when_it_counts_double(page, rng, players, doubled):
    choose(page, variant="buffalo", players=players, others="random")
    press(page, "Deal")
    play_out(page, rng)
    record = downloaded(page)
    assert scores(page) == [record.scores[-1], record.scores[0]]
    for place in (".team", ".log"):
        expect(view(page).locator(place, has_text="count double")).to_have_count(doubled)
    assert view(page).locator(".points tbody th").all_inner_texts() == ["team", "buffalo"]


def test_a_double_click_is_one_move_and_a_new_deal_does_not_wait_for_the_placing(page):
    press(page, "Deal")
    moves(page).nth(7).dblclick(delay=100)
    settle(page)
    expect(view(page).locator(".hand .card")).to_have_count(9)
    choose(page, pace="slow")
    moves(page).last.click()
    page.get_by_role("button", name="New game").click()
    press(page, "Deal")
    expect(view(page).locator(".hand .card")).to_have_count(10)


class TestASlowBot:
    @pytest.fixture
    def agents(self, tmp_path):
        source = "import time\ndef play(seat):\n    time.sleep(0.01)\n    return seat.hand[0]"
        return [bot(tmp_path / "slow.py", source)]

    def test_a_reload_before_its_row_choice_goes_on_with_the_placing(self, page):
        choose(page, players=10)
        press(page, "Deal")
        choose(page, pace="fast")
        page.route("**/wait", lambda route: route.fulfill(status=408), times=1)
        moves(page).last.click()
        expect(page.get_by_role("alert")).to_contain_text("Reload this page")
        page.reload()
        expect(moves(page)).to_have_count(9, timeout=20_000)
        expect(page.get_by_role("alert")).to_have_count(0)
