"""What Windows does otherwise, acted out on any system."""

import io
import json
import os
import shutil
import subprocess
import sys
from importlib.resources import files

import psutil
import pytest
import typer.core

from nimmt_agents import cli, evaluate
from nimmt_agents.cli import common
from nimmt_agents.evaluation.pool import local_pool
from nimmt_agents.external import process, program
from nimmt_agents.external.pipes import PolledPipes, ThreadedPipes
from nimmt_agents.external.process import LostError, Process
from nimmt_agents.printing import print_anything
from support.commands import bot, nimmt


class Unlike:
    """A module with some attributes changed."""

    def __init__(self, module, **changed):
        vars(self).update(vars(module), **changed)


@pytest.fixture(params=[ThreadedPipes, *[PolledPipes] * (os.name == "posix")])
def python(request, monkeypatch):
    """Starts a Process that runs some code, with each kind of pipes."""
    monkeypatch.setattr(process, "Pipes", request.param)
    return lambda code: Process([sys.executable, "-S", "-u", "-c", f"import sys, time\n{code}"])


def test_more_than_a_pipe_holds_goes_both_ways(python):
    echo, lines = python("for line in sys.stdin: print(line)"), [b"%999d" % n for n in range(500)]
    echo.send(b"\n".join(lines) + b"\n")
    assert [echo.line(30).rstrip() for _ in lines] == lines
    echo.finish(30)
    assert echo._child.returncode == 0


@pytest.mark.parametrize(
    ("code", "fate"),
    [
        ("time.sleep(60)", "no answer within 0.3 s"),
        ("while True: print('x' * 999, file=sys.stderr)", "flooded"),
        ("print('x' * 10**6)", "a line of over"),
    ],
)
def test_a_process_that_never_reads_blocks_nobody(python, code, fate):
    deaf = python(code)
    deaf.send(b"x" * 10**6)
    with pytest.raises(LostError, match=fate):
        deaf.line(0.3 if "sleep" in code else 30)
    assert deaf._child.returncode is not None


def test_the_last_words_of_a_process_are_heard(python, capsys):
    dying = python("print('reply')\nfor n in range(99): print(n, file=sys.stderr)\nsys.exit(3)")
    dying._child.wait()
    assert dying.line(30).strip() == b"reply"
    with pytest.raises(LostError, match="exited with status 3"):
        dying.line(30)
    assert capsys.readouterr().err == "".join(f"{n}\n" for n in range(99))


def test_isolation_by_threads_changes_no_result(monkeypatch):
    monkeypatch.setattr(process, "Pipes", ThreadedPipes)
    here, apart = (evaluate("lowest", deals=3, rotate=False, isolate=on) for on in (False, True))
    assert here.games.tolist() == apart.games.tolist()


def test_a_command_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr(program, "sys", Unlike(sys, platform="win32"))
    words = program._split(r'"C:\Program Files\node.exe" .\bots\#1.js \\host\share "C:\a b\"')
    assert words == [r"C:\Program Files\node.exe", r".\bots\#1.js", r"\\host\share", "C:\\a b\\"]


def test_wildcards_are_expanded(monkeypatch, tmp_path, capsys):
    for run in "ab":
        (tmp_path / run).mkdir()
        shutil.copy(files("nimmt_agents") / "weights/champion.npz", tmp_path / run / "agent.npz")
    # Before Typer took in Click's code, Click did this for it.
    for module in filter(None, (typer.core, sys.modules.get("click.core"))):
        monkeypatch.setattr(module, "os", Unlike(os, name="nt"))
    monkeypatch.setattr(common, "run", lambda app: app())
    monkeypatch.setattr("signal.signal", lambda *_: None)
    words = f"{tmp_path}/*/agent.npz", "vs", "greedy", "--deals=2", "--json"
    monkeypatch.setattr(sys, "argv", ["nimmt", "compare", *words])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    assert len(json.loads(capsys.readouterr().out)["a"]) == 2


def test_redirected_output_is_utf8(monkeypatch):
    file = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    like = Unlike(sys, platform="win32", stdout=file, stderr=None)
    monkeypatch.setattr("nimmt_agents.printing.sys", like)
    print_anything()
    file.write("Łucja ± 1")
    assert file.buffer.getvalue().decode() == "Łucja ± 1"


@pytest.mark.parametrize("legacy", [False, True])
def test_the_old_console_is_sent_no_escape_codes(monkeypatch, legacy):
    monkeypatch.setattr("rich.console.detect_legacy_windows", lambda: legacy)
    monkeypatch.setattr("rich.console.Console.is_terminal", True)
    monkeypatch.setenv("TERM", "xterm")
    common.console(file=(file := io.StringIO())).print("Agent", style="bold")
    assert ("\x1b" in file.getvalue()) != legacy


@pytest.mark.parametrize("where", ["--isolate", "--workers=2"])
def test_a_code_page_makes_no_print_a_fault(monkeypatch, tmp_path, where):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    spec = bot(tmp_path / "bot.py", r"play = lambda seat: print('\u2605') or seat.hand[0]")
    assert json.loads(nimmt("arena", spec, "--deals=2", "--json", where).stdout)["faults"] == 0


def test_a_worker_gives_way_without_os_nice(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os\nvars(os).pop('nice', None)")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    with local_pool(1, 5, PYTHONPATH=path) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        assert worker.nice() != psutil.Process().nice()


def test_nothing_outlives_a_killed_parent_whose_id_stays(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os\nos.getppid = lambda id=os.getppid(): id")
    code = """if True:
        import os, sys, time
        from nimmt_agents.evaluation.pool import local_pool
        from nimmt_agents.external.process import Process
        pool = local_pool(1, PYTHONPATH=sys.argv[1])
        sleeper = "import os, time; print(os.getpid()); time.sleep(60)"
        child = Process([sys.executable, "-uc", sleeper])
        print(os.getpid(), pool.submit(os.getpid).result(), int(child.line(60)), flush=True)
        time.sleep(60)
    """
    path = os.pathsep.join([str(tmp_path), *sys.path])
    with subprocess.Popen([sys.executable, "-c", code, path], stdout=subprocess.PIPE) as started:
        parent, *children = (psutil.Process(int(id)) for id in started.stdout.readline().split())
        parent.kill()
        left = psutil.wait_procs(children, timeout=10)[1]
    assert len(children) == 2
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []
