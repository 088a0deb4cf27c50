"""The figures of data sets and of reading records: `python benchmarks/data.py`."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import SEED, print_table

from nimmt_agents import export_minari, write_dataset
from nimmt_env import Driver, Tables, read_transitions, record_games


def size(folder: Path) -> str:
    return f"{sum(path.stat().st_size for path in folder.rglob('*')) / 1e6:.0f} MB"


def writing(folder: Path, games: int) -> tuple[object, ...]:
    """The whole command."""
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


def reading(path: Path) -> str:
    record_games(tables := Tables.deal(10_000, SEED), path)
    Driver(tables, "greedy", np.random.default_rng(0)).run()
    began = time.process_time()
    assert sum(step.done for step in read_transitions(path)) == 10_000
    return f"{time.process_time() - began:.1f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        row = writing(Path(name, "many"), 100_000)
        print_table("Writing", ["Games", "Seconds", "Peak memory", "On disk"], [row])
        print_table("Exporting", ["Episodes", "Seconds", "On disk"], [exporting(Path(name))])
        print_table("Reading 10,000 games", ["Seconds"], [[reading(Path(name, "games.jsonl"))]])
