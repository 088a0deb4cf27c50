"""Uploads and their reviews, through the server's routes."""

import json
import re

import pytest
from typer.testing import CliRunner

from nimmt_agents.cli import app
from nimmt_agents.web.uploads import MAX_FILES, MAX_UPLOAD, PAGE
from nimmt_env import Driver, RecordError, Tables, read_records, record_games
from support.commands import bot
from support.paths import SAMPLES

SAMPLE = SAMPLES / "games-v1.jsonl"
TEXT = SAMPLE.read_text()
FIRST = TEXT[: TEXT.index('{"nimmt"', 1)]


def test_the_page_and_the_command_give_the_same_review(page):
    games = page.call("GET", (file := page.upload(TEXT.encode("utf-16"))) + "/games/1")["games"]
    assert games[0]["names"] == ["Ann", "Bo", "Cy", "Di"] and games[7]["variant"] == "flip"
    assert games[0]["outcome"] == "Bo and Di won: Ann 1, Bo 0, Cy 6, Di 0"
    found = page.review(file, "game=8&seat=1")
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
    found = (page := serve(spec)).review(page.upload(TEXT), f"game=3&agent={spec}")
    printed = CliRunner().invoke(app, ["review", str(SAMPLE), "--game=3", f"--agent={spec}"]).output
    free = (each["moves"] for each in found["decisions"] if len(each["moves"]) > 1)
    chosen = [move["label"] for moves in free for move in moves if move["chosen"]]
    assert len(chosen) > 8 and chosen == re.findall(
        r"(\d+|Row .) +(?:played, )?its choice", printed
    )


@pytest.mark.parametrize(
    ("upload", "message"),
    [
        (b"", "^mine.txt holds no game"),
        (b"\x89PNG\xff", "^mine.txt, line 1: This is not UTF-8"),
        (TEXT[:250], r"^mine.txt, line \d: .* cut short"),
    ],
    ids=["empty", "picture", "cut"],
)
def test_a_refusal_names_the_file(page, upload, message):
    assert re.search(message, page.refusal("files?name=mine.txt", data=upload))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("game=99", r"games.jsonl holds \d+ games"),
        ("game=0", r"games.jsonl holds \d+ games"),
        ("seat=4", "The seat must be from 0 to 3"),
        ("seat=x", "seat: .* integer"),
    ],
)
def test_a_bad_choice_gets_a_message(page, query, message):
    assert re.search(message, page.refusal(f"{page.upload(TEXT)}/review?{query}"))


def test_only_an_agent_on_offer_judges(page):
    assert "not among this server" in page.review(page.upload(TEXT), "agent=bot.py:play")["error"]


@pytest.mark.parametrize("end", range(1, len(FIRST) - 1, 23))
def test_a_game_cut_anywhere_is_named_as_the_reader_does_and_spoils_no_other(page, tmp_path, end):
    (path := tmp_path / "games.jsonl").write_text(FIRST * (PAGE + 1) + f"{FIRST[:end]}\n{FIRST}")
    with pytest.raises(RecordError) as fault:
        list(read_records(path))
    listing = page.call("GET", f"{page.upload(path.read_bytes())}/games/{PAGE + 1}")
    assert listing["notice"].startswith(
        f"games.jsonl, line {fault.value.line}: {fault.value.fault}"
    )
    faults = [game["fault"] in listing["notice"] for game in listing["games"] if "fault" in game]
    assert len(listing["games"]) - len(faults) == 2 and all(faults)


def test_the_limits_of_an_upload(page, rng):
    refusal = page.refusal("files?name=big.jsonl", 413, data=b" " * (MAX_UPLOAD + 1))
    assert refusal.startswith("big.jsonl is over the page's limit of 50 MB")
    texts = {}
    record_games(tables := Tables.deal(1, 0, rounds=51, hand_size=1), texts.__setitem__)
    Driver(tables, "random", rng).run()
    assert "51 rounds, and the page reviews 50" in page.refusal(f"{page.upload(texts[0])}/review")
    first, second, *_ = (page.upload(FIRST * (count + 1)) for count in range(MAX_FILES + 1))
    assert "Open it again" in page.refusal(f"{first}/games/1", 404, "GET")
    assert page.call("GET", f"{second}/games/1")["count"] == 2


def test_a_review_tells_its_progress_and_stops_when_nobody_listens(serve, tmp_path):
    source = f"def play(seat):\n    open({str(tmp_path / 'asked')!r}, 'a').write('.')\n"
    page = serve(spec := bot(tmp_path / "bot.py", f"{source}    return seat.hand[0]"))
    with page.client.post(f"/api/v1/{page.upload(TEXT)}/review?game=3&agent={spec}") as answer:
        lines = [json.loads(next(answer.response)) for _ in range(3)]
    assert [line["done"] for line in lines] == [0, 1, 2] and lines[0]["total"] > 9
    assert (tmp_path / "asked").read_text() == ".."
