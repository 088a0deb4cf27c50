"""A Python agent in a process of its own, which is sent Views and a key for its `rng`.

Its answers are read as JSON and checked here. They are never unpickled.
"""

import json
import pickle
import sys
import warnings
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_agents.external import host
from nimmt_agents.external.host import ERRORS, Reply, Source
from nimmt_agents.external.limits import LimitError
from nimmt_agents.external.process import ONE_THREAD, LostError, Process
from nimmt_env import AgentError, Rules, View
from nimmt_env.plumbing import Array, OpenedFiles

# The pipes move aside before anything is imported, so that no print or input() can touch them.
# The host is run by its path, which spares the time to import the rest of this package.
_BOOT = """
import os, runpy, sys
pipes = os.dup(0), os.dup(1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0), os.dup2(2, 1)
(host, *sys.path), sys.argv[1:] = sys.argv[1:], []
runpy.run_path(host)["serve"](*pipes)
"""
_ENV = ONE_THREAD | {"PYTHONIOENCODING": "utf-8:backslashreplace"}  # so that no print can fail
_CLOSE_SECONDS = 10.0
_SPARE = 16  # idle processes that are kept beyond those in use


class Hosts:
    """Idle processes, kept because starting Python takes longer than most blocks of games."""

    def __init__(self) -> None:
        self._idle: dict[Hashable, Process] = {}

    def take(self, *keys: Hashable) -> Process:
        """The process that was left under the first such key, or a new one."""
        for key in keys:
            if key in self._idle:
                return self._idle.pop(key)
        path = [str(Path(root).absolute()) for root in sys.path]
        while True:
            try:
                return Process([sys.executable, "-u", "-c", _BOOT, host.__file__, *path], env=_ENV)
            except LimitError:
                if not self._idle:
                    raise
                self._idle.pop(next(iter(self._idle))).kill()

    def keep(self, key: Hashable, process: Process) -> None:
        if process.kill.alive:
            self._idle[key] = process

    def trim(self, in_use: int) -> None:
        for key in list(self._idle)[: -in_use - _SPARE]:
            self._idle.pop(key).kill()

    def close(self) -> None:
        while self._idle:
            self._idle.popitem()[1].kill()


class Isolated:
    """Asked as an Entrant is. A `trusted` one stays batched, and its moves share their time."""

    def __init__(
        self, name: str, process: Process, move: float | None, start: float, trusted: bool
    ) -> None:
        self.name, self._process, self._move, self._start = name, process, move, start
        self._apart = move is not None and not trusted

    def load(self, source: Source, rules: Rules, key: int) -> tuple[str, ...]:
        """Returns the user's files that it came from."""
        files: list[str] = []
        self._process.renew()
        try:
            request = "load", self.name, source, Path.cwd(), rules, key
            self._traits = self._call(request, self._start, files)
        except LostError as error:
            raise LostError(f"Agent {self.name!r} did not start: it {error}") from None
        if fault := _error(self._traits):
            raise fault
        return tuple(files)

    def offers(self, method: str) -> bool:
        return bool(self._traits.get(method))

    @property
    def stateless(self) -> bool:
        return bool(self._traits["stateless"])

    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions, fault = self.attempt(view, rng)
        if fault:
            raise fault
        return actions

    def attempt(self, view: View, rng: np.random.Generator) -> tuple[Array, AgentError | None]:
        """The agent draws from a generator of its own, so `rng` is not used."""
        told: list[int] = []
        try:
            reply = self._work("act", view, told)
            asked, fault = reply["asked"], _error(reply)
        except LostError as error:
            known = self._apart or self.offers("singly")
            asked = min(len(told) + 1, len(view)) if known else len(view)
            fault = error.at(self.name, str(error), view, asked - 1 if known else None)
            del told[asked - 1 :]
        actions = np.array(told + [-1] * (asked - len(told)), np.int64)
        legal = view.legal[:asked] & (actions[:, None] == range(view.legal.shape[1]))
        return np.where(legal.any(axis=1), actions, -1), fault

    def ask(self, method: str, view: View) -> Array | None:
        """The figures of `policy` or `values` come in one line, so ask for few entries."""
        if not self.offers(method):
            return None
        try:
            if method == "observe":
                reply = self._work(method, view, [])
            else:
                reply = self._call(("query", method, view), self._move, [])
        except LostError as error:
            raise error.at(self.name, f"in {method}(view) {error}", view) from None
        if fault := _error(reply):
            raise fault
        return np.array(reply["figures"]) if "figures" in reply else None

    def close(self) -> None:
        """The agent is closed. Its process can then load another."""
        try:
            if self._process.kill.alive:
                self._call(("close",), min(self._start, _CLOSE_SECONDS), [])
        except LostError as error:
            warnings.warn(f"In close(), agent {self.name!r} {error}", stacklevel=2)

    def _work(self, method: str, view: View, told: list[int]) -> Reply:
        limit = self._move and self._move * (1 if self._apart else len(view))
        return self._call((method, view, self._apart), limit, told, len(view))

    def _call(
        self, request: tuple[Any, ...], limit: float | None, told: list[Any], moves: int = 1
    ) -> Reply:
        """The clock starts once the request has arrived, and again after each line."""
        opened = OpenedFiles().to_dict()
        try:
            self._process.send(pickle.dumps(request), moves)
            self._process.line(max(self._start, _CLOSE_SECONDS))
            while not (told and isinstance(told[-1], dict)):
                lines = self._process.lines(limit, many=len(told) + 64 < moves)
                for said in json.loads(b"[%b]" % b",".join(lines)):
                    if isinstance(said, list):
                        opened[said[0]].append(said[1])
                    else:
                        told.append(said)
            OpenedFiles.from_dict(opened).report()
            return told.pop()
        except BaseException as error:
            self._process.kill()  # it is in the middle of an answer
            if isinstance(error, json.JSONDecodeError | UnicodeDecodeError):
                raise LostError("wrote to the arena's own pipe.") from None
            raise


def _error(reply: Reply) -> Any:
    return ERRORS[reply["error"]](reply["message"]) if "error" in reply else None
