"""Many entrants under a low limit on open files, as macOS has."""

import errno
import json
import shlex
import subprocess
import sys

import pytest

from nimmt_agents import evaluate
from nimmt_agents.external import groups
from nimmt_agents.external.isolated import Hosts
from nimmt_agents.external.limits import LimitError
from nimmt_env import AgentError
from support.commands import NIMMT, bot

resource = pytest.importorskip("resource")
PROGRAM = """
    import json, sys
    for asked in map(json.loads, sys.stdin):
        move = "seat" in asked and asked["seat"]["moves"][0]
        print(json.dumps({"protocol": 1, "id": asked.get("id"), "move": move}), flush=True)
"""


def ladder(folder, limits, *words):
    return subprocess.run(
        [NIMMT, "ladder", *words, "--on-fault=forfeit", "--games=1", "--hand-size=2", "--json"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits),
        capture_output=True,
        text=True,
        cwd=folder,
    )


@pytest.fixture
def programs(tmp_path):
    bot(tmp_path / "program.py", PROGRAM)
    return [f"cmd:{shlex.quote(sys.executable)} -S program.py {n}" for n in range(8)]


@pytest.mark.slow
def test_the_soft_limit_is_raised(tmp_path, programs):
    standings = json.loads(ladder(tmp_path, (24, 100), *programs).stdout)["standings"]
    assert [standing["faults"] for standing in standings] == [0] * 8


@pytest.mark.parametrize("kind", ["programs", "folder"])
@pytest.mark.slow
def test_the_hard_limit_is_named_and_no_bot_is_blamed(tmp_path, programs, kind):
    for n in range(3):
        bot(tmp_path / "bots" / f"{n}.py", "play = lambda seat: open('moved', 'w')")
    done = ladder(tmp_path, (30, 30), *(programs if kind == "programs" else ["bots", "--isolate"]))
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: The system allows") and "ulimit -n" in done.stderr
    assert not (tmp_path / "moved").exists()


def refuse(*_, **__):
    raise OSError(errno.EAGAIN, "Resource temporarily unavailable")


def test_no_bot_is_blamed_for_the_limit_on_processes(monkeypatch):
    monkeypatch.setattr(groups, "Popen", refuse)
    with pytest.raises(ValueError, match="ulimit -u") as caught:
        evaluate("cmd:true", deals=2, on_fault="forfeit")
    assert not isinstance(caught.value, AgentError)


def test_idle_processes_make_way(monkeypatch):
    hosts = Hosts()
    hosts.keep("idle", idle := hosts.take())
    start = groups.Popen
    monkeypatch.setattr(
        groups, "Popen", lambda *a, **k: (refuse if idle.kill.alive else start)(*a, **k)
    )
    hosts.take().kill()
    assert not idle.kill.alive
    monkeypatch.setattr(groups, "Popen", refuse)
    with pytest.raises(LimitError):
        hosts.take()
