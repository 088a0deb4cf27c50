"""Telling whether an agent's files are still the same."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_MAX_SOURCE = 1_000_000  # bytes


def digests(files: Iterable[str]) -> dict[str, str | None]:
    """None for a file that cannot be read."""
    found = dict.fromkeys(files)
    for name in found:
        with suppress(OSError), Path(name).open("rb") as file:
            found[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def fingerprint(known: dict[str, str | None]) -> list[str]:
    """Of an agent with these digests, its helpers included. It names no path."""
    return sorted(map(str, (known | digests(_helpers(known))).values()))


def _helpers(files: Iterable[str]) -> set[str]:
    """What these might import later, in any language: files of their kind that they name."""
    given = set(map(Path, files))
    known, unread = set(given), list(given)
    while unread:
        path = unread.pop()
        with suppress(OSError):
            if path.suffix and path.stat().st_size <= _MAX_SOURCE:
                words = set(re.findall(r"[\w-]+", path.read_text("utf-8", "replace")))
                for other in path.parent.iterdir():
                    if other.stem in words:
                        new = _sources(other, path.suffix) - known
                        known |= new
                        unread += new
    return set(map(str, known - given))


def _sources(path: Path, suffix: str) -> set[Path]:
    if (path / f"__init__{suffix}").is_file():
        return set(path.rglob(f"*{suffix}"))
    return {path} if path.suffix == suffix else set()
