"""Compiling kernels, with a disk cache that can neither go stale nor stop a run."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache


def _digest() -> str:
    """Of all that kernels are made from. numba itself watches only a kernel's own file."""
    package = Path(__file__).parents[1]
    sources = sorted([*package.glob("backends/*.py"), *package.glob("engine/*.py")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]


_DIGEST = _digest()


class _Cache(FunctionCache):
    """Whatever is wrong with the disk or its files, the kernel is just compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save at once can leave one's kernel under the other's signature.
        return found if found and found.signature.args == tuple(signature) else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, free of the GIL, and cached on disk if any place is writable."""
    function.__qualname__ += f"_{_DIGEST}"  # which names the cache's files
    compiled = njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return compiled


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    return njit(function, forceinline=True, error_model="numpy")
