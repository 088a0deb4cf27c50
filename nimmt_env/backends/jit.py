"""LLVM, through llvmlite, with a disk cache that can neither go stale nor stop a run."""

import ctypes
import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
from platformdirs import user_cache_path

from nimmt_env.backends import runtime
from nimmt_env.plumbing import atomic

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
_CPU, _FEATURES = llvm.get_host_cpu_name(), llvm.get_host_cpu_features()
_TARGET = llvm.Target.from_triple(llvm.get_process_triple())
LANES = 64 if _FEATURES.get("avx512bw") else 32  # tables in a block
SHUFFLES = bool(_FEATURES.get("avx2"))

_SOURCES = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
_SALT = f"{llvmlite.__version__} {_TARGET.triple} {_CPU} {_FEATURES.flatten()}".encode() + _SOURCES
_KERNEL = ctypes.CFUNCTYPE(None, ctypes.c_ssize_t, ctypes.c_ssize_t, ctypes.py_object)
_lock = threading.Lock()


def _machine() -> Any:
    return _TARGET.create_target_machine(_CPU, _FEATURES.flatten(), opt=1, jit=True)


_engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
_loaded: set[str] = set()


def kernel(key: bytes, write: Callable[[str], str]) -> Callable[..., None]:
    """The function that `write(name)` defines. `key` must tell all that this text depends on."""
    with _lock:
        routines = runtime.routines(LANES) if not _loaded else ""
        if routines:
            _load(routines.encode(), lambda _: routines)
        return _KERNEL(_engine.get_function_address(_load(key, write)))


def _load(key: bytes, write: Callable[[str], str]) -> str:
    name = "k" + hashlib.sha256(_SALT + bytes([LANES, SHUFFLES]) + key).hexdigest()[:32]
    if name not in _loaded:
        path = Path(os.environ.get("NIMMT_CACHE_DIR") or user_cache_path("nimmt-env")) / name
        if not (code := _read(path)):
            module = llvm.parse_assembly(write(name))
            module.verify()
            code = _machine().emit_object(module)
            with suppress(OSError, ValueError):
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                with atomic(path) as file:
                    file.write(hashlib.sha256(code).digest() + code)
        _engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        _engine.finalize_object()
        _loaded.add(name)
    return name


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    return None
