"""A run's folder. The checkpoint holds the whole run; every other file is derived from it."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from nimmt_agents.neural.npz import read_arrays, write_arrays
from nimmt_agents.neural.provenance import Training
from nimmt_env.plumbing import Array
from nimmt_training.runs.config import DEFAULT_MINUTES, Config, passed

FORMAT, VERSION = "nimmt-run", 5
CHECKPOINT, AGENT, MODEL, CURVE = "checkpoint.npz", "agent.npz", "model.zip", "curve.png"
BOARD, SEED = "tensorboard", "seed-"
TRAINING = "nimmt_training"  # the attribute of MODEL that says what it was trained with


@dataclass
class Run:
    config: Config
    steps: int = 0
    seconds: float = 0.0
    evaluations: list[dict[str, float]] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)  # where its specs are read from; new in 2
    statistics: dict[str, float] = field(default_factory=dict)  # of the last update; new in 5

    @property
    def training(self) -> Training:
        return Training(self.config.rules, self.config.seed, self.steps)

    @property
    def progress(self) -> float:
        """From 0 to 1, by steps or by time, whichever is further on."""
        steps, minutes = self.config.steps, self.config.minutes
        by_time = self.seconds / 60 / (minutes or (math.inf if steps else DEFAULT_MINUTES))
        return min(max(self.steps / (steps or math.inf), by_time), 1)

    @property
    def evaluation_due(self) -> bool:
        """After the first update, the last, and every `evaluate_every` steps."""
        last = int(self.evaluations[-1]["steps"]) if self.evaluations else 0
        due = not last or self.progress == 1 or passed(last, self.steps, self.config.evaluate_every)
        return due and self.steps > last and bool(self.statistics)


def save(path: Path, run: Run, arrays: dict[str, Array]) -> None:
    write_arrays(path, FORMAT, VERSION, vars(run) | {"config": run.config.to_dict()}, arrays)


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
        added = header.get("origins", []), header.get("statistics", {})
        return Run(Config(**header["config"]), *so_far, *added), arrays
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}). Start a new run.") from error
