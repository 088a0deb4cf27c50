"""Adding games to a file: from several processes, on a full disk, and when no game ends."""

import errno
import json
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest

from nimmt_env import BatchEnv, Tables, read_records, record_games

TINY = {"players": 2, "hand_size": 1, "row_choice": "cheapest", "backend": "numpy"}

# Stands in for a system whose append is not one step: it takes a game a few bytes at a time.
WRITER = f"""
import io, pathlib, sys, time
from nimmt_env import Tables, record_games

class Piecemeal(io.FileIO):
    def write(self, data):
        time.sleep(0.001)
        return super().write(data[:50])

tables = Tables.deal(20, 0, **{TINY})
record_games(tables, sys.argv[1], lambda table: [sys.argv[1], "other"])
pathlib.Path.open = lambda path, mode, **_: Piecemeal(path, mode)
print(flush=True)
sys.stdin.read()
tables.step([[0, 0]] * 20)
"""

FULL_DISK = f"""
import resource, sys
from nimmt_env import BatchEnv

batch = BatchEnv(50, record=sys.argv[1], **{TINY})
batch.reset(seed=0)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
batch.step([[0, 0]] * 50)
"""


def test_processes_take_turns_under_any_name_of_the_file(tmp_path):
    (tmp_path / "link").symlink_to(path := tmp_path / "games")
    names, pipe = ["games", "link", str(path)], subprocess.PIPE
    with ExitStack() as stack:
        commands = ([sys.executable, "-c", WRITER, name] for name in names)
        writers = [
            stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=tmp_path))
            for command in commands
        ]
        for writer in writers:
            writer.stdout.readline()
        for writer in writers:
            writer.stdin.close()
    assert Counter(record.names[0] for record in read_records(path)) == dict.fromkeys(names, 20)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["games", "link"]


def test_a_full_disk_leaves_only_whole_games(tmp_path):
    path = tmp_path / "games"
    done = subprocess.run([sys.executable, "-c", FULL_DISK, path], capture_output=True, text=True)
    assert f"Cannot write {path}: File too large. Make room" in done.stderr
    assert 800 < path.stat().st_size < 1000
    assert len(list(read_records(path))) == path.read_text().count("nimmt")


def test_a_file_appears_with_its_first_game(tmp_path):
    batch = BatchEnv(1, record=(path := tmp_path / "games"), **TINY)
    batch.reset(seed=0)
    record_games(Tables.deal(1, 0, **TINY), path)
    assert not list(tmp_path.iterdir())
    final = batch.step([[0, 0]]).final_scores[0].tolist()
    assert json.loads(path.read_text().splitlines()[-1]) == {"final": final}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "number"),
    [("x" * 300, errno.ENAMETOOLONG), ("loop", errno.ELOOP), ("astray", errno.ENOENT)],
    ids=["long", "loop", "astray"],
)
def test_a_file_that_could_never_be_made_is_refused_at_once(tmp_path, name, number):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "astray").symlink_to("no/folder")
    with pytest.raises(OSError, match=name) as caught:
        BatchEnv(1, record=tmp_path / name, **TINY)
    assert caught.value.errno == number
