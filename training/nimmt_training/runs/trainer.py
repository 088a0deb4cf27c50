"""The training loop: update, evaluate, checkpoint."""

import os
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from rich.progress import Progress, TextColumn

from nimmt_agents.cli.common import console
from nimmt_env import AgentError, Lineup
from nimmt_env.plumbing import atomic, locked
from nimmt_training.runs import checkpoint
from nimmt_training.runs.board import Board
from nimmt_training.runs.checkpoint import Run
from nimmt_training.runs.config import Config, is_unset, passed
from nimmt_training.runs.folder import at_origin, origins, require_unused
from nimmt_training.runs.learner import Learner, learner_at, new_learner
from nimmt_training.runs.progress import draw_curve, log
from nimmt_training.runs.stopping import patiently

# What a resumed run may change: none of these alters the meaning of what it has learnt.
_ADJUSTABLE = ("steps", "minutes", "threads", "evaluate_every", "checkpoint_every")


def train(
    run: str | os.PathLike[str],
    config: Config | None = None,
    *,
    resume: bool = False,
    progress: bool = False,
) -> Path:
    """Train in the folder `run`, and return the path of the exported agent.

    With `resume`, go on from its checkpoint; `config` may then change only the run's length, its
    threads and how often it reports. Ctrl-C and SIGTERM save a checkpoint before they take effect.
    """
    folder = Path(run).expanduser()
    if not resume:
        begin(folder, config or Config())
    checkpoint.require(folder)
    with patiently() as signals, locked(folder, "training"):
        record, arrays = checkpoint.load(folder)
        record.config = adjusted(folder, record.config, config)
        record.origins, place = record.origins or origins(folder), folder.absolute()
        with at_origin(place, record), closing(learner_at(record.config, record.steps)) as learner:
            try:
                learner.restore(arrays)
            except (KeyError, ValueError, RuntimeError) as error:
                raise ValueError(f"The checkpoint in {folder} is damaged ({error}).") from error
            _loop(place, record, learner, signals, progress)
            if not signals:
                if model := learner.sb3_model():
                    with atomic(place / checkpoint.MODEL) as file:
                        model.save(file)
                draw_curve(place, record.config, record.evaluations, "the bot")
    return folder / checkpoint.AGENT


def begin(folder: Path, config: Config) -> None:
    """Write a run's first checkpoint. A bad config is refused before the folder is made."""
    require_unused(folder)
    with Lineup() as lineup:
        lineup.opponents(config.opponents, config.rules)
    with closing(new_learner(config)) as learner:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder, "training"):
            require_unused(folder)
            checkpoint.save(folder, Run(learner.config, origins=origins(folder)), learner.state())


def adjusted(folder: Path, stored: Config, given: Config | None) -> Config:
    if given is None:
        return stored
    for name in (field.name for field in fields(Config) if field.name not in _ADJUSTABLE):
        if not is_unset(value := getattr(given, name)) and value != getattr(stored, name):
            raise ValueError(
                f"The run in {folder} has {name}={getattr(stored, name)!r}, which a resume "
                f"cannot change. It may change only: {', '.join(_ADJUSTABLE)}."
            )
    return replace(stored, **{name: getattr(given, name) for name in _ADJUSTABLE})


def _loop(folder: Path, run: Run, learner: Learner, signals: list[int], shown: bool) -> None:
    config, out = run.config, console(stderr=True)
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[steps]:,} steps")
    bar = Progress(*columns, console=out, transient=True, disable=not (shown and out.is_terminal))
    tell: Callable[[str], None] = out.print if shown else lambda _: None
    checkpoint.save(folder, run, learner.state())
    running = learner.running(tell) if run.progress < 1 else nullcontext()
    with closing(Board(folder / checkpoint.BOARD, run.steps)) as board, running, bar:
        began = time.monotonic() - run.seconds
        task, saved = bar.add_task("Training", total=1, steps=run.steps), run.steps
        while run.progress < 1 and not signals:
            before = run.steps
            try:
                learner.update(pace=min(1, 2 * (1 - run.progress)))
                run.steps, run.seconds = learner.steps, time.monotonic() - began
                _require_finite(folder, learner, saved)
                bar.update(task, completed=run.progress, steps=run.steps)
                due = not before or passed(before, run.steps, config.evaluate_every)
                if due or run.progress == 1:
                    tell(log(folder, run, learner, board))
            except AgentError:
                if not signals:  # or else the signal has ended an opponent's program as well
                    raise
            if passed(before, run.steps, config.checkpoint_every):
                saved = _save(folder, run, learner, saved)
    _save(folder, run, learner, saved)


def _save(folder: Path, run: Run, learner: Learner, saved: int) -> int:
    _require_finite(folder, learner, saved)
    checkpoint.save(folder, run, learner.state())
    learner.agent().save(folder / checkpoint.AGENT)
    return run.steps


def _require_finite(folder: Path, learner: Learner, saved: int) -> None:
    if not all(np.isfinite(array).all() for array in learner.state().values()):
        raise ValueError(
            f"The weights became NaN or infinite by step {learner.steps:,}. {folder} keeps the "
            f"checkpoint of step {saved:,}. Resume it, or train anew with a lower learning_rate."
        )
