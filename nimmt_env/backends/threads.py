"""Sharing a kernel's range among threads. Parts never overlap, so results do not depend on it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, because a fork inherits a pool without its threads."""
    return ThreadPoolExecutor(threads - 1, "nimmt")


def share(kernel: Callable[..., Any], size: int, grain: int, threads: int, *args: Any) -> bool:
    """Run `kernel(start, stop, *args)` over `size`, cut at multiples of `grain`.

    Returns whether any part returned something true.
    """
    if threads == 1 or size <= grain:
        return bool(kernel(0, size, *args))
    step = -(-size // (grain * threads)) * grain
    others = [
        _pool(threads, os.getpid()).submit(kernel, start, min(start + step, size), *args)
        for start in range(step, size, step)
    ]
    return any([kernel(0, step, *args), *(part.result() for part in others)])
