"""A group of processes that end together: when it is killed, or when its owner dies in any way."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

if sys.platform == "win32":
    import psutil

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _SUSPENDED, _EXTENDED_LIMITS, _KILL_ON_CLOSE, _NO_CRASH_DIALOG = 0x4, 9, 0x2000, 0x400
    _SET_QUOTA_AND_TERMINATE = 0x101

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", ctypes.c_uint32),
            ("sizes", ctypes.c_size_t * 2),
            ("processes", ctypes.c_uint32),
            ("affinity", ctypes.c_size_t),
            ("classes", ctypes.c_uint32 * 2),
            ("io", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    def _call(function: str, *given: Any) -> int:
        """A handle too fits a C int: Windows uses only its lower 32 bits."""
        if not (result := getattr(_kernel, function)(*given)):
            raise ctypes.WinError(ctypes.get_last_error())
        return result

    class Group:
        """A job object, which kills its processes when its one handle closes."""

        def __init__(self) -> None:
            self._job = _call("CreateJobObjectW", None, None)
            limits = _Limits(flags=_KILL_ON_CLOSE | _NO_CRASH_DIALOG)
            given = _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            _call("SetInformationJobObject", self._job, *given)

        def start(self, command: Sequence[str], **options: Any) -> Popen[bytes]:
            """It is deaf to Ctrl-C, and can start no process before it is in the job."""
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | _SUSPENDED
            child = Popen(command, creationflags=flags, **options)
            try:
                handle = _call("OpenProcess", _SET_QUOTA_AND_TERMINATE, False, child.pid)
                _call("AssignProcessToJobObject", self._job, handle)
                _call("CloseHandle", handle)
                psutil.Process(child.pid).resume()
            except BaseException:
                child.kill()
                raise
            return child

        def kill(self) -> None:
            _call("CloseHandle", self._job)

else:

    class Group:
        """A process group. Its leader kills it when its input closes, as it does at a SIGKILL."""

        def __init__(self) -> None:
            command = "/bin/sh", "-c", "read line; kill -s KILL 0"
            self._leader = Popen(
                command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0
            )

        def start(self, command: Sequence[str], **options: Any) -> Popen[bytes]:
            return Popen(command, process_group=self._leader.pid, **options)

        def kill(self) -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader.pid, signal.SIGKILL)
            with self._leader:  # closes its input, and waits for it
                self._leader.kill()
