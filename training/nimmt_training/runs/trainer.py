"""The training loop: update, evaluate, checkpoint."""

import io
import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from dataclasses import asdict, fields, replace
from pathlib import Path

import numpy as np
from rich.progress import Progress, TextColumn

from nimmt_agents.cli.common import console
from nimmt_agents.resuming.folder import ResumableFolder
from nimmt_env import AgentError, Lineup
from nimmt_training.league.members import refuse_held_out
from nimmt_training.runs import checkpoint
from nimmt_training.runs.board import Board
from nimmt_training.runs.checkpoint import Run
from nimmt_training.runs.config import Config, is_unset, passed
from nimmt_training.runs.folder import (
    at_origin,
    origins,
    require_same_agents,
    require_unused,
    resumable,
)
from nimmt_training.runs.learner import Learner, learner_at, new_learner
from nimmt_training.runs.outputs import Outputs
from nimmt_training.runs.progress import draw_curve, log, write_log
from nimmt_training.runs.stopping import patiently

# What a resumed run may change: none of these alters the meaning of what it has learnt.
_ADJUSTABLE = ("steps", "minutes", "threads", "evaluate_every", "checkpoint_every")
_MAX_LOSS = 120  # seconds of training that a kill may cost
_SAVE_EVERY = 30  # seconds. So a kill costs less than twice this, or else one update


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
    with patiently() as signals, resumable(folder) as held:
        record, arrays = checkpoint.load(folder)
        record.config = adjusted(folder, record.config, config)
        record.origins, place = record.origins or origins(folder), folder.absolute()
        with at_origin(place, record), ExitStack() as stack:
            require_same_agents(held, record)
            learner = stack.enter_context(closing(learner_at(record.config, record.steps)))
            try:
                learner.restore(arrays)
            except (KeyError, ValueError, RuntimeError) as error:
                raise ValueError(f"The checkpoint in {folder} is damaged ({error}).") from error
            tell = console(stderr=True).print if progress else lambda _: None
            with Outputs(place, tell) as outputs:
                _loop(held, outputs, record, learner, signals, progress)
                if not signals:
                    _save_model(outputs, record, learner)
                    draw_curve(outputs, record.config, record.evaluations, "the bot")
    return folder / checkpoint.AGENT


def begin(folder: Path, config: Config) -> None:
    """Write a run's first checkpoint. A bad config is refused before the folder is made."""
    require_unused(folder)
    with Lineup() as lineup:
        opponents = lineup.opponents(config.opponents, config.rules)
        for opponent in () if config.league else opponents:
            refuse_held_out(opponent)
        if config.teacher:
            refuse_held_out(lineup.add(config.teacher, config.rules))
    with closing(new_learner(config)) as learner, resumable(folder):
        require_unused(folder)
        run = Run(learner.config, origins=origins(folder))
        checkpoint.save(folder / checkpoint.CHECKPOINT, run, learner.state())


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


def _loop(
    held: ResumableFolder,
    outputs: Outputs,
    run: Run,
    learner: Learner,
    signals: list[int],
    shown: bool,
) -> None:
    config, out, folder = run.config, console(stderr=True), outputs.folder
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[steps]:,} steps")
    bar = Progress(*columns, console=out, transient=True, disable=not (shown and out.is_terminal))
    tell: Callable[[str], None] = out.print if shown else lambda _: None
    saved = _save(outputs, run, learner, run.steps)
    running = learner.running(tell) if run.progress < 1 else nullcontext()
    with closing(Board(folder / checkpoint.BOARD, run.steps)) as board, running, bar:
        saved_at = time.monotonic()
        began, task = saved_at - run.seconds, bar.add_task("Training", total=1, steps=run.steps)
        while (run.progress < 1 or run.evaluation_due) and not signals:
            before, evaluating = run.steps, run.evaluation_due
            try:
                if evaluating:
                    held.require_files()  # since it loads the opponents again
                    tell(log(run, learner, board))
                else:
                    _update(run, learner, began, tell)
                    _require_finite(folder, learner, saved)
                    bar.update(task, completed=run.progress, steps=run.steps)
            except AgentError:
                if not signals:  # or else the signal has ended an opponent's program as well
                    raise
            if (
                evaluating
                or run.evaluation_due  # which may take long
                or passed(before, run.steps, config.checkpoint_every)
                or time.monotonic() - saved_at >= _SAVE_EVERY
            ):
                held.save()
                saved, saved_at = _save(outputs, run, learner, saved), time.monotonic()
    held.save()
    _save(outputs, run, learner, saved)


def _update(run: Run, learner: Learner, began: float, tell: Callable[[str], None]) -> None:
    started = time.monotonic()
    learner.update(pace=min(1, 2 * (1 - run.progress)))
    if learner.steps > run.steps:
        run.steps, run.statistics = learner.steps, dict(learner.statistics)
    run.seconds = (now := time.monotonic()) - began
    if now - started > _MAX_LOSS:
        tell(
            f"That update took {(now - started) / 60:.1f} minutes, and a kill loses the one in "
            f"progress. A run with fewer than tables={run.config.tables} has shorter ones."
        )


def _save(outputs: Outputs, run: Run, learner: Learner, saved: int) -> int:
    _require_finite(outputs.folder, learner, saved)
    outputs.write(checkpoint.CHECKPOINT, lambda path: checkpoint.save(path, run, learner.state()))
    if run.steps:
        outputs.write(checkpoint.AGENT, lambda path: learner.agent().save(path, run.training))
    outputs.write_bytes("config.json", json.dumps(run.config.to_dict(), indent=2).encode())
    write_log(outputs, run.evaluations)
    return run.steps


def _save_model(outputs: Outputs, run: Run, learner: Learner) -> None:
    if model := learner.sb3_model():
        setattr(model, checkpoint.TRAINING, asdict(run.training))
        model.save(file := io.BytesIO())
        outputs.write_bytes(checkpoint.MODEL, file.getvalue())


def _require_finite(folder: Path, learner: Learner, saved: int) -> None:
    if not all(np.isfinite(array).all() for array in learner.state().values()):
        raise ValueError(
            f"The weights became NaN or infinite by step {learner.steps:,}. {folder} keeps the "
            f"checkpoint of step {saved:,}. Resume it, or train anew with a lower learning_rate."
        )
