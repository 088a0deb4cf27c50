"""Writing a run's files. Windows cannot replace one while another program holds it open."""

import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Self

from nimmt_env.plumbing import atomic
from nimmt_training.runs.checkpoint import AGENT, CHECKPOINT

_RETRIES, _PAUSE = 20, 0.25  # seconds. Enough for an arena or a virus scanner to read a file


class Outputs:
    """A locked file keeps its content until the next write, or the end of the `with` block.

    If it is locked even then, that is a warning; for the agent or the checkpoint, an error.
    """

    def __init__(self, folder: Path, tell: Callable[[str], None] = lambda _: None) -> None:
        self.folder, self._tell = folder, tell
        self._locked: dict[str, Callable[[Path], None]] = {}

    def write(self, name: str, writer: Callable[[Path], None]) -> None:
        try:
            writer(self.folder / name)
        except PermissionError:
            if name not in self._locked:
                self._tell(f"Another program holds {name} open. It is written once it is free.")
            self._locked[name] = writer
        else:
            self._locked.pop(name, None)

    def write_bytes(self, name: str, content: bytes) -> None:
        def writer(path: Path) -> None:
            with atomic(path) as file:
                file.write(content)

        self.write(name, writer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for _retry in range(0 if failure else _RETRIES):  # a failed update may have spoilt them
            for name, writer in list(self._locked.items()):
                self.write(name, writer)
            if not self._locked:
                return
            time.sleep(_PAUSE)
        if self._locked:
            message = (
                f"Out of date in {self.folder}: {', '.join(self._locked)}. Close the program that "
                "holds it open, and resume the run, which writes it again."
            )
            if not failure and self._locked.keys() & {AGENT, CHECKPOINT}:
                raise PermissionError(message)
            warnings.warn(message, stacklevel=2)
