"""Ctrl-C, and going on from `out`."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import nimmt_env
from nimmt_agents import compare, evaluate, ladder, tournament
from nimmt_env.plumbing import claimed, locked
from support.commands import bot
from support.paths import SAMPLES

SMALL = {"players": 2, "hand_size": 2}
STOPS = """
    from pathlib import Path
    def play(seat):
        flag = Path(__file__).with_name("stop")
        if seat.table == 1000 and flag.exists():
            flag.unlink()
            raise KeyboardInterrupt
        if seat.table == 0:
            flag.with_name("began").touch()
        return seat.hand[seat.rng.integers(len(seat.hand))]
"""
JOBS = {
    "evaluate": lambda spec, **more: evaluate(spec, "random", 520, **SMALL, **more),
    "tournament": lambda spec, **more: tournament([spec, "random"], 520, **SMALL, **more),
    "compare": lambda spec, **more: compare(spec, "random", "lowest", 520, **SMALL, **more),
    "ladder": lambda spec, **more: ladder([spec, "random"], 1040, **SMALL, **more),
}


@pytest.mark.parametrize("kind", JOBS)
def test_an_interrupted_run_keeps_its_games_and_goes_on(tmp_path, kind):
    job, spec = JOBS[kind], bot(tmp_path / "bot.py", STOPS)
    alone = job(spec, record=tmp_path / "alone.jsonl")
    files = {"record": tmp_path / "run" / "games.jsonl", "out": tmp_path / "run"}
    (tmp_path / "stop").touch()
    with pytest.raises(KeyboardInterrupt) as stopped:
        job(spec, **files)
    assert type(stopped.value.so_far) is (tuple if kind == "tournament" else type(alone))
    assert files["record"].read_text().count('"final"') == (2000 if kind == "compare" else 1000)
    (tmp_path / "began").unlink()
    assert job(spec, **files) == alone
    assert (tmp_path / "began").exists() == (kind == "tournament")  # its later matches
    assert files["record"].read_bytes() == (tmp_path / "alone.jsonl").read_bytes()
    assert not list(tmp_path.rglob("*.part"))


def test_what_is_known_so_far_is_the_shorter_run(tmp_path):
    spec = bot(tmp_path / "bot.py", STOPS)
    (tmp_path / "stop").touch()
    with pytest.raises(KeyboardInterrupt) as stopped:
        JOBS["evaluate"](spec, record=tmp_path / "games.jsonl")
    assert stopped.value.so_far == evaluate(spec, "random", 500, **SMALL)
    assert next(nimmt_env.read_records(tmp_path / "games.jsonl")).names == [spec, "random"]


def test_a_folder_serves_only_its_own_run(tmp_path):
    spec = bot(tmp_path / "bot.py", "from helper import play")
    bot(tmp_path / "helper.py", "play = lambda seat: seat.hand[0]")
    options = {"deals": 2, "out": tmp_path / "run"}
    result = evaluate(spec, **options)
    for change, message in [
        ({"seed": 1}, r"seed \(\d+ there, 1 here\)"),
        ({"deals": 3}, "games"),
        ({"rotate": False}, "rotate"),
        ({"opponents": "random"}, "agents"),
        ({"opponents": lambda seat: 0}, "name every agent by a spec"),
        ({"out": tmp_path / "bot.py"}, "is a file"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(spec, **options | change)
    (tmp_path / "run" / "block-000000.npz").write_bytes(b"PK damaged")
    assert evaluate(spec, **options) == result
    bot(tmp_path / "helper.py", "play = lambda seat: seat.hand[-1]")
    with pytest.raises(ValueError, match=r"agent has changed.*helper\.py differs"):
        evaluate(spec, **options)


@pytest.mark.parametrize("helper", ["late.py", "late/__init__.py"])
def test_a_module_that_is_imported_in_play_counts_too(tmp_path, helper, capsys):
    spec = bot(tmp_path / "bot.py", "def play(s):\n  import late\n  return late.pick(s.hand)")
    options = {"deals": 2, "out": tmp_path / "run", "progress": True}
    bot(tmp_path / helper, "pick = min")
    result = evaluate(spec, **options)
    bot(tmp_path / "analysis.py", "import bot")
    assert evaluate(spec, **options) == result and "Read 1 of 1 blocks" in capsys.readouterr().err
    bot(tmp_path / helper, "pick = max")
    with pytest.raises(ValueError, match=r"late.*\.py differs"):
        evaluate(spec, **options)


def test_another_record_is_never_overwritten(tmp_path):
    (record := tmp_path / "games.jsonl").write_text("mine")
    with pytest.raises(ValueError, match="already exists"):
        evaluate("greedy", deals=2, out=tmp_path / "run", record=record)
    assert record.read_text() == "mine"


def test_a_record_is_written_by_one_run_at_a_time_and_leaves_nothing_beside_it(tmp_path):
    record = tmp_path / "games[1].jsonl"
    with claimed(record), pytest.raises(ValueError, match="Another process is writing"):
        evaluate("greedy", deals=2, record=record)
    (tmp_path / ".games[1].jsonl.0a0a0a0a.part").touch()  # by a kill
    evaluate("greedy", deals=2, record=record)
    assert [*tmp_path.iterdir()] == [record]


def test_games_that_an_env_adds_to_the_record_meanwhile_are_kept(tmp_path, rng):
    def play(seat):
        if not record.exists():
            nimmt_env.record_games(tables := nimmt_env.Tables.deal(1, 0), record)
            nimmt_env.Driver(tables, "lowest", rng).run()
        return seat.hand[0]

    evaluate(play, "random", 2, record=(record := tmp_path / "games.jsonl"))
    assert len([*nimmt_env.read_records(record)]) == 8 + 1


def test_a_folder_is_locked_and_cleared_of_drafts(tmp_path):
    (draft := tmp_path / ".block-000000.npz.0a0a0a0a.part").touch()
    with locked(tmp_path, "waiting"), pytest.raises(ValueError, match="Another process"):
        evaluate("greedy", deals=2, out=tmp_path)
    assert draft.exists()
    evaluate("greedy", deals=2, out=tmp_path)
    assert not draft.exists()


# Each reads the number in weights.txt. Where it is `rare`, no probe would show a change.
READ = "int(Path(__file__).with_name('weights.txt').read_text())"
READERS = {
    "on loading": f"N = {READ}\ndef play(s): return s.hand[N * rare(s)]",
    "stateless": f"N = {READ}\ndef play(s): return s.hand[N * rare(s)]\nplay.stateless = True",
    "in one game": f"def play(s): return s.hand[{READ} if rare(s) else 0]",
    "open to writing": "N = int(open(Path(__file__).with_name('weights.txt'), 'r+').read())\n"
    "def play(s): return s.hand[N * rare(s)]",
    "by the environment": "def play(s): return s.hand[int(os.environ['WEIGHTS'])]",
    "with its own randomness": "def play(s):\n"
    "  slot = int(os.environ['WEIGHTS'])\n"
    "  return random.choice(s.hand) if random.random() < 0.2 else s.hand[slot]",
}
HEAD = """
import os, random, sqlite3
from contextlib import closing
from pathlib import Path
rare = lambda seat: seat.table == 99
with open(Path(__file__).with_name("log.txt"), "a+") as log:
    print(Path(log.name).read_text().count("x"), "x", file=log)
with closing(sqlite3.connect(log.name + ".db")) as db, db:
    db.executescript("create table if not exists starts (n); insert into starts values (1)")
"""


@pytest.mark.parametrize(
    ("reader", "where"),
    [
        *((reader, {}) for reader in READERS),
        ("in one game", {"workers": 2}),
        ("in one game", {"isolate": True}),
    ],
)
def test_a_bot_goes_on_until_anything_that_it_plays_by_changes(
    tmp_path, monkeypatch, reader, where
):
    def run(weights):
        (tmp_path / "weights.txt").write_text(weights)
        monkeypatch.setenv("WEIGHTS", weights)
        return evaluate(spec, deals=50, out=tmp_path / "run", players=2, hand_size=4, **where)

    spec = bot(tmp_path / "bot.py", HEAD + READERS[reader])
    result = run("0")
    sign = "makes other moves" if "environ" in READERS[reader] else r"weights\.txt differs"
    with pytest.raises(ValueError, match=f"agent has changed.*{sign}"):
        run("-1")
    assert run("0") == result


def test_so_does_one_that_reads_a_database(tmp_path):
    source = "N = sqlite3.connect({!r}).execute('pragma user_version').fetchone()[0]\n"
    source = source.format(path := str(tmp_path / "weights.db"))
    spec = bot(tmp_path / "bot.py", HEAD + source + "def play(s): return s.hand[N * rare(s)]")
    with closing(sqlite3.connect(path)) as weights:
        weights.execute("pragma user_version = 0")
        evaluate(spec, deals=2, out=tmp_path / "run", **SMALL)
        weights.execute("pragma user_version = 1")
    with pytest.raises(ValueError, match=r"weights\.db differs"):
        evaluate(spec, deals=2, out=tmp_path / "run", **SMALL)


def test_so_does_a_program(tmp_path):
    source = """
        import json, sys
        slot = int(open(sys.argv[0] + ".weights").read())
        for message in map(json.loads, sys.stdin):
            move = {"move": message["seat"]["moves"][slot]} if "seat" in message else {}
            print(json.dumps({"protocol": 1, "id": message.get("id")} | move), flush=True)
    """
    bot(program := tmp_path / "bot.py", source)
    spec, options = f'cmd:"{sys.executable}" "{program}"', {"out": tmp_path / "run", **SMALL}
    (weights := tmp_path / "bot.py.weights").write_text("0")
    assert evaluate(spec, deals=2, **options) == evaluate(spec, deals=2, **options)
    weights.write_text("-1")
    with pytest.raises(ValueError, match="makes other moves"):
        evaluate(spec, deals=2, **options)


def test_weights_that_change_during_a_run_end_it(tmp_path):
    spec = bot(tmp_path / "bot.py", HEAD + READERS["on loading"])
    (weights := tmp_path / "weights.txt").write_text("0")

    def retrain(seat):
        if seat.table == 0:
            subprocess.run([sys.executable, "-c", f"open({str(weights)!r}, 'w').write('-1')"])
        return seat.hand[0]

    with pytest.raises(OSError, match=r"weights\.txt, which an agent reads, has changed"):
        evaluate(spec, retrain, 520, **SMALL)


def test_a_project_can_move_with_its_folder(tmp_path, monkeypatch):
    bot(tmp_path / "here" / "bot.py", HEAD + READERS["on loading"])
    (tmp_path / "here" / "weights.txt").write_text("0")
    monkeypatch.chdir(tmp_path / "here")
    result = evaluate("bot.py:play", deals=2, out="run")
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir((tmp_path / "here").rename(tmp_path / "there"))
    assert evaluate("bot.py:play", deals=2, out="run") == result


def test_a_run_goes_on_from_another_folder_and_still_watches_its_own_files(tmp_path, monkeypatch):
    for place in ("here", "there"):
        spec = bot(tmp_path / place / "bot.py", HEAD + READERS["on loading"])
        (weights := tmp_path / place / "weights.txt").write_text("0")
    monkeypatch.chdir(tmp_path / "there")
    result = evaluate(spec, deals=2, out=tmp_path / "run")
    monkeypatch.chdir(tmp_path / "here")
    assert evaluate(spec, deals=2, out=tmp_path / "run") == result
    weights.write_text("-1")
    with pytest.raises(ValueError, match=r"there.weights\.txt differs"):
        evaluate(spec, deals=2, out=tmp_path / "run")


def test_a_folder_without_fingerprints_is_checked_by_its_games(tmp_path, monkeypatch):
    def run(weights):
        monkeypatch.setenv("WEIGHTS", weights)
        return tournament(["random", spec], 20, out=tmp_path / "run", **SMALL)

    spec = bot(tmp_path / "bot.py", HEAD + READERS["by the environment"])
    result = run("0")
    (tmp_path / "run" / ".fingerprints.json").unlink()
    with pytest.raises(ValueError, match="saved games do not repeat"):
        run("-1")
    assert run("0") == result


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_folder_goes_on_by_the_command_that_began_it(tmp_path, version):
    run = shutil.copytree(SAMPLES / f"out-v{version}", tmp_path / "run")
    seed = json.loads((run / "arena.json").read_text())["seed"]
    stored = (run / "block-000000.npz").stat().st_ino
    assert JOBS["evaluate"]("greedy", out=run) == JOBS["evaluate"]("greedy", seed=seed)
    assert (run / "block-000000.npz").stat().st_ino == stored
    assert (run / "block-000001.npz").exists()
