"""Games outlast the server, and are never closed to make room."""

import json
import shutil

import pytest

from nimmt_agents.web.games import MAX_OPEN
from nimmt_env import Rules
from support.commands import bot
from support.paths import SAMPLES

COUNTING = """
    class Bot:
        asked = 0
        def __call__(self, seat):
            self.asked += 1
            assert self.asked == seat.turn + 1
            return seat.rng.choice(seat.hand)
"""


def state(page, game):
    return page.call("GET", f"games/{game['key']}") | {"frames": game["frames"]}


@pytest.mark.parametrize("variant", Rules.variants())
def test_another_server_goes_on_with_a_game(serve, variant, rng):
    game = (page := serve(seed=None)).start("random", "greedy", variant=variant, rounds=1)
    for _ in range(7):
        game = page.move(game, rng)
    page = serve()
    assert state(page, game) == game
    last = page.finish(game, rng)[-1]
    assert (state(later := serve(), last), later.record(last)) == (last, page.record(last))


def test_a_bot_gets_its_memory_back_and_its_game_waits_for_it(serve, tmp_path, rng):
    page = serve(spec := bot(tmp_path / "bot.py", COUNTING, "Bot"))
    game = page.move(page.move(page.start(spec, rounds=1), rng), rng)
    assert f"start nimmt web with {spec}" in serve().refusal(f"games/{game['key']}", method="GET")
    assert not serve(spec).finish(game, rng)[-1]["notices"]


def test_finished_games_make_room_first(page, serve, rng, monkeypatch):
    monkeypatch.setattr("nimmt_agents.web.saved_games.MAX_SAVED", 3)
    paused = page.move(page.start("greedy"), rng)
    first, second, _ = (page.finish(page.start("greedy", rounds=1), rng)[-1] for _ in range(3))
    page = serve()
    assert "is gone" in page.refusal(f"games/{first['key']}", 404, "GET")
    assert [state(page, each) for each in (paused, second)] == [paused, second]


def test_more_games_than_are_open_and_one_that_is_ended(page, rng):
    first, *_ = (page.move(page.start("greedy"), rng) for _ in range(MAX_OPEN + 2))
    assert page.move(first, rng)["step"] == 2
    page.call("DELETE", f"games/{first['key']}")
    for key in (first["key"], "..", "0" * 32):
        page.refusal(f"games/{key}", 404, "GET")


def test_a_game_goes_on_and_says_so_when_it_cannot_be_saved(page, tmp_path, rng):
    game = page.start("greedy")
    shutil.rmtree(tmp_path / "games")
    assert "not saved" in (game := page.move(game, rng))["notices"][0]
    (tmp_path / "games").mkdir()
    assert not page.move(game, rng)["notices"]


def test_the_sample_opens_and_a_later_or_damaged_file_is_named(page, tmp_path):
    text, route = (SAMPLES / "web-game-v1.json").read_text(), "games/" + "0" * 32
    (file := tmp_path / "games" / f"game-{'0' * 32}.json").write_text(text[:40])
    assert "damaged" in page.refusal(route, method="GET")
    file.write_text(json.dumps({"version": 2}))
    assert "Upgrade nimmt-env" in page.refusal(route, method="GET")
    file.write_text(text)
    game = page.call("GET", route)
    assert (game["step"], game["points"]) == (
        14,
        [["you", [25, 0]], ["master", [3, 1]], ["greedy", [14, 0]]],
    )
