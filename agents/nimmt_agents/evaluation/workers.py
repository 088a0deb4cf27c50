"""Running jobs in local processes, or on a Ray cluster, with the results in job order.

A job is a pure function of its arguments, so one whose worker died is simply run again.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import wait
from contextlib import redirect_stdout
from typing import Any
from urllib.parse import urlsplit

from nimmt_agents.evaluation.pool import local_pool
from nimmt_env.plumbing import require_extra, whole

Job = tuple[Any, ...]
Outcomes = Generator[Any, None, None]
_RETRIES = 5
_KEEPS_DYING = (
    f"A worker died {_RETRIES + 1} times on the same deals. An agent may be crashing its process "
    "or running out of memory: isolate the entrants to see which."
)


class Workers:
    def __init__(self, count: int, ray: str | None) -> None:
        self._count, self._ray = whole("workers", count, 1, 1024), ray
        self.local = ray is None
        self.elsewhere = self._count > 1 or not self.local
        if self._count > 1 and not self.local:
            raise ValueError("Give workers or a Ray address, not both: Ray uses the whole cluster.")

    def run(self, function: Callable[..., Any], jobs: Sequence[Job]) -> Outcomes:
        """Yields `function(*job)` for each job, and stops the workers when it is closed."""
        if self._ray is not None:
            return _on_ray(function, jobs, self._ray)
        return _in_processes(function, jobs, min(self._count, len(jobs)))


def _in_processes(function: Callable[..., Any], jobs: Sequence[Job], workers: int) -> Outcomes:
    from loky import BrokenProcessPool

    done = deaths = 0
    while done < len(jobs):
        pool = local_pool(workers)
        running: deque[Any] = deque()
        try:
            while done < len(jobs):
                for job in jobs[done + len(running) : done + 4 * workers]:
                    running.append(pool.submit(function, *job))
                while not running[0].done():  # on Windows, Ctrl-C cannot end a wait
                    wait([running[0]], timeout=0.2)
                yield running.popleft().result()
                done, deaths = done + 1, 0
        except BrokenProcessPool as error:
            deaths += 1
            if deaths > _RETRIES:
                raise ChildProcessError(_KEEPS_DYING) from error
        finally:
            pool.shutdown(kill_workers=True)


def _on_ray(function: Callable[..., Any], jobs: Sequence[Job], address: str) -> Outcomes:
    require_extra("ray", "ray", "grpc")
    import ray

    with redirect_stdout(sys.stderr):  # Ray prints news of dead workers, which would spoil JSON
        yield from _submit(ray, function, jobs, address)


def _submit(ray: Any, function: Callable[..., Any], jobs: Sequence[Job], address: str) -> Outcomes:
    ours = not ray.is_initialized()
    if ours:
        _probe(address)
        ray.init(address, log_to_driver=False, logging_level="ERROR")
    running: deque[Any] = deque()
    try:
        task = ray.remote(max_retries=_RETRIES)(function)
        for done in range(len(jobs)):
            window = 4 * int(ray.cluster_resources().get("CPU", 1))
            for job in jobs[done + len(running) : done + window]:
                running.append(task.remote(*job))
            yield ray.get(running.popleft())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.WorkerCrashedError as error:
        raise ChildProcessError(_KEEPS_DYING) from error
    finally:
        for reference in running:
            ray.cancel(reference)
        if ours:
            ray.shutdown()


def _probe(address: str) -> None:
    """Ray retries a dead address for many minutes, so look first."""
    if address in ("auto", "local"):
        return
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not parts.hostname or not parts.port:
        raise ValueError(f"A Ray address is HOST:PORT or 'auto', but got {address!r}.")
    if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
        return  # only Ray knows its certificates
    import grpc

    with grpc.insecure_channel(parts.netloc, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            grpc.channel_ready_future(channel).result(timeout=5)
        except grpc.FutureTimeoutError:
            raise ConnectionError(
                f"No Ray cluster answers at {address}. Start one with `ray start --head`."
            ) from None
