"""Ctrl-C, and going on from `out`."""

import shutil

import pytest

import nimmt_env
from nimmt_agents import compare, evaluate, ladder, tournament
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
        ({"seed": 1}, r"seed \(0 there, 1 here\)"),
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
    with pytest.raises(ValueError, match=r"agents' files \(.*bot\.py:play\)"):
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
    with pytest.raises(ValueError, match="agents' files"):
        evaluate(spec, **options)


def test_another_record_is_never_overwritten(tmp_path):
    (record := tmp_path / "games.jsonl").write_text("mine")
    with pytest.raises(ValueError, match="already exists"):
        evaluate("greedy", deals=2, out=tmp_path / "run", record=record)
    assert record.read_text() == "mine"


def test_a_version_1_folder_goes_on(tmp_path):
    run = shutil.copytree(SAMPLES / "out-v1", tmp_path / "run")
    stored = (run / "block-000000.npz").stat().st_ino
    assert JOBS["evaluate"]("greedy", out=run) == JOBS["evaluate"]("greedy")
    assert (run / "block-000000.npz").stat().st_ino == stored and (
        run / "block-000001.npz"
    ).exists()
