"""The page's routes under a house rule."""

import random

from nimmt_env import Rules
from support.house import forget, has_run, house, recorded


def test_a_rule_of_the_command_line_is_offered_played_and_reviewed(serve, tmp_path):
    page = serve(house_rules=[spec := house(tmp_path, "Tokens")])
    assert [each["name"] for each in page.call("GET", "offer")["variants"]][9:] == [spec]
    game = page.start("random", variant=spec, rounds=1)
    on_cards = {move["kind"]: move["on_card"] for move in game["moves"]}
    assert on_cards == {"card": False, "shield": True, "swap": True, "bet": False, "dump": False}
    (tmp_path / "house.py").write_text("raise SystemExit")  # the server keeps what it began with
    record = page.record(page.finish(game, random.Random(0))[-1])
    assert (
        page.call("GET", f"{(file := page.upload(record))}/games/1")["games"][0]["variant"] == spec
    )
    assert page.review(file, "agent=heuristic")["decisions"]
    assert page.start("random", variant=spec)["moves"]


def test_a_saved_game_waits_for_a_server_with_its_rule(serve, tmp_path):
    game = serve(house_rules=[spec := house(tmp_path)]).start("random", variant=spec)
    assert f"with --variant {spec}" in serve().refusal(
        route := f"games/{game['key']}", method="GET"
    )
    assert serve(house_rules=[spec]).call("GET", route)["moves"] == game["moves"]


def test_no_request_names_code(serve, tmp_path, rng):
    page, path = serve(), tmp_path / "games.jsonl"
    recorded(path, Rules(variant=(spec := house(tmp_path))), rng)
    assert "Start nimmt web with --variant" in page.refusal("files", data=path.read_text())
    forget(spec)
    sent = {"variant": spec, "opponents": ["random"]}
    assert "Unknown variant" in page.refusal("games", json=sent)
    assert "--variant" in page.refusal("files", data=path.read_text())
    assert not has_run()
