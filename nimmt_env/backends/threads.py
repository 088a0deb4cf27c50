"""Sharing a kernel's range among threads. Parts never overlap, so results do not depend on it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

GRAIN = 4096  # fewer tables than this are not worth a thread for one step


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, because a fork inherits a pool without its threads."""
    return ThreadPoolExecutor(threads - 1, "nimmt")


def share(run: Callable[..., None], size: int, grain: int, threads: int, *args: Any) -> None:
    """`run(start, stop, *args)` over `size`, cut at multiples of `grain`."""
    if size <= grain:
        return run(0, size, *args) if size else None
    step = -(-size // (grain * threads)) * grain
    others = [
        _pool(threads, os.getpid()).submit(run, start, min(start + step, size), *args)
        for start in range(step, size, step)
    ]
    run(0, min(step, size), *args)
    for part in others:
        part.result()
