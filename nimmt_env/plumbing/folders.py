"""Taking a folder or a file for one's own output."""

import glob
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from nimmt_env.plumbing.files import remove_temp_files

_LITTER = "thumbs.db", "desktop.ini"  # what file managers leave, besides hidden files


def contents(folder: Path) -> list[Path]:
    """What someone has put there on purpose."""
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(path for path in visible if path.name.lower() not in _LITTER)


@contextmanager
def locked(folder: Path, work: str) -> Iterator[None]:
    with _lock(folder / ".lock", f"Another process is {work} in {folder}. Let it end first."):
        yield


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Be the one process that writes this file. What killed ones have left of it is removed."""
    lock = (target := path.resolve()).with_name(f".{target.name}.lock")
    with _lock(lock, f"Another process is writing {path}. Name another file."):
        try:
            remove_temp_files(target.parent, glob.escape(target.name))
            yield
        finally:
            with suppress(OSError):  # Windows refuses, and there filelock removes it
                lock.unlink()


def _lock(path: Path, refusal: str) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    try:
        return FileLock(path).acquire(timeout=0)
    except Timeout as error:
        raise ValueError(refusal) from error
