"""Reviews of uploads, and advice at a real table, through the server's routes."""

import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nimmt_agents.cli import app
from nimmt_agents.web.reviews import MAX_UPLOAD
from nimmt_env import Driver, Tables, record_games
from support.commands import bot
from support.paths import SAMPLES
from support.sightings import entries_of

SAMPLE = SAMPLES / "games-v1.jsonl"
STORED = json.loads((SAMPLES / "real-table-v1.json").read_text())["form"]
DEAL, *TURNS = STORED["entries"]


def test_the_page_and_the_command_give_the_same_review(page):
    upload = SAMPLE.read_text().encode("utf-16")
    games = page.call("POST", "records", data=upload)["games"]
    assert games[0]["names"] == ["Ann", "Bo", "Cy", "Di"] and games[7]["variant"] == "flip"
    found = page.call("POST", "review?game=8&seat=1", data=upload)
    printed = CliRunner().invoke(app, ["review", str(SAMPLE), "--game=8", "--seat=1"]).output
    printed = " ".join(printed.split())
    assert found["adviser"] == "master" and len(found["totals"]) == 4 and found["costliest"]
    assert " ".join(word for total in found["totals"] for word in total) in printed
    assert " ".join(verdict for _, verdict in found["costliest"]) in printed
    for move in found["decisions"][0]["moves"]:
        assert f"{move['label']} {move['chance']} {move['margin']}" in printed
    assert not any(found["decisions"][0]["scene"]["players"][0]["hand"])


def test_a_stochastic_agent_chooses_alike_in_the_page_and_the_command(serve, tmp_path):
    spec = bot(tmp_path / "bot.py", "def play(seat):\n    return seat.rng.choice(seat.hand)")
    found = serve(spec).call("POST", "review?game=3&agent=own-1", data=SAMPLE.read_bytes())
    printed = CliRunner().invoke(app, ["review", str(SAMPLE), "--game=3", f"--agent={spec}"]).output
    free = (each["moves"] for each in found["decisions"] if len(each["moves"]) > 1)
    chosen = [move["label"] for moves in free for move in moves if move["chosen"]]
    assert len(chosen) > 8 and chosen == re.findall(
        r"(\d+|Row .) +(?:played, )?its choice", printed
    )


@pytest.mark.parametrize(
    ("route", "upload", "message"),
    [
        ("records", b"", "The file holds no game"),
        ("records", b"\x89PNG\xff", "^The file, line 1: This is not UTF-8"),
        ("records", SAMPLE.read_bytes()[:250], r"^The file, line \d: .* cut short"),
        ("review?game=99", SAMPLE.read_bytes(), r"The file holds \d+ games"),
        ("review?game=0", SAMPLE.read_bytes(), "The game must be from 1"),
        ("review?seat=4", SAMPLE.read_bytes(), "The seat must be from 0 to 3"),
        ("review?seat=x", SAMPLE.read_bytes(), "seat: .* integer"),
        ("review?agent=bot.py:play", SAMPLE.read_bytes(), "Unknown agent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_gets_a_message(page, route, upload, message):
    assert re.search(message, page.refusal(route, data=upload))


def test_the_limits_of_an_upload(page, rng):
    assert "1,048,576 bytes" in page.refusal("records", 413, data=b" " * (MAX_UPLOAD + 1))
    texts = {}
    record_games(tables := Tables.deal(1, 0, rounds=51, hand_size=1), texts.__setitem__)
    Driver(tables, "random", rng).run()
    assert "51 rounds, and the page reviews 50" in page.refusal("review", data=texts[0])


def test_a_real_table_gets_the_scores_and_the_advice_of_the_real_game(page, rng):
    game, hints = page.start("highest", "greedy", "random"), []
    while not game["over"]:
        hints.append(page.hint(game))
        game = page.move(game, rng)
    entries, asked = entries_of(page.record(game)), set()
    form = STORED | {"names": ["you", "highest", "greedy", "random"]}
    for count in range(1, len(entries) + 1):
        sent = form | {"entries": entries[:count]}
        answer = page.call("POST", "real-table", json=sent)
        assert answer["next"] == (entries[count]["kind"] if count < len(entries) else None)
        if answer["moves"]:
            assert page.call("POST", "real-table/advice", json=sent) == hints.pop(0)
        asked.add((answer["next"], bool(answer["moves"])))
    assert not hints and {("row", True), ("row", False), ("deal", False)} < asked
    assert (answer["scene"], answer["log"][-50:]) == (game["scene"], game["log"][-50:])
    assert "The game is over" in page.refusal(
        "real-table", json=form | {"entries": [*entries, DEAL]}
    )


def test_the_stored_table_opens_with_earlier_scores(page):
    answer = page.call("POST", "real-table", json=STORED | {"scores": ["5", " 0", "60", "0"]})
    assert [player["score"] for player in answer["scene"]["players"]] == [6, 0, 66, 0]
    assert [row["cards"] for row in answer["scene"]["rows"]][:2] == [[30, 36], [3, 9]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"entries": [DEAL, {"kind": "turn", "cards": ["14", "55", "1", "2"]}]}, "Card 55 is in"),
        ({"entries": [DEAL, {"kind": "turn", "cards": ["14", "1o", "1", "2"]}]}, "'1o' is no card"),
        ({"entries": [DEAL, {"kind": "turn", "cards": ["14", "", "1", "2"]}]}, "A card is missing"),
        ({"entries": [DEAL | {"rows": ["1", "2", "4", "500"]}]}, "but got 500"),
        ({"entries": TURNS}, "Enter the next deal now"),
        ({"entries": [DEAL, DEAL]}, "Enter the next turn now"),
        ({"scores": ["0", "66", "0", "0"]}, "The score of Bo must be from 0 to 65"),
        ({"scores": ["0"]}, "a score for each of the 4"),
        ({"names": ["Ann"]}, "players must be from 2 to 10"),
        ({"version": 2}, "version"),
    ],
)
def test_a_bad_entry_is_named(page, changes, message):
    assert message in page.refusal("real-table", json=STORED | changes)


def test_an_entry_stands_when_the_adviser_fails(serve, tmp_path):
    page = serve(bot(tmp_path / "bot.py", "def play(seat):\n    return 1 / 0"))
    assert page.call("POST", "real-table", json=(sent := STORED | {"agent": "own-1"}))["moves"]
    assert "ZeroDivisionError" in page.refusal("real-table/advice", json=sent)
    assert "no decision" in page.refusal("real-table/advice", json=STORED | {"entries": []})


def test_an_adviser_is_asked_once_for_each_decision_until_an_undo(serve, tmp_path, monkeypatch):
    """It also changes the working folder as it is imported, as many bots do."""
    monkeypatch.chdir(tmp_path)
    source = """
        import os
        os.chdir(os.path.dirname(__file__))
        def play(seat):
            with open("asked", "a") as file:
                file.write(str(seat.turn))
            return seat.hand[0]
    """
    page = serve(bot(Path("bots/bot.py"), source))
    for count in (1, 2, 2, 3, 2):
        sent = STORED | {"agent": "own-1", "entries": STORED["entries"][:count]}
        assert page.call("POST", "real-table/advice", json=sent)["moves"][0]["chosen"]
    assert (tmp_path / "bots" / "asked").read_text() == "012" + "01"
