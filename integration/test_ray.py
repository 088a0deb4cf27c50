"""The `nimmt` command on a real Ray cluster gives what it gives without one."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from isolation import require_loopback_only

NIMMT = Path(sys.executable).with_name("nimmt")
# Several blocks of deals, the last one short.
ARENA = ("arena", "bot.py:play", "--against", "random", "--deals", "1100", "--seed", "7", "--json")

# The workers share this disk, so the bot deletes its own files once the command has loaded them.
BOT = """
import os
import signal
import sys
from pathlib import Path

from strategy import choose

FOLDER = Path(__file__).parent
(FOLDER / "bot.py").unlink()
(FOLDER / "strategy.py").unlink()


def on_ray():
    return "ray" in sys.modules and sys.modules["ray"].get_runtime_context().get_task_id()


def play(seat):
    if seat.table == 2500 and seat.turn == 5 and on_ray():
        with (FOLDER / "visits").open("a") as file:
            print(os.getpid(), file=file)
        visit = len((FOLDER / "visits").read_text().split())
        {midway}
    return choose(seat)
"""
STRATEGY = "def choose(seat):\n    return seat.hand[sum(seat.row_ends) % len(seat.hand)]\n"
DIE = "os.kill(os.getpid(), signal.SIGKILL)"


@pytest.fixture(scope="module", autouse=True)
def isolated():
    require_loopback_only()


@pytest.fixture(scope="module")
def local_result(tmp_path_factory):
    return result(nimmt(with_bot(tmp_path_factory.mktemp("local")), *ARENA))


def with_bot(folder, midway="pass"):
    """Write a bot that, on a Ray worker, runs `midway` at one decision in the middle of the run."""
    (folder / "bot.py").write_text(BOT.format(midway=midway))
    (folder / "strategy.py").write_text(STRATEGY)
    return folder


def visitors(folder):
    """The worker process behind each time that the bot met that decision."""
    return (folder / "visits").read_text().split()


def nimmt(folder, *args, timeout=300):
    command = [NIMMT, *args]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=timeout)


def result(run):
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def error(run):
    assert (run.returncode, run.stdout) == (1, "")
    assert "Traceback" not in run.stderr
    return run.stderr[run.stderr.index("Error: ") :]


def test_a_bot_file_that_the_workers_cannot_see(cluster, local_result, tmp_path):
    assert result(nimmt(with_bot(tmp_path), *ARENA, "--ray", cluster)) == local_result
    assert len(visitors(tmp_path)) == 1
    assert not list(tmp_path.glob("*.py"))


def test_a_tournament_and_its_records(cluster, tmp_path):
    args = "arena", "greedy", "random", "--deals", "510", "--players", "2", "--json", "--record"
    local = result(nimmt(tmp_path, *args, "local.jsonl"))
    assert result(nimmt(tmp_path, *args, "ray.jsonl", "--ray", cluster)) == local
    assert (tmp_path / "ray.jsonl").read_bytes() == (tmp_path / "local.jsonl").read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        "arena bot.py:play --deals 510 --isolate",
        "compare bot.py:play random --deals 510",
        "ladder bot.py:play random greedy --games 1100 --move-seconds 5",
    ],
)
def test_entrants_and_their_faults(cluster, tmp_path, command):
    (tmp_path / "bot.py").write_text("play = lambda s: s.rng.choice(s.hand) * (s.table != 1001)")
    args = *command.split(), "--players", "2", "--on-fault", "forfeit", "--json"
    local, there = (result(nimmt(tmp_path, *args, *more)) for more in ([], ["--ray", cluster]))
    for line in (*local.get("standings", ()), *there.get("standings", ())):
        del line["seconds_per_move"]
    assert there == local


def test_the_benchmark(cluster, tmp_path):
    args = "benchmark", "greedy", "--quick", "--json"
    assert result(nimmt(tmp_path, *args, "--ray", cluster)) == result(nimmt(tmp_path, *args))


def test_a_killed_workers_share_is_redone_once(cluster, local_result, tmp_path):
    with_bot(tmp_path, f"if visit == 1: {DIE}")
    assert result(nimmt(tmp_path, *ARENA, "--ray", cluster)) == local_result
    killed, replacement = visitors(tmp_path)
    assert killed != replacement


def test_a_bot_that_kills_every_worker(cluster, tmp_path):
    run = nimmt(with_bot(tmp_path, DIE), *ARENA, "--ray", cluster)
    assert "A worker died" in error(run)


def test_a_bots_exception(cluster, tmp_path):
    with_bot(tmp_path, "raise KeyError('no such plan')")
    message = error(nimmt(tmp_path, *ARENA, "--ray", cluster, timeout=45))
    assert "'bot.py:play' raised KeyError: 'no such plan'" in message
    assert "table 2500" in message
    assert len(visitors(tmp_path)) == 1


@pytest.mark.parametrize("command", ["arena", "benchmark"])
def test_an_address_where_nothing_listens(command, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        run = nimmt(tmp_path, command, "greedy", "--ray", address, timeout=20)
    assert f"No Ray cluster answers at {address}" in error(run)
