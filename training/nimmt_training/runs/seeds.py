"""One config trained from several seeds, and the curve across them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nimmt_agents.cli.common import console
from nimmt_agents.evaluation.intervals import ratio
from nimmt_env.plumbing import whole
from nimmt_training.runs import checkpoint
from nimmt_training.runs.checkpoint import Run
from nimmt_training.runs.config import Config
from nimmt_training.runs.folder import at_origin, require_unused
from nimmt_training.runs.progress import draw_curve
from nimmt_training.runs.trainer import begin, train

MAX_SEEDS = 100
_KEPT = "steps", "seconds", "bullheads", "margin", "win_share"


def train_seeds(
    run: str | os.PathLike[str],
    config: Config | None = None,
    seeds: int | None = None,
    *,
    resume: bool = False,
    progress: bool = False,
) -> list[Path]:
    """Train `seeds` runs, one after another, in `run`/seed-N. Returns the paths of their agents.

    The seeds count up from the config's. A resume goes on with all, and adds any that are new.
    """
    folder = Path(run).expanduser()
    begun = checkpoint.seed_folders(folder) if resume else []
    if not resume:
        require_unused(folder)
    elif not begun:
        raise ValueError(f"There are no runs of several seeds in {folder}. Check the path.")
    first = checkpoint.load(begun[0])[0].config if begun else config or Config()
    count = whole(
        "seeds", seeds if seeds is not None else len(begun), max(len(begun), 2), MAX_SEEDS
    )
    config = config or first
    if config.seed != first.seed:
        raise ValueError(
            f"The seeds in {folder} begin at {first.seed}, which a resume cannot change."
        )
    configs = {
        folder / f"{checkpoint.SEED}{seed}": replace(config, seed=seed)
        for seed in range(first.seed, first.seed + count)
    }
    for place in (place for place in configs if place not in begun):  # so that a resume knows them
        begin(place, replace(first, seed=configs[place].seed))
    agents = []
    for place, each in configs.items():
        if progress:
            console(stderr=True).print(f"Seed {each.seed}")
        agents.append(train(place, each, resume=True, progress=progress))
    runs, folder = [checkpoint.load(place)[0] for place in configs], folder.absolute()
    checkpoint.write_log(folder, rows := _across(runs))
    with at_origin(agents[0].parent.absolute(), runs[0]):
        draw_curve(folder, config, rows, f"the mean of {count} seeds")
    return agents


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
