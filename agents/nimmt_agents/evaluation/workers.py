"""Running jobs here, in local processes, or on a Ray cluster, with the results in job order.

A job is a pure function of its arguments, so one whose worker died is simply run again.
"""

import os
import pickle
import site
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from nimmt_env.plumbing import whole

Job = tuple[Any, ...]
Outcomes = Generator[Any, None, None]
_RETRIES = 5
_KEEPS_DYING = (
    f"A worker died {_RETRIES + 1} times on the same deals. An agent may be crashing its process "
    "or running out of memory: run without workers to see."
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def run_all(
    function: Callable[..., Any], jobs: Sequence[Job], workers: int, ray: str | None
) -> closing[Outcomes]:
    """A context that yields `function(*job)` for each job, and stops the workers when left."""
    workers = whole("workers", workers, 1, 1024)
    if ray is not None and workers > 1:
        raise ValueError("Give workers or a Ray address, not both: Ray uses the whole cluster.")
    if ray is not None:
        return closing(_on_ray(function, jobs, ray))
    if workers > 1:
        return closing(_in_processes(function, jobs, min(workers, len(jobs))))
    return closing(function(*job) for job in jobs)


def _pack(function: Callable[..., Any], job: Job) -> bytes:
    """Pickle a job with the user's own code inside, since a worker may not have those files."""
    import cloudpickle

    installed = (sys.prefix, sys.base_prefix, site.getusersitepackages(), *site.getsitepackages())
    own = [
        module
        for name, module in list(sys.modules.items())
        if "." not in name
        and name == getattr(module, "__name__", None)
        and name not in ("__main__", "nimmt_env", "nimmt_agents", "nimmt_training")
        and name not in cloudpickle.list_registry_pickle_by_value()
        and (file := vars(module).get("__file__"))
        and not any(Path(file).is_relative_to(root) for root in installed)
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps((function, job))
    except (pickle.PicklingError, TypeError) as error:
        raise ValueError(
            f"An agent cannot be sent to workers ({error}). Open files, locks and connections "
            "inside act(), or run without workers."
        ) from error
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _unpack_and_run(packed: bytes) -> Any:
    function, job = pickle.loads(packed)
    return function(*job)


def _in_processes(function: Callable[..., Any], jobs: Sequence[Job], workers: int) -> Outcomes:
    from loky import BrokenProcessPool, ProcessPoolExecutor

    done = deaths = 0
    while done < len(jobs):
        pool = ProcessPoolExecutor(workers, env=_ONE_THREAD)
        running: deque[Any] = deque()
        try:
            while done < len(jobs):
                for job in jobs[done + len(running) : done + 4 * workers]:
                    running.append(pool.submit(_unpack_and_run, _pack(function, job)))
                yield running.popleft().result()
                done, deaths = done + 1, 0
        except BrokenProcessPool as error:
            deaths += 1
            if deaths > _RETRIES:
                raise ChildProcessError(_KEEPS_DYING) from error
        finally:
            pool.shutdown(kill_workers=True)


def _on_ray(function: Callable[..., Any], jobs: Sequence[Job], address: str) -> Outcomes:
    try:
        import grpc  # noqa: F401
        import ray
    except ImportError as error:
        raise ValueError("Running on Ray needs this project's `ray` extra: install it.") from error

    with redirect_stdout(sys.stderr):  # Ray prints news of dead workers, which would spoil JSON
        yield from _submit(ray, function, jobs, address)


def _submit(ray: Any, function: Callable[..., Any], jobs: Sequence[Job], address: str) -> Outcomes:
    ours = not ray.is_initialized()
    if ours:
        _probe(address)
        ray.init(address, log_to_driver=False, logging_level="ERROR")
    running: deque[Any] = deque()
    try:
        task = ray.remote(max_retries=_RETRIES)(_unpack_and_run)
        for done in range(len(jobs)):
            window = 4 * int(ray.cluster_resources().get("CPU", 1))
            for job in jobs[done + len(running) : done + window]:
                running.append(task.remote(_pack(function, job)))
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
