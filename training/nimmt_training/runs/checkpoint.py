"""A run's folder. The checkpoint holds the whole run; every other file is derived from it."""

import csv
import io
import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from nimmt_agents.neural.npz import read_arrays, write_arrays
from nimmt_env.plumbing import Array, atomic
from nimmt_training.runs.config import DEFAULT_MINUTES, Config

FORMAT, VERSION = "nimmt-run", 4
CHECKPOINT, AGENT, MODEL, CURVE = "checkpoint.npz", "agent.npz", "model.zip", "curve.png"
BOARD, SEED = "tensorboard", "seed-"


@dataclass
class Run:
    config: Config
    steps: int = 0
    seconds: float = 0.0
    evaluations: list[dict[str, float]] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)  # where its specs are read from; new in 2

    @property
    def progress(self) -> float:
        """From 0 to 1, by steps or by time, whichever is further on."""
        steps, minutes = self.config.steps, self.config.minutes
        by_time = self.seconds / 60 / (minutes or (math.inf if steps else DEFAULT_MINUTES))
        return min(max(self.steps / (steps or math.inf), by_time), 1)


def save(folder: Path, run: Run, arrays: dict[str, Array]) -> None:
    header = vars(run) | {"config": run.config.to_dict()}
    write_arrays(folder / CHECKPOINT, FORMAT, VERSION, header, arrays)
    with atomic(folder / "config.json") as file:
        file.write(json.dumps(header["config"], indent=2).encode())
    write_log(folder, run.evaluations)


def write_log(folder: Path, evaluations: list[dict[str, float]]) -> None:
    if evaluations:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(evaluations[0]))
        writer.writeheader()
        writer.writerows(evaluations)
        with atomic(folder / "progress.csv") as file:
            file.write(text.getvalue().encode())


def seed_folders(folder: Path) -> list[Path]:
    """The runs that were begun in `folder` as one of several seeds, lowest first."""
    runs = (path.parent for path in folder.glob(f"{SEED}*/{CHECKPOINT}"))
    numbered = {run.name.removeprefix(SEED): run for run in runs}
    return [numbered[seed] for seed in sorted(filter(str.isdecimal, numbered), key=int)]


def require(folder: Path) -> Path:
    if not (path := folder / CHECKPOINT).is_file():
        raise ValueError(f"There is no run to resume in {folder}. Check the path, or start one.")
    return path


def load(folder: Path) -> tuple[Run, dict[str, Array]]:
    header, arrays = read_arrays(path := require(folder), FORMAT, VERSION)
    try:
        so_far = header["steps"], header["seconds"], header["evaluations"]
        return Run(Config(**header["config"]), *so_far, header.get("origins", [])), arrays
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}). Start a new run.") from error
