"""The training loop: update, evaluate, checkpoint."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from rich.progress import Progress, TextColumn
from threadpoolctl import threadpool_limits
from torch.utils.tensorboard import SummaryWriter

from nimmt_agents import evaluate
from nimmt_agents.cli.common import console
from nimmt_agents.evaluation.plots import plot_curve
from nimmt_agents.evaluation.results import FIGURES
from nimmt_env import Lineup
from nimmt_env.plumbing import atomic
from nimmt_training.runs import checkpoint
from nimmt_training.runs.checkpoint import Run
from nimmt_training.runs.config import Config
from nimmt_training.runs.learner import Learner, passed

# What a resumed run may change: none of these alters the meaning of what it has learnt.
_ADJUSTABLE = ("steps", "minutes", "threads", "evaluate_every", "checkpoint_every")
_EVALUATION_SEED = 1_000_003  # apart from the arena's default, which stays fresh for final figures


def train(
    run: str | os.PathLike[str],
    config: Config | None = None,
    *,
    resume: bool = False,
    progress: bool = False,
) -> Path:
    """Train in the folder `run`, and return the path of the exported agent.

    With `resume`, go on from its checkpoint; `config` may then change only the run's length, its
    threads and how often it reports. Ctrl-C saves a checkpoint before it is raised.
    """
    folder = Path(run)
    record, learner = _resume(folder, config) if resume else _begin(folder, config or Config())
    folder.mkdir(parents=True, exist_ok=True)
    with (
        closing(learner),
        _locked(folder),
        _threads(record.config.threads),
        _patient() as interrupted,
    ):
        _loop(folder, record, learner, interrupted, progress)
        if interrupted.is_set():
            raise KeyboardInterrupt
        with atomic(folder / checkpoint.MODEL) as file:
            learner.model.save(file)  # type: ignore[arg-type]
        _draw_curve(folder, record)
    return folder / checkpoint.AGENT


def _begin(folder: Path, config: Config) -> tuple[Run, Learner]:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(
            f"{folder} is already in use. Continue its run with --resume, or name another folder."
        )
    with Lineup() as lineup:  # refuse bad opponents before the folder is made
        lineup.opponents(config.opponents, config.rules)
    return Run(config), Learner(config)


def _resume(folder: Path, config: Config | None) -> tuple[Run, Learner]:
    run, arrays = checkpoint.load(folder)
    for name in (field.name for field in fields(Config) if field.name not in _ADJUSTABLE):
        if config and getattr(config, name) != getattr(run.config, name):
            raise ValueError(
                f"The run in {folder} has {name}={getattr(run.config, name)!r}, which a resume "
                f"cannot change. It may change only: {', '.join(_ADJUSTABLE)}."
            )
    run.config = config or run.config
    learner = Learner(run.config, run.steps)
    try:
        learner.restore(arrays)
    except (KeyError, ValueError, RuntimeError) as error:
        raise ValueError(f"The checkpoint in {folder} is damaged ({error}).") from error
    return run, learner


def _loop(
    folder: Path, run: Run, learner: Learner, interrupted: threading.Event, shown: bool
) -> None:
    config, out, began = run.config, console(stderr=True), time.monotonic() - run.seconds
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[steps]:,} steps")
    bar = Progress(*columns, console=out, transient=True, disable=not (shown and out.is_terminal))
    checkpoint.save(folder, run, learner.state())
    with bar, SummaryWriter(folder / "tensorboard", purge_step=run.steps + 1) as board:
        task = bar.add_task("Training", total=1, steps=run.steps)
        while run.progress < 1 and not interrupted.is_set():
            before = run.steps
            learner.update(pace=min(1, 2 * (1 - run.progress)))
            run.steps, run.seconds = learner.steps, time.monotonic() - began
            bar.update(task, completed=run.progress, steps=run.steps)
            if run.progress == 1 or not before or passed(before, run.steps, config.evaluate_every):
                row = _evaluate(run, learner, board)
                checkpoint.write_log(folder, run)
                if shown:
                    out.print(
                        f"{run.steps:>13,} steps {run.seconds:6.0f} s   {row['bullheads']:5.2f} ± "
                        f"{row['bullheads_ci']:.2f} bullheads a round, margin {row['margin']:+.2f}"
                    )
            if passed(before, run.steps, config.checkpoint_every):
                _checkpoint(folder, run, learner)
    _checkpoint(folder, run, learner)


def _checkpoint(folder: Path, run: Run, learner: Learner) -> None:
    checkpoint.save(folder, run, learner.state())
    learner.agent().save(folder / checkpoint.AGENT)


def _evaluate(run: Run, learner: Learner, board: SummaryWriter) -> dict[str, float]:
    figures = _measure(learner.agent(), run.config)
    for group, values in (("evaluation", figures), ("training", learner.statistics())):
        for name, value in values.items():
            board.add_scalar(f"{group}/{name}", value, run.steps)
    board.flush()
    row = {"steps": run.steps, "seconds": round(run.seconds, 1), **figures, **learner.statistics()}
    run.evaluations.append(row)
    return row


def _measure(agent: Any, config: Config) -> dict[str, float]:
    deals = config.evaluate_deals
    result = evaluate(agent, config.opponents, deals, _EVALUATION_SEED, rules=config.rules)
    return {name: getattr(result, name) for name in FIGURES}


def _draw_curve(folder: Path, run: Run) -> None:
    config = replace(run.config, evaluate_deals=min(run.config.evaluate_deals, 400))
    baselines = {name: _measure(name, config) for name in ("random", "greedy", "heuristic")}
    with atomic(folder / checkpoint.CURVE) as file:
        plot_curve(run.evaluations, baselines, run.config.opponents).savefig(file, format="png")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise ValueError(f"Another process is training in {folder}. Let it end first.") from error
    with lock:
        yield


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(1, "blas"):  # numpy's threads would only compete with torch's
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _patient() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the update in progress finish; a second stops at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(*_: Any) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
