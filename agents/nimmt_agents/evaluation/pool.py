"""A pool of local processes, in which neither side waits for another that has died."""

import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from nimmt_agents.external.limits import room_for
from nimmt_agents.external.process import ONE_THREAD
from nimmt_agents.printing import print_anything


def local_pool(workers: int, niceness: int = 0, **env: str) -> Any:
    """An executor of processes that each use one core."""
    from loky import ProcessPoolExecutor

    with room_for(workers):
        pool = ProcessPoolExecutor(
            workers, initializer=_initialise, initargs=(os.getpid(), niceness), env=ONE_THREAD | env
        )
    watched = pool._processes, pool._result_queue._writer  # noqa: SLF001
    threading.Thread(target=_watch_workers, args=watched, daemon=True).start()
    return pool


def _watch_workers(processes: dict[int, Any], results: Connection) -> None:
    """If a worker dies while it sends a result, loky would wait for the rest for ever.

    Once every writing end of that pipe is closed, its read fails, and it reports a broken pool.
    """
    from loky.backend.utils import kill_process_tree

    dead: set[int] = set()
    while not results.closed:
        time.sleep(0.5)
        workers = processes.copy()
        if dead & workers.keys():  # loky has had time to notice, and has not
            for worker in workers.values():
                if worker.is_alive():
                    kill_process_tree(worker)
            results.close()
        dead = {pid for pid, worker in workers.items() if worker.exitcode}


def _initialise(parent: int, niceness: int) -> None:
    """A local worker prints to standard error, leaves Ctrl-C to its parent, and dies with it."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):  # on Windows, os.getppid() outlasts the parent
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    if niceness:
        own = psutil.Process()
        own.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", own.nice() + niceness))
    os.dup2(2, 1)
    print_anything()
    signal.signal(signal.SIGINT, lambda *_: None)  # entrants would inherit SIG_IGN
    threading.Thread(target=watch, daemon=True).start()
