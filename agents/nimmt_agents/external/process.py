"""A process that answers in lines, can be timed from outside, and never outlives its owner."""

import os
import select
import signal
import sys
import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import Any

from nimmt_env import AgentError

MAX_LINE = 64 * 1024
MAX_PRINTED, MAX_PRINTED_A_MOVE = 64 * 1024, 8 * 1024  # at first, and then for each move
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SHOWN = 16 * 1024  # of all that one process prints
# The warden leads the process group. Its input closes when its owner dies, even of SIGKILL.
_WARDEN = ("/bin/sh", "-c", "read line; kill -s KILL 0")


class LostError(AgentError):
    """An agent's process has died, or had to be killed."""


class SilentError(LostError):
    """Its time ran out."""


class Process:
    """What it prints to standard error is passed on. Any failure kills it and raises LostError."""

    def __init__(
        self, command: Sequence[str], folder: str | None = None, env: Mapping[str, str] = {}
    ) -> None:
        if os.name != "posix":
            raise ValueError("Isolation and cmd: need Linux or macOS. On Windows, use WSL.")
        warden = Popen(_WARDEN, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0)
        started: list[Popen[bytes]] = [warden]
        self.kill = weakref.finalize(self, _end, started)
        pipes: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
        self._child: Any = Popen(
            command, 0, cwd=folder, env={**os.environ, **env}, process_group=warden.pid, **pipes
        )
        started.append(self._child)
        self._in, self._out, self._err = (getattr(self._child, pipe).fileno() for pipe in pipes)
        self._poll = select.poll()
        for pipe in (self._in, self._out, self._err):
            os.set_blocking(pipe, False)
        for pipe in (self._out, self._err):
            self._poll.register(pipe, select.POLLIN)
        self._lines: list[bytes] = []
        self._unsent, self._unended, self._shown = memoryview(b""), b"", 0
        self.renew()

    def renew(self) -> None:
        """Start its allowance for printing afresh."""
        self._allowance = MAX_PRINTED

    def send(self, data: bytes, moves: int = 1) -> None:
        """Never blocks: what the pipe cannot take now is sent while `line` waits."""
        self._allowance += MAX_PRINTED_A_MOVE * moves
        self._unsent = memoryview(bytes(self._unsent) + data)
        self._poll.register(self._in, select.POLLOUT)
        self._write()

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
            ready = dict(self._poll.poll(0 if ended else 1000 * min(max(left, 0), 0.5)))
            if self._in in ready:
                self._write()
            if self._err in ready:
                self._pass_on()
            if self._allowance < 0:
                raise self._lost("flooded its output: see the limits in docs/entrants.md.")
            if (not self._read()) if self._out in ready else (ended and not ready):
                raise self._lost(self._fate())
            if left < 0 and not self._lines:
                self.kill()
                raise SilentError(f"gave no answer within {seconds:g} s.")

    def finish(self, seconds: float) -> None:
        """Close its input, and give it this long to end by itself."""
        if self.kill.alive:
            self._child.stdin.close()
            with suppress(TimeoutExpired):
                self._child.wait(seconds)
            self._pass_on()
            self.kill()

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._in, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:  # reading will tell what became of it
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._poll.unregister(self._in)

    def _read(self) -> bool:
        data = os.read(self._out, MAX_LINE)
        *lines, self._unended = (self._unended + data).split(b"\n")
        if max(map(len, (*lines, self._unended))) > MAX_LINE:
            raise self._lost(f"sent a line of over {MAX_LINE:,} bytes.")
        self._lines.extend(filter(bytes.strip, lines))
        self._allowance -= len(lines)  # so that blank lines too can be a flood
        return bool(data)

    def _pass_on(self) -> None:
        with suppress(BlockingIOError, KeyError):
            data = os.read(self._err, MAX_LINE)
            shown = data[: max(_SHOWN - self._shown, 0)]
            cut = self._shown <= _SHOWN < self._shown + len(data)
            self._shown, self._allowance = self._shown + len(data), self._allowance - len(data)
            sys.stderr.write(shown.decode(errors="replace") + "\n[The rest is not shown.]\n" * cut)
            if not data:
                self._poll.unregister(self._err)

    def _fate(self) -> str:
        try:
            status = self._child.wait(1)
        except TimeoutExpired:
            return "closed its output."
        self._pass_on()
        if status < 0:
            return f"crashed: {signal.strsignal(-status)}."
        return f"exited with status {status}."

    def _lost(self, how: str) -> LostError:
        self.kill()
        return LostError(how)


def _end(started: list[Popen[bytes]]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(started[0].pid, signal.SIGKILL)
    for process in started:
        with process:  # closes its pipes, and waits for it
            process.kill()
