"""The figures of data sets and of reading records: `python benchmarks/data.py`."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from release import installed
from timing import SEED, print_table

from nimmt_agents import export_minari, write_dataset
from nimmt_env import Driver, Tables, record_games

READ = """
import sys, time, nimmt_env
began = time.process_time()
assert sum(step.done for step in nimmt_env.read_transitions(sys.argv[1])) == 1000
print(time.process_time() - began)
"""


def size(folder: Path) -> str:
    return f"{sum(path.stat().st_size for path in folder.rglob('*')) / 1e6:.0f} MB"


def writing(folder: Path, games: int) -> tuple[object, ...]:
    """The whole command. The peak is of all so far, so go from few games to many."""
    command = Path(sys.executable).with_name("nimmt"), "dataset", "greedy", f"--games={games}"
    began = time.monotonic()
    subprocess.run([*command, "--out", folder], check=True, capture_output=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    return f"{games:,}", f"{time.monotonic() - began:.0f}", f"{peak / 1e6:.0f} MB", size(folder)


def exporting(folder: Path) -> tuple[object, ...]:
    os.environ["MINARI_DATASETS_PATH"] = str(folder / "minari")
    made, began = write_dataset(folder / "few", "greedy", 2500), time.monotonic()
    place = export_minari(made.folder, "greedy-v0")
    return "10,000", f"{time.monotonic() - began:.0f}", size(place)


def reading(folder: Path) -> tuple[object, ...]:
    """In ten files, so that the two versions can take turns and share the machine's moods."""
    seconds = np.zeros(2)
    with installed("01f9a2a") as old:
        for first in range(0, 10_000, 1000):
            tables, path = Tables.deal(1000, SEED, first=first), folder / f"{first}.jsonl"
            record_games(tables, path)
            Driver(tables, "greedy", np.random.default_rng(0)).run()
            command = sys.executable, "-c", READ, path
            for version, env in enumerate(({}, old)):
                took = subprocess.check_output(command, env=os.environ | env, cwd=folder)
                seconds[version] += float(took)
    return f"{seconds[0]:.1f}", f"{seconds[1]:.0f}", f"{seconds[1] / seconds[0]:.0f}x"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        rows = (writing(Path(name, str(games)), games) for games in (10_000, 100_000))
        print_table("Writing", ["Games", "Seconds", "Peak memory", "On disk"], rows)
        print_table("Exporting", ["Episodes", "Seconds", "On disk"], [exporting(Path(name))])
        row = reading(Path(name))
        print_table("Reading 10,000 games", ["Seconds", "At 01f9a2a", "Ratio"], [row])
