"""`cmd:COMMAND`: a program in any language, over the JSON Lines protocol of docs/entrants.md."""

import json
import reprlib
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_agents.external.limits import LimitError
from nimmt_agents.external.process import LostError, Process, SilentError
from nimmt_env import AgentError, Rules, Seat, View
from nimmt_env.plumbing import Array, seconds

PROTOCOL = 1
START_SECONDS = 60.0
_LAST_SECONDS = 2.0  # to end, once its input has closed


class Program:
    """It starts when it is first needed, and again after `close`. No shell reads the command."""

    def __init__(
        self, command: str, move_seconds: float | None = None, start_seconds: float = START_SECONDS
    ) -> None:
        self.name, self._folder = f"cmd:{command}", str(Path.cwd())
        try:
            self._words = _split(command) or [""]
        except ValueError as error:
            raise ValueError(f"Cannot read {self.name!r}: {error}. Check its quotes.") from None
        if not (found := shutil.which(self._words[0])):
            raise ValueError(
                f"{self.name!r} names no program that can be run. Give one on PATH or the path of "
                'an executable file (chmod +x), as in "cmd:node bot.js" or cmd:./bot.'
            )
        # Windows itself would find no npx.cmd, and would look beside python.exe before PATH.
        self._program = str(Path(found).absolute()) if sys.platform == "win32" else self._words[0]
        self._move = None if move_seconds is None else seconds("move_seconds", move_seconds)
        self._start = seconds("start_seconds", start_seconds)
        self._process: Process | None = None
        self._rules: Rules | None = None
        self._observant, self._asked = False, 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process": None}

    @property
    def files(self) -> tuple[str, ...]:
        """The words of the command that name files."""
        paths = (Path(self._folder, word) for word in self._words if len(word.encode()) < 256)
        return tuple(str(path) for path in paths if path.is_file())

    def check(self, rules: Rules) -> None:
        if self._process and rules == self._rules:
            return
        self.close()
        try:
            self._process = Process([self._program, *self._words[1:]], self._folder)
            self._rules = rules
            hello = {"type": "hello", "protocol": PROTOCOL, "rules": rules.to_dict()}
            reply = self._exchange(hello, "protocol", self._start)
        except LimitError as error:  # from `check`, only a ValueError is not the agent's fault
            raise ValueError(str(error)) from error
        except (AgentError, OSError) as error:
            raise AgentError(f"Agent {self.name!r} did not start: it {error}") from None
        self._observant = reply.get("observe") is True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        return np.fromiter(self.act_each(view, rng), np.int64)

    def act_each(self, view: View, rng: np.random.Generator) -> Iterator[int]:
        for entry, legal in enumerate(view.legal):
            if legal.sum() == 1:
                yield int(legal.argmax())
                continue
            reply = self._ask("move", view, entry, chance=int(rng.integers(2**32)))
            if "move" not in reply:
                raise AgentError.at(self.name, 'sent a reply with no "move".', view, entry)
            try:
                yield Seat(view, entry).parse(reply["move"])
            except ValueError as error:
                fault = f"sent a bad move. {str(error)[-500:]}"
                raise AgentError.at(self.name, fault, view, entry) from None

    def observe(self, view: View) -> None:
        self.check(view.rules)
        for entry in range(len(view) * self._observant):
            self._ask("round_over", view, entry)

    def _ask(self, kind: str, view: View, entry: int, **more: int) -> dict[str, Any]:
        self.check(view.rules)
        self._asked += 1
        message = {"type": kind, "id": self._asked, **more, "seat": Seat(view, entry).to_dict()}
        try:
            return self._exchange(message, "id", self._move)
        except LostError as error:
            raise LostError.at(self.name, str(error), view, entry) from None

    def _exchange(self, message: dict[str, Any], key: str, limit: float | None) -> dict[str, Any]:
        """The reply, which must repeat the message's `key`. After any other, the two are adrift."""
        process, self._process = self._process, None
        assert process
        try:
            process.send(json.dumps(message, separators=(",", ":")).encode() + b"\n")
            line = process.line(limit).strip()
        except KeyboardInterrupt:
            process.kill()
            raise
        except SilentError as error:
            raise LostError(f"{error} Does it end each reply with a newline, and flush?") from None
        try:
            reply = json.loads(line)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict) or reply.get(key) != message[key]:
            process.kill()
            raise LostError(
                f"sent {_BRIEF.repr(line.decode(errors='replace'))}, not a JSON object with "
                f'"{key}": {message[key]} on one line. Standard output is for such replies alone.'
            )
        self._process = process
        return reply

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.finish(_LAST_SECONDS)


def _split(command: str) -> list[str]:
    """As a POSIX shell does, but on Windows a backslash is a part of a path."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape = ""
    return list(words)


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 120
