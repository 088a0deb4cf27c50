"""The file of `--record`, which one run writes whole."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from nimmt_agents.evaluation.saved import Saved
from nimmt_env.plumbing import atomic, check_writable, claimed


@contextmanager
def record_file(path: Path | None, saved: Saved | None) -> Iterator[tuple[BinaryIO, int]]:
    """The file to write, and how many of its bytes an interrupted run has left there already."""
    if path is None:
        yield io.BytesIO(), 0
        return
    with claimed(check_writable(path)):
        if os.path.lexists(path) and not (saved and saved.began(path)):
            raise ValueError(f"{path} already exists. Record to a new file, or delete that one.")
        recorded = path.stat().st_size if path.exists() else 0
        with atomic(path) as file:
            yield file, recorded
            if path.exists():  # an env or `nimmt play` may have added games meanwhile
                with path.open("rb") as present:
                    present.seek(recorded)
                    file.seek(0, os.SEEK_END)
                    file.writelines(present)
