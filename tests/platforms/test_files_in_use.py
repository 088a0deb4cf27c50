"""Windows lets nobody replace or delete an open file, or read a locked one."""

import io
from pathlib import Path

import psutil
import pytest

from nimmt_env import RecordError, read_records, read_transitions
from nimmt_env.plumbing import atomic, files, open_text


@pytest.mark.parametrize("read", [read_records, read_transitions])
def test_a_bad_record_is_closed_while_its_error_lives(tmp_path, read):
    (path := tmp_path / "bad.jsonl").write_text("{}\n" * 3)
    with pytest.raises(RecordError) as caught:
        list(read(path))
    assert caught.value.line == 1
    assert str(path) not in [file.path for file in psutil.Process().open_files()]


def refusing(function, times):
    refusals = iter(range(times))

    def call(*given):
        for _ in refusals:
            raise PermissionError(13, "Access is denied")
        return function(*given)

    return call


def test_a_file_in_use_is_waited_for_and_then_named(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_RETRIES", 2)
    monkeypatch.setattr(Path, "replace", refusing(Path.replace, 3 + 2))
    with pytest.raises(PermissionError, match=r"a\.csv.*Close any"), atomic(tmp_path / "a.csv"):
        pass
    with atomic(tmp_path / "a.csv") as file:
        file.write(b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_a_reader_waits_for_the_lock_of_a_writer(monkeypatch):
    class Locked(io.BufferedReader):
        peek = refusing(io.BufferedReader.peek, 2)

    monkeypatch.setattr(files, "_RETRIES", 2)
    monkeypatch.setattr(Path, "open", lambda *_: Locked(io.BytesIO(b"game")))
    assert open_text("games.jsonl").read() == "game"
