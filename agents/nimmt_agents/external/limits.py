"""The system's limits on open files and on processes. Reaching one is no agent's fault."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_FILES_EACH = 4  # that a process holds open in its owner
_FILES_LEFT, _FILES_SPARE = 16, 128  # for all else: at the least, and where the system allows
_SHORTAGES = errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM


class LimitError(OSError):
    """The system allows no further process."""


@contextmanager
def room_for(processes: int) -> Iterator[None]:
    """Start them inside. The soft limit on open files, 256 on macOS, is raised as they need."""
    try:
        if sys.platform != "win32":
            _allow_open_files(_FILES_EACH * processes)
        yield
    except OSError as error:
        if error.errno not in _SHORTAGES:
            raise
        raise LimitError(
            f"The system allows no further process: {error.strerror}. Use fewer entrants or "
            "workers, or raise its limit: `ulimit -n` for open files, of which each takes "
            f"{_FILES_EACH}, or `ulimit -u` for processes."
        ) from error


def _allow_open_files(more: int) -> None:
    import resource

    import psutil

    needed = psutil.Process().num_fds() + more
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (sys.maxsize if each == resource.RLIM_INFINITY else each for each in limits)
    if hard < needed + _FILES_LEFT:
        raise OSError(errno.EMFILE, f"at most {hard} files may be open")
    if soft < (wanted := min(needed + _FILES_SPARE, hard)):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, limits[1]))
