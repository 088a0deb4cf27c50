"""One config trained from several seeds, and the curve across them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_agents.experiments import Progress, ratio
from nimmt_env.plumbing import whole
from nimmt_training import user_code
from nimmt_training.callbacks import Callback
from nimmt_training.config import Config
from nimmt_training.runs import checkpoint
from nimmt_training.runs.checkpoint import Run
from nimmt_training.runs.evaluations import draw_curve, write_csv
from nimmt_training.runs.folder import at_origin, require_unused
from nimmt_training.runs.outputs import Outputs
from nimmt_training.trainer import adjusted, agent_of, begin, train

MAX_SEEDS = 100
_KEPT = "steps", "seconds", "bullheads", "margin", "win_share"


def train_seeds(
    run: str | os.PathLike[str],
    config: Config | None = None,
    seeds: int | None = None,
    *,
    resume: bool = False,
    progress: bool = False,
    callback: Callback | Sequence[Callback] | None = None,
) -> list[Any]:
    """Train `seeds` runs, one after another, in `run`/seed-N. Returns their agents.

    The seeds count up from the config's. A resume goes on with all, and adds any that are new.
    """
    folder = (given := Path(run).expanduser()).absolute()
    calls = user_code.callbacks(callback)
    if not resume:
        require_unused(given)
        whole("seeds", seeds, 2, MAX_SEEDS)
        config = config or Config()
        begin(_place(given, config.seed), config)
    elif not checkpoint.seed_folders(folder):
        raise ValueError(f"There are no runs of several seeds in {given}. Check the path.")
    begun = checkpoint.seed_folders(folder)
    first = checkpoint.load(begun[0])[0]
    first.config = adjusted(given, first.config, config)
    count = whole("seeds", len(begun) if seeds is None else seeds, max(len(begun), 2), MAX_SEEDS)
    with at_origin(begun[0], first):
        config = first.config
        configs = [replace(config, seed=config.seed + more) for more in range(count)]
        for each in configs:  # all at once, so that a resume knows them
            if _place(folder, each.seed) not in begun:
                begin(_place(folder, each.seed), each)
        for each in configs:
            Progress("Train", progress).say(f"Seed {each.seed}")
            train(_place(folder, each.seed), each, resume=True, progress=progress, callback=calls)
        rows = _across([checkpoint.load(_place(folder, each.seed))[0] for each in configs])
        with Outputs(folder) as outputs:
            write_csv(outputs, rows)
            draw_curve(outputs, config, rows, f"the mean of {count} seeds")
        origin = Path.cwd()
    return [agent_of(_place(given, each.seed), each, origin) for each in configs]


def _place(folder: Path, seed: int) -> Path:
    return folder / f"{checkpoint.SEED}{seed}"


def _across(runs: Sequence[Run]) -> list[dict[str, float]]:
    """Means, with Student's intervals, at equal shares of each run: their steps may differ."""
    logs = [
        {name: np.array([row[name] for row in run.evaluations]) for name in _KEPT} for run in runs
    ]
    shares = [log["steps"] / log["steps"][-1] for log in logs]
    rows = []
    for share in shares[0]:
        at = {
            name: np.array(
                [np.interp(share, s, log[name]) for s, log in zip(shares, logs, strict=True)]
            )
            for name in _KEPT
        }
        row: dict[str, float] = {"steps": round(at.pop("steps").mean())}
        row["seconds"] = round(at.pop("seconds").mean(), 1)
        for name, values in at.items():
            row[name], row[f"{name}_ci"] = ratio(values, np.ones(len(runs)))
        rows.append(row)
    return rows
