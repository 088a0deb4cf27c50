"""Ctrl-C and SIGTERM, held back until a run has saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def defer_signals() -> Iterator[list[int]]:
    """Yields the signals heard so far, which take effect after the block. A second Ctrl-C does not
    wait. A second SIGTERM does, since `timeout` and Slurm may send it twice.
    """
    heard: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield heard
        return

    def note(number: int, _: Any) -> None:
        heard.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield heard
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if signal.SIGTERM in heard:
        signal.raise_signal(signal.SIGTERM)
    if heard:
        raise KeyboardInterrupt
