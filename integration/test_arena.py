"""The arena at full size: a competition, real signals, and the statistics by simulation."""

import json
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from nimmt_agents import compare, evaluate
from support.commands import NIMMT, bot, nimmt

SOUND = "play = lambda seat: seat.hand[({} + seat.rng.integers(2)) % len(seat.hand)]"
BROKEN = {
    "loops": "while True: pass",
    "exits": "raise SystemExit",
    "segfaults": "__import__('ctypes').string_at(0)",
    "floods": "while True: print('x' * 999)",
    "cheats": "return 104",
}


def bots(folder, count):
    for number in range(count):
        bot(folder / "bots" / f"sound{number}.py", SOUND.format(number))


def begin(folder, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job ignores SIGINT, and would hand that down.
    command = ["env", "--default-signal=INT", NIMMT, *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, **pipes)


def running_in(folder):
    """The command line of each live process that works in this folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == folder:
                found.append((process / "cmdline").read_text())
        except OSError:
            continue
    return found


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_ladder_of_thirty_blames_exactly_its_five_broken_bots(tmp_path):
    bots(tmp_path, 22)
    for name, fault in BROKEN.items():
        bot(tmp_path / "bots" / f"{name}.py", f"def play(seat):\n    {fault}")
    shipped = ["champion", "heuristic", "random"]
    options = "--games", 3000, "--move-seconds", 1, "--on-fault", "forfeit", "--json"
    done = nimmt("ladder", "bots", *shipped, *options, cwd=tmp_path)
    lines = json.loads(done.stdout)["standings"]
    assert (done.returncode, len(lines)) == (0, 30)
    blamed = {line["agent"] for line in lines if line["faults"] or line["retired"]}
    assert blamed == {f"bots/{name}.py:play" for name in BROKEN}
    assert [line["agent"] for line in lines if line["agent"] in shipped] == shipped
    assert not running_in(tmp_path)


@pytest.mark.parametrize("more", [[], ["--isolate"]], ids=str)
def test_a_killed_ladder_goes_on_to_the_same_table(tmp_path, more):
    bots(tmp_path, 6)
    command = "ladder", "bots", "heuristic", "random", "--games", 4000, "--json", *more
    with begin(tmp_path, *command, "--out", "run") as killed:
        until((tmp_path / "run" / "block-000003.npz").exists)
        killed.kill()
    assert not (tmp_path / "run" / "block-000007.npz").exists()
    tables = [
        [line | {"seconds_per_move": 0} for line in json.loads(done.stdout)["standings"]]
        for options in (["--out", "run", "--workers", 2], [])
        for done in [nimmt(*command, *options, cwd=tmp_path)]
    ]
    assert tables[0] == tables[1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=repr)
@pytest.mark.parametrize("more", ["--isolate", "--workers 2", "--isolate --workers 2"])
def test_nothing_outlives_the_command(tmp_path, stop, more):
    source = """
        from pathlib import Path
        def play(seat):
            if seat.table >= 1000:
                Path("stuck").touch()
                while True: pass
            return seat.hand[0]
    """
    command = "arena", bot(tmp_path / "bot.py", source), "--players", 2, "--out", "run", "--json"
    with begin(tmp_path, *command, *more.split()) as run:
        until((tmp_path / "stuck").exists)
        until((tmp_path / "run" / "block-000000.npz").exists)
        time.sleep(0.5)
        assert len(running_in(tmp_path)) > 1
        run.send_signal(stop)
        printed, _ = run.communicate(timeout=20)
    until(lambda: not running_in(tmp_path), 5)
    if stop != signal.SIGKILL:
        known = json.loads(printed)
        assert (run.returncode, known["interrupted"], known["deals"]) == (128 + stop, True, 500)


def test_random_twins_differ_in_one_trial_of_twenty():
    trials = [compare("random", "random", deals=25, seed=seed) for seed in range(1000)]
    assert 0.03 < np.mean([trial.p_value < 0.05 for trial in trials]) < 0.07


@pytest.mark.parametrize("rotate", [True, False])
def test_intervals_cover_the_truth(rotate):
    """Among its own kind, an agent's true margin is 0 and its share of wins a quarter."""
    trials = [evaluate("random", "random", 30, seed, rotate=rotate) for seed in range(1000)]
    covered = [
        (abs(r.margin) <= r.margin_ci, abs(r.win_share - 0.25) <= r.win_share_ci) for r in trials
    ]
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.025)
