"""Writing a file so that it is either whole or untouched."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Refuse a hopeless destination before any long work is spent on it."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {target}: it is not a plain file. Name a file instead.")
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {target}: create the folder {target.parent} first.")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"Cannot write {target}: its folder is read-only. Choose another.")
    return target


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    target = check_writable(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
