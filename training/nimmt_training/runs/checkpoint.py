"""A run's folder. The checkpoint holds the whole run; every other file is derived from it."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from nimmt_agents.networks import read_arrays, write_arrays
from nimmt_env.plumbing import Array
from nimmt_training.config import DEFAULT_MINUTES, Config
from nimmt_training.league_training import passed
from nimmt_training.runs.migrations import migrated

FORMAT, VERSION = "nimmt-run", 7
CHECKPOINT, AGENT, MODEL, CURVE = "checkpoint.npz", "agent.npz", "model.zip", "curve.png"
TENSORBOARD, KEPT, SEED = "tensorboard", "agents", "seed-"


@dataclass
class Run:
    config: Config
    steps: int = 0
    seconds: float = 0.0
    evaluations: list[dict[str, float]] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)  # where its specs are read from; new in 2
    statistics: dict[str, float] = field(default_factory=dict)  # of the last update; new in 5
    rule: dict[str, str] = field(default_factory=dict)  # how any house rule played at the start

    @property
    def time_limit(self) -> float:
        return 60 * (self.config.minutes or (math.inf if self.config.steps else DEFAULT_MINUTES))

    @property
    def progress(self) -> float:
        """From 0 to 1, by steps or by time, whichever is further on."""
        by_steps = self.steps / (self.config.steps or math.inf)
        return min(max(by_steps, self.seconds / self.time_limit), 1)

    def evaluation_due(self, last: bool = False) -> bool:
        """After the first update, the last, and every `evaluate_every` steps."""
        before = int(self.evaluations[-1]["steps"]) if self.evaluations else 0
        due = not before or passed(before, self.steps, self.config.evaluate_every)
        return (due or last or self.progress == 1) and self.steps > before and bool(self.statistics)


def save(path: Path, run: Run, arrays: dict[str, Array]) -> None:
    header = {key: value for key, value in vars(run).items() if value or key != "rule"}
    write_arrays(path, FORMAT, VERSION, header | {"config": run.config.to_dict()}, arrays)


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
        added = header.get("origins", []), header.get("statistics", {}), header.get("rule", {})
        config = Config.from_dict(header["config"]).resolved()
        return Run(config, *so_far, *added), migrated(arrays, config, header["version"])
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}). Start a new run.") from error
