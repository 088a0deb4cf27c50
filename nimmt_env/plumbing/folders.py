"""Taking a folder for one's own output."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LITTER = "thumbs.db", "desktop.ini"  # what file managers leave, besides hidden files


def contents(folder: Path) -> list[Path]:
    """What someone has put there on purpose."""
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(path for path in visible if path.name.lower() not in _LITTER)


@contextmanager
def locked(folder: Path, work: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise ValueError(f"Another process is {work} in {folder}. Let it end first.") from error
    with lock:
        yield
