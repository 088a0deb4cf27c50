"""A real table's sheet, through the server's routes."""

import json
from pathlib import Path

import pytest

from support.commands import bot
from support.paths import SAMPLES
from support.sightings import entries_of

STORED = json.loads((SAMPLES / "real-table-v2.json").read_text())
DEAL, FIRST, SECOND, THIRD, _ = STORED["entries"]


def follow(page, /, *given, **changes):
    return page.call("POST", "real-table", json=STORED | {"entries": given} | changes)


def turn(*cards):
    return {"kind": "turn", "cards": cards}


@pytest.fixture
def played(page, rng):
    """A game's last state, the hint for each of its decisions, and its sheet."""
    game, hints = page.start("highest", "greedy", "random"), []
    while not game["over"]:
        hints.append(page.hint(game))
        game = page.move(game, rng)
    names, entries = ["you", "highest", "greedy", "random"], entries_of(page.record(game))
    return game, hints, STORED | {"names": names, "target": "66", "entries": entries}


def test_a_real_table_gets_the_scores_and_the_advice_of_the_real_game(page, played):
    (game, hints, sheet), asked = played, set()
    for count, last in enumerate(entries := sheet["entries"]):
        for entry in [last | {"choice": None}, last] if "choice" in last else [last]:
            sent = sheet | {"entries": [*entries[:count], entry]}
            if (answer := page.call("POST", "real-table", json=sent))["moves"]:
                assert page.call("POST", "real-table/advice", json=sent) == hints.pop(0)
            asked.add((answer["spot"] and answer["spot"]["part"], bool(answer["moves"])))
    assert not hints and {("row", True), ("row", False), ("deal", False), (None, False)} < asked
    assert (answer["scene"], answer["log"]) == (game["scene"], game["log"])
    assert "The game ended" in follow(page, *entries, DEAL, target="66")["spot"]["problem"]


def test_typed_totals_end_a_game_or_prolong_it_and_later_takes_add_to_them(page, played):
    game, _, sheet = played
    entries, names = sheet["entries"], sheet["names"]
    ended = follow(page, *entries[:10], entries[10] | {"totals": ["70", "", "0", ""]}, names=names)
    assert ended["spot"] is None and ended["totals"][::2] == [70, 0]
    assert ended["log"][-1]["text"].startswith("Game over") and "you 70" in ended["log"][-1]["text"]
    prolonged = follow(page, *entries[:-1], entries[-1] | {"totals": ["1"] * 4}, target="66")
    assert prolonged["spot"] == {"entry": len(entries), "part": "deal", "problem": ""}
    zeroed = [*entries[:15], entries[15] | {"totals": ["0"] * 4}, *entries[16:22]]
    real, later = (follow(page, *each, target="99")["lines"] for each in (entries[:22], zeroed))
    gained = [end - then for end, then in zip(real[21]["totals"], real[15]["totals"], strict=True)]
    assert later[21]["totals"] == gained and any(gained) and any(real[15]["totals"])
    assert [sum(rounds) for _, rounds in game["points"]] == follow(page, **sheet)["totals"]


def test_a_total_may_be_beyond_the_target_only_in_mid_round(page):
    scores, late = ["0", "70", "0", "0"], DEAL | {"turn": 9, "hand": ["14"]}
    assert "Someone has reached 50" in follow(page, DEAL, scores=scores)["spot"]["problem"]
    assert follow(page, late, scores=scores)["spot"]["part"] == "turn"
    assert follow(page, late, FIRST, scores=scores)["spot"] is None


def test_the_sample_opens_with_earlier_scores(page):
    answer = follow(page, *STORED["entries"], scores=["5", " 0", "40", "0"])
    assert [player["score"] for player in answer["scene"]["players"]] == [6, 4, 46, 0]
    assert [row["cards"] for row in answer["scene"]["rows"]][:2] == [[30, 36], [3, 9]]
    assert answer["lines"][3] == {"totals": [6, 4, 46, 0], "paid": [1, 0, 0, 0], "choice": [3, 1]}


@pytest.mark.parametrize(
    ("entries", "entry", "part", "problem"),
    [
        ([DEAL, turn("14", "55", "1", "2"), SECOND], 1, "turn", "Card 55 is in"),
        ([DEAL, turn("14", "1o", "1", "2")], 1, "turn", "'1o' is no card"),
        ([DEAL, turn("14", "", "1", "2")], 1, "turn", "A card is missing"),
        ([DEAL | {"rows": [["1"], ["2"], ["4"], ["500"]]}], 0, "deal", "A card in the opening"),
        ([DEAL, turn("14", "15", "44", "26"), SECOND], 2, "turn", "Card 26 is among"),
        ([DEAL, FIRST, DEAL], 2, "turn", "Round 1 lacks a turn"),
        ([DEAL | {"turn": 9, "hand": ["14"]}, FIRST, SECOND], 2, "turn", "The round has had all"),
        ([DEAL, FIRST | {"totals": ["", "x", "", ""]}], 1, "totals", "'x' is no score"),
        ([DEAL, THIRD | {"choice": {"card": 3, "row": "E"}}], 1, "row", "'E'"),
        ([DEAL, THIRD | {"cards": ["3", "2", "68", "93"]}], 1, "row", ""),
    ],
)
def test_the_sheet_stops_at_what_is_wrong_or_open(page, entries, entry, part, problem):
    spot = follow(page, *entries)["spot"]
    assert (spot["entry"], spot["part"]) == (entry, part)
    assert problem in spot["problem"] and bool(problem) == bool(spot["problem"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": ["0", "10000", "0", "0"]}, "The score of Bo must be from 0 to"),
        ({"scores": ["0"]}, "a score for each of the 4"),
        ({"names": ["Ann"]}, "players must be from 2 to 10"),
        ({"target": "0"}, "target must be"),
        ({"version": 3}, "version"),
    ],
)
def test_bad_players_are_refused(page, changes, message):
    assert message in page.refusal("real-table", json=STORED | changes)


def test_an_entry_stands_when_the_adviser_fails(serve, tmp_path):
    page = serve(spec := bot(tmp_path / "bot.py", "def play(seat):\n    return 1 / 0"))
    assert page.call("POST", "real-table", json=(sent := STORED | {"agent": spec}))["moves"]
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
    page = serve(spec := bot(Path("bots/bot.py"), source))
    for count in (1, 2, 2, 3, 2):
        sent = STORED | {"agent": spec, "entries": STORED["entries"][:count]}
        assert page.call("POST", "real-table/advice", json=sent)["moves"][0]["chosen"]
    assert (tmp_path / "bots" / "asked").read_text() == "012" + "01"
