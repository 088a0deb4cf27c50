"""A child's three pipes, on which its owner never blocks: by `poll`, or on Windows by threads."""

import os
import select
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, BinaryIO

OUT, ERR = 1, 2
CHUNK = 64 * 1024
Output = dict[int, bytes]  # by OUT and ERR. It is empty, once, when that pipe has closed


class PolledPipes:
    def __init__(self, child: Any) -> None:
        self._files = child.stdin, child.stdout, child.stderr
        self._in, self._streams = child.stdin.fileno(), {}
        self._poll, self._unsent = select.poll(), memoryview(b"")
        os.set_blocking(self._in, False)
        for stream in (OUT, ERR):
            self._streams[pipe := self._files[stream].fileno()] = stream
            self._poll.register(pipe, select.POLLIN)

    def send(self, data: bytes) -> None:
        """What the pipe cannot take now is sent while `read` waits."""
        self._unsent = memoryview(bytes(self._unsent) + data)
        self._poll.register(self._in, select.POLLOUT)
        self._write()

    def read(self, seconds: float) -> Output:
        output = {}
        for pipe, _ in self._poll.poll(1000 * seconds):
            if pipe == self._in:
                self._write()
                continue
            output[self._streams[pipe]] = data = os.read(pipe, CHUNK)
            if not data:
                self._poll.unregister(pipe)
        return output

    def close_input(self) -> None:
        with suppress(KeyError):
            self._poll.unregister(self._in)
        self._files[0].close()

    def close(self) -> None:
        for file in self._files:
            file.close()

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._in, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:  # reading will tell what became of it
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._poll.unregister(self._in)


class ThreadedPipes:
    """Windows cannot poll a pipe. Each has a thread, which alone uses it and closes it."""

    def __init__(self, child: Any) -> None:
        self._unsent, self._arrived = SimpleQueue[bytes](), SimpleQueue[tuple[int, bytes]]()
        self._go_on = {OUT: SimpleQueue[bool](), ERR: SimpleQueue[bool]()}
        Thread(target=self._write, args=[child.stdin], daemon=True).start()
        Thread(target=self._read, args=[child.stdout, OUT], daemon=True).start()
        Thread(target=self._read, args=[child.stderr, ERR], daemon=True).start()

    def send(self, data: bytes) -> None:
        self._unsent.put(data)

    def read(self, seconds: float) -> Output:
        try:
            stream, data = self._arrived.get(timeout=seconds)
        except Empty:
            return {}
        self._go_on[stream].put(True)
        return {stream: data}

    def close_input(self) -> None:
        self._unsent.put(b"")

    def close(self) -> None:
        self.close_input()
        for go_on in self._go_on.values():
            go_on.put(False)

    def _write(self, pipe: BinaryIO) -> None:
        with suppress(OSError), pipe:  # reading will tell what became of it
            while data := memoryview(self._unsent.get()):
                while data:
                    data = data[pipe.write(data) :]

    def _read(self, pipe: BinaryIO, stream: int) -> None:
        """One chunk at a time, so that a flood fills the pipe and not the memory."""
        with pipe:
            while True:
                self._arrived.put((stream, data := pipe.read(CHUNK)))
                if not (data and self._go_on[stream].get()):
                    return
