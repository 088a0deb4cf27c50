"""`nimmt play` and `nimmt replay`, through their command lines."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from nimmt_agents.cli import app
from nimmt_env import RecordError, read_records
from support.paths import SAMPLES
from support.reference import VARIANTS

SAMPLE = SAMPLES / "games-v1.jsonl"
GAME = "".join(SAMPLE.read_text().splitlines(keepends=True)[:7])


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("game.jsonl").write_text(GAME)


def nimmt(command, typed=None):
    result = CliRunner().invoke(app, command.split(), typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def person(monkeypatch, capsys):
    """Plays a whole game by making a typo at each prompt, and then taking an answer offered."""

    def play(command, advice=False):
        rng, screens = np.random.default_rng(0), []

        def answer():
            screens.append(capsys.readouterr().out)
            if offered := re.search(r"Type one of: (.*)\. Or", " ".join(screens[-1].split())):
                return rng.choice(offered[1].split(", "))
            return "?" if advice and "would choose" not in screens[-1] else "oops"

        monkeypatch.setattr("builtins.input", answer)
        app(["play", *command.split()], standalone_mode=False)
        return "".join(screens) + capsys.readouterr().out

    return play


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_person_finishes_every_variant(person, variant):
    players = 6 if variant == "buffalo" else 2
    shown = person(
        f"--variant {variant} --players {players} --rounds 1 --against random --seed 1 --record r"
    )
    (record,) = read_records("r")
    assert record.names == ["you"] + ["random"] * (players - 1)
    assert re.search(rf"Game over, .*: (you|team) {record.scores[0]},", shown)
    assert shown.count("Revealed: ") == 10


def test_the_default_game_goes_to_66(person):
    shown = person("--against random --against greedy --seed 0 --record r")
    (record,) = read_records("r")
    assert (record.names, record.rules.target) == (["you", "random", "greedy"], 66)
    assert max(record.scores) >= 66
    assert f"Round {len(record.deals) - 1} is over" in shown


def test_advice_is_legal_and_changes_nothing(person):
    command = "--hand-size 4 --rounds 1 --against random --seed 3 --record"
    advised, _ = person(f"{command} one", advice=True), person(f"{command} other")
    assert Path("one").read_text() == Path("other").read_text()
    first = re.search(r"The heuristic would choose (\d+)", advised)
    assert int(first[1]) in next(read_records("one")).deals[0]["hands"][0]


def test_the_master_is_the_default_opponent_and_adviser():
    shown = nimmt("play --seed 0", "?\nq\n")
    assert "master_3" in shown
    assert re.search(r"The master would choose \d+", shown)
    assert "master_3" in nimmt("play --variant buffalo", "q\n")
    assert "heuristic_3" in nimmt("play --rows 3", "q\n")


def test_only_the_own_hand_is_shown(person):
    shown = person("--players 2 --rounds 1 --against random --seed 1 --record r")
    deal = next(read_records("r")).deals[0]
    cards = re.findall(r"(\d+)\(\d\)", shown[shown.index("6 nimmt!") : shown.index("Play a card")])
    assert [*map(int, cards)] == [*np.ravel(deal["rows"]), *deal["hands"][0]]


@pytest.mark.parametrize("typed", ["q\n", " QUIT \n", "", b"\n999\n[bold]\n\xff\n"])
def test_leaving_is_clean_and_records_nothing(typed):
    assert nimmt("play --against random --record game.jsonl", typed).endswith("not recorded.\n")
    assert Path("game.jsonl").read_text() == GAME


def test_leaving_makes_no_file():
    nimmt("play --against random --record new.jsonl", "q\n")
    assert [path.name for path in Path().iterdir()] == ["game.jsonl"]


def test_ctrl_c_is_clean(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", interrupt)
    assert nimmt("play --against random").endswith("You left the game.\n")


def test_replay_resolves_each_turn_card_by_card():
    shown = nimmt("replay game.jsonl")
    assert [line.strip() for line in shown.splitlines() if re.match(r"  \w", line)][5:] == [
        "Revealed: 21(1), 26(1), 30(3), 36(1)",
        "Ann placed 21(1) in row A",
        "Bo placed 26(1) in row A",
        "Cy placed 30(3) in row A and took row A: 6 bullheads",
        "Di placed 36(1) in row A",
        "Revealed: 3(1), 9(1), 68(1), 93(1)",
        "Ann placed 3(1) in row B and took row B: 1 bullhead",
        "Bo placed 9(1) in row B",
        "Cy placed 68(1) in row D",
        "Di placed 93(1) in row D",
        "Game over, Bo and Di won: Ann 1, Bo 0, Cy 6, Di 0",
    ]
    assert "Press Enter" not in shown


@pytest.mark.parametrize("sample", [SAMPLE, SAMPLES / "two-ended-v1.jsonl"])
def test_the_takes_that_replay_tells_add_up_to_the_scores(sample):
    games = re.split(r"Game \d+, from", nimmt(f"replay {sample}"))[1:]
    for record, shown in zip(read_records(sample), games, strict=True):
        told = sum(map(int, re.findall(r"^  \w.* took .*?: (\d+) bullhead", shown, re.M)))
        scored = sum(record.scores) - sum(record.deals[0].get("scores", []))
        if record.rules.variant == "buffalo":
            scored = record.scores[0] // (2 if record.rules.players <= 2 else 1) + record.scores[-1]
        assert told == scored


def test_replay_pauses_on_request():
    assert nimmt("replay game.jsonl --pause", "\nq\n").count("Revealed") == 1
    assert nimmt("replay game.jsonl --pause", "").count("Press Enter") == 1


def test_replay_chooses_a_game_and_a_seat():
    assert nimmt(f"replay {SAMPLE} --game 3 --brief") == (
        "Game 3, from line 24: tactics; player_0 12, player_1 0\n"
    )
    shown = nimmt("replay game.jsonl --seat 1")
    assert "9(1) 15(2) 26(1)" in shown
    assert "3(1) 14(1) 21(1)" not in shown


def test_names_stay_text():
    Path("game.jsonl").write_text(GAME.replace("Ann", r"[red]\u001b[2J:cow:"))
    for shown in (nimmt("replay game.jsonl"), nimmt("replay game.jsonl --brief")):
        assert r"[red]\x1b[2J:cow:" in shown
        assert "\x1b" not in shown


def test_the_gif_ends_on_the_last_position():
    nimmt("replay game.jsonl --gif game.gif")
    record = next(read_records("game.jsonl"))
    tables = record.start()
    for actions in record.actions:
        tables.step(actions[None])
    caption = "Game over, Bo and Di won: Ann 1, Bo 0, Cy 6, Di 0"
    expected = np.array(tables.draw(names=record.names).picture(caption), int)
    with Image.open("game.gif") as gif:
        assert gif.n_frames == 3 * 6 + 1  # each turn: the table, the reveal, and four cards
        gif.seek(gif.n_frames - 1)
        assert (abs(np.array(gif.convert("RGB")) - expected) > 60).mean() < 0.0005


def test_a_bad_game_stops_the_replay_and_spares_the_gif():
    Path("bad.jsonl").write_text(GAME[:-30] + "\n" + GAME)
    Path("old.gif").write_text("old")
    with pytest.raises(RecordError, match="line 6"):
        nimmt("replay bad.jsonl --gif old.gif")
    assert Path("old.gif").read_text() == "old"
    assert re.search(r"line 6: (.|\n)*Checked 1 game", nimmt("replay bad.jsonl --skip-bad --brief"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("replay none.jsonl", "no file none.jsonl"),
        ("replay game.jsonl --game 2", "holds 1 game"),
        ("replay game.jsonl --seat 4", "from 0 to 3"),
        ("replay game.jsonl --gif game.jsonl", "must end in .gif"),
        ("replay game.jsonl --gif no/game.gif", "create the folder"),
        ("play --against gredy", "Did you mean 'greedy'"),
        ("play --against random --against random --players 4", "Give one opponent, or 3"),
        ("play --against random --record no/games.jsonl", "create the folder"),
    ],
)
def test_bad_input_names_its_cause(command, cause):
    with pytest.raises(ValueError, match=cause):
        nimmt(command)
