"""A process that answers in lines, can be timed from outside, and never outlives its owner."""

import os
import signal
import sys
import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from subprocess import PIPE, TimeoutExpired

from nimmt_agents.external.groups import Group
from nimmt_agents.external.limits import room_for
from nimmt_agents.external.pipes import ERR, OUT, PolledPipes, ThreadedPipes
from nimmt_env import AgentError

MAX_LINE = 64 * 1024
MAX_PRINTED, MAX_PRINTED_A_MOVE = 64 * 1024, 8 * 1024  # at first, and then for each move
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SHOWN = 16 * 1024  # of all that one process prints
_NT_ERROR = 0xC0000000  # from here on, an exit status on Windows stands for a crash
Pipes = ThreadedPipes if sys.platform == "win32" else PolledPipes


class LostError(AgentError):
    """An agent's process has died, or had to be killed."""


class SilentError(LostError):
    """Its time ran out."""


class Process:
    """What it prints to standard error is passed on. Any failure kills it and raises LostError."""

    def __init__(
        self, command: Sequence[str], folder: str | None = None, env: Mapping[str, str] = {}
    ) -> None:
        ending = ExitStack()
        self.kill = weakref.finalize(self, ending.close)
        with ExitStack() as stack, room_for(1):
            stack.callback((group := Group()).kill)
            pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
            self._child = group.start(command, cwd=folder, env={**os.environ, **env}, **pipes)
            self._pipes = Pipes(self._child)
            ending.callback(self._pipes.close)
            ending.callback(self._child.wait)
            ending.callback(self._child.kill)  # it may have left the group
            ending.push(stack.pop_all())
        self._lines: list[bytes] = []
        self._unended, self._shown, self._printing = b"", 0, True
        self.renew()

    def renew(self) -> None:
        """Start its allowance for printing afresh."""
        self._allowance = MAX_PRINTED

    def send(self, data: bytes, moves: int = 1) -> None:
        """Never blocks."""
        self._allowance += MAX_PRINTED_A_MOVE * moves
        self._pipes.send(data)

    def line(self, seconds: float | None) -> bytes:
        """Its next line that is not blank."""
        self._await(seconds)
        return self._lines.pop(0)

    def lines(self, seconds: float | None, many: bool) -> list[bytes]:
        """All that have come, and at least one. If `many` are due, they gather for a moment."""
        if many:
            time.sleep(0.001)  # being woken for each line would cost more than a simple bot does
        self._await(seconds)
        lines, self._lines = self._lines, []
        return lines

    def _await(self, seconds: float | None) -> None:
        deadline = time.monotonic() + (seconds or float("inf"))
        while not self._lines:
            left, ended = deadline - time.monotonic(), self._child.poll() is not None
            output = self._pipes.read(min(max(left, 0), 0.5))
            if ERR in output:
                self._pass_on(output[ERR])
            if self._allowance < 0:
                raise self._lost("flooded its output: see the limits in docs/entrants.md.")
            if output.get(OUT) == b"" or (ended and not output):
                raise self._lost(self._exit_reason())
            self._split(output.get(OUT, b""))
            if left < 0 and not self._lines:
                self.kill()
                raise SilentError(f"gave no answer within {seconds:g} s.")

    def finish(self, seconds: float) -> None:
        """Close its input, and give it this long to end by itself."""
        if self.kill.alive:
            self._pipes.close_input()
            with suppress(TimeoutExpired):
                self._child.wait(seconds)
            self._pass_on_the_rest()
            self.kill()

    def _split(self, data: bytes) -> None:
        *lines, self._unended = (self._unended + data).split(b"\n")
        if max(map(len, (*lines, self._unended))) > MAX_LINE:
            raise self._lost(f"sent a line of over {MAX_LINE:,} bytes.")
        self._lines.extend(filter(bytes.strip, lines))
        self._allowance -= len(lines)  # so that blank lines too can be a flood

    def _pass_on(self, data: bytes) -> None:
        shown = data[: max(_SHOWN - self._shown, 0)].replace(b"\r\n", b"\n")
        cut = self._shown <= _SHOWN < self._shown + len(data)
        self._shown, self._allowance = self._shown + len(data), self._allowance - len(data)
        sys.stderr.write(shown.decode(errors="replace") + "\n[The rest is not shown.]\n" * cut)
        self._printing = bool(data)

    def _pass_on_the_rest(self) -> None:
        deadline = time.monotonic() + 0.2  # a process that it started may hold the pipe open
        while self._printing and (left := deadline - time.monotonic()) > 0:
            if ERR in (output := self._pipes.read(left)):
                self._pass_on(output[ERR])

    def _exit_reason(self) -> str:
        try:
            status = self._child.wait(1)
        except TimeoutExpired:
            return "closed its output."
        self._pass_on_the_rest()
        if status < 0:
            return f"crashed: {signal.strsignal(-status)}."
        if status >= _NT_ERROR:
            return f"crashed: status {status:#x}."
        return f"exited with status {status}."

    def _lost(self, how: str) -> LostError:
        self.kill()
        return LostError(how)
