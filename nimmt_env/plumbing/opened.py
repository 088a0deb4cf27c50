"""Which of the user's files the agents open, as Python's audit events tell."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from nimmt_env.plumbing.import_isolation import ImportIsolation, is_users

_EVENTS = {
    "open": 0,  # it gives its own flags
    "os.rename": os.O_WRONLY,
    "os.remove": os.O_WRONLY,
    "sqlite3.connect": os.O_RDWR,
}
_watching: list["OpenedFiles"] = []
_hashing = ContextVar("hashing", default=False)


@dataclass(eq=False)
class OpenedFiles:
    read: set[tuple[str, str]] = field(default_factory=set)  # absolute path, SHA-256
    written: set[str] = field(default_factory=set)
    updatable: set[str] = field(default_factory=set)  # opened to be read, and perhaps written

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "OpenedFiles":
        read = {(path, digest) for path, digest in data["read"]}
        return cls(read, set(data["written"]), set(data["updatable"]))

    def to_dict(self) -> dict[str, Any]:
        return {kind: sorted(files) for kind, files in vars(self).items()}

    def update(self, other: "OpenedFiles") -> None:
        self.read |= other.read
        self.written |= other.written
        self.updatable |= other.updatable

    def report(self) -> None:
        """Tell every watch in this process of what was opened in another."""
        for opened in _watching:
            opened.update(self)

    def inputs(self) -> dict[str, str]:
        """The digest of each file that was read. An agent's own logs and caches are left out."""
        found: dict[str, str] = {}
        now = digests(self.updatable - self.written)
        self.written |= {path for path, digest in self.read if now.get(path, digest) != digest}
        for path, digest in sorted(self.read):
            if path not in self.written and found.setdefault(path, digest) != digest:
                raise OSError(
                    f"{path}, which an agent reads, has changed since the run began. "
                    "Give the agent a copy that stays as it is."
                )
        return found


@contextmanager
def watch_files() -> Iterator[OpenedFiles]:
    """Gather what is opened inside any ImportIsolation. C code raises no audit events."""
    _install_hook()
    _watching.append(opened := OpenedFiles())
    try:
        yield opened
    finally:
        _watching.remove(opened)


def digests(files: Iterable[str]) -> dict[str, str | None]:
    """The SHA-256 of each, or None for one that cannot be read."""
    found = dict.fromkeys(files)
    for name in found:
        with suppress(OSError):
            status = Path(name).stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            # The clock of a file system can miss a quick edit, so only large files rely on it.
            found[name] = (_cached_digest if status.st_size > 2**20 else _digest)(name, stamp)
    return found


def _digest(path: str, stamp: tuple[int, ...]) -> str:
    token = _hashing.set(True)
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    finally:
        _hashing.reset(token)


_cached_digest = lru_cache(1024)(_digest)


@cache
def _install_hook() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _EVENTS and _watching and ImportIsolation.entered():
        with suppress(OSError, ValueError, TypeError):  # a descriptor, or no valid path
            if event != "open":
                _note(args[event == "os.rename"], _EVENTS[event])
            elif not _hashing.get():
                _note(args[0], args[2])


def _note(name: Any, flags: int) -> None:
    path = Path(os.fsdecode(name)).absolute()
    if path.parent.name == "__pycache__":
        path = Path(source_from_cache(str(path)))
    if not is_users(str(path)):
        return
    updatable = {str(path)} if flags & os.O_RDWR else set()
    if flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND) or (updatable and not path.exists()):
        OpenedFiles(written={str(path)}).report()
    elif path.is_file() and (digest := digests([str(path)])[str(path)]):
        OpenedFiles({(str(path), digest)}, updatable=updatable).report()
