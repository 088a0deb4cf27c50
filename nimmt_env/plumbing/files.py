"""Reading text however it was saved, and writes that are either whole or not made."""

import errno
import io
import json
import os
import secrets
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO, TypeVar

T = TypeVar("T")
_RETRIES = 20 if sys.platform == "win32" else 0


def _when_free(attempt: Callable[[], T]) -> T:
    """Windows refuses while a reader or a virus scanner has a file open, or a writer its lock."""
    for _ in range(_RETRIES):
        with suppress(PermissionError):
            return attempt()
        time.sleep(0.05)
    return attempt()


def open_text(path: str | os.PathLike[str], errors: str = "strict") -> io.TextIOWrapper:
    """A file in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    raw = Path(path).open("rb")  # noqa: SIM115  # the wrapper closes it
    return io.TextIOWrapper(raw, json.detect_encoding(_when_free(lambda: raw.peek(4))), errors)


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Refuse a hopeless destination before any long work is spent on it."""
    target = Path(path)
    # From Python 3.14, `exists` would hide that a name is too long, or out of reach.
    with suppress(FileNotFoundError, NotADirectoryError):
        if not stat.S_ISREG(target.stat().st_mode):
            raise ValueError(f"Cannot write {target}: it is not a plain file. Name a file instead.")
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {target}: create the folder {target.parent} first.")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"Cannot write {target}: its folder is read-only. Choose another.")
    return target


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """The system does not say which file a full disk has stopped."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or error.__cause__:
            raise
        advice = f"Cannot write {path}: {error.strerror}. Make room, and try again."
        raise OSError(error.errno, advice) from error


@contextmanager
def exclusive(file: IO[bytes]) -> Iterator[None]:
    """Wait for a turn at an open file. The lock is on the file itself, and dies with its holder."""
    from filelock import lock_descriptor, unlock_descriptor

    lock_descriptor(file.fileno(), poll_interval=0.001)
    try:
        yield
    finally:
        unlock_descriptor(file.fileno())


def append_lines(path: Path, lines: bytes) -> None:
    """Add all or none, in turn with other processes. A cut last line is closed first."""
    with writing(path), path.open("a+b", buffering=0) as file, exclusive(file):
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        if file.read(1) not in (b"", b"\n"):
            lines = b"\n" + lines
        try:
            while lines:
                lines = lines[file.write(lines) :]
        except OSError:
            file.truncate(size)
            raise


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    target = check_writable(path).resolve()
    temp = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        with writing(target), temp.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            _when_free(lambda: temp.replace(target))
        except PermissionError as error:
            advice = (
                f"Cannot replace {target}: {error.strerror}. Close any program that has it open."
            )
            raise PermissionError(error.errno, advice) from error
    finally:
        temp.unlink(missing_ok=True)


def remove_temp_files(folder: Path, pattern: str) -> None:
    """Those that `atomic` left when it was killed while writing files of this pattern."""
    for temp in folder.glob(f".{pattern}.????????.part"):
        temp.unlink()
