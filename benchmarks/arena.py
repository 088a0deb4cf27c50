"""What isolation costs, and whether `compare` keeps its stated coverage."""

import time
from statistics import median
from typing import Any

import numpy as np
from timing import SEED, print_table

from nimmt_agents import compare, evaluate
from nimmt_env import Seat

TRIALS = 2000


def play(seat: Seat) -> int:
    return min(seat.hand)


def seconds(**options: Any) -> float:
    began = time.perf_counter()
    evaluate(f"{__file__}:play", deals=2000, seed=SEED, **options)
    return time.perf_counter() - began


def costs() -> list[list[str]]:
    """By wall time, with start-up: the median of 9 interleaved runs."""
    ways: dict[str, dict[str, Any]] = {
        "in the arena's process": {},
        "the same, with `rotate=False`": {"rotate": False},
        "`isolate=True`": {"isolate": True},
        "`move_seconds=1`": {"move_seconds": 1},
    }
    runs = np.array([[seconds(**options) for options in ways.values()] for _ in range(9)])
    return [
        [way, f"{median(own):.2f}", f"{median(own / runs[:, 0]):.2f}x"]
        for way, own in zip(ways, runs.T, strict=True)
    ]


def coverage(a: Any, b: Any, truth: float) -> str:
    trials = (compare(a, b, deals=25, seed=SEED + trial) for trial in range(1, TRIALS + 1))
    share = np.mean([abs(each.difference - truth) <= each.difference_ci for each in trials])
    return f"{share:.1%} ± {1.96 * (share * (1 - share) / TRIALS) ** 0.5:.1%}"


if __name__ == "__main__":
    print_table("A plain function, over 2,000 deals", ["Run", "Seconds", "Ratio"], costs())
    gap = compare("heuristic", "random", deals=250_000, seed=SEED).difference
    rows = [
        ["`random` and its twin", coverage("random", "random", 0)],
        ["three twins a side", coverage(["random"] * 3, ["random"] * 3, 0)],
        ["`heuristic` and `random`", coverage("heuristic", "random", gap)],
    ]
    print_table("Comparisons of 100 games", ["Sides", "Intervals that hold the truth"], rows)
