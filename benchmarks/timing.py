"""What the benchmarks share: the clock, random play on BatchEnv, and Markdown output."""

import time
from collections.abc import Callable, Iterable, Sequence
from statistics import median
from typing import Any

import numpy as np

import nimmt_env

SEED = 20_261_225  # of the deals behind published figures; used for no tuning
Work = Callable[[], float]  # does some work, and returns how many units it was


def rates(
    *works: Work,
    seconds: float = 0.15,
    clock: Callable[[], float] = time.process_time,
    repeats: int = 21,
) -> list[float]:
    """Units per second of each: the median of interleaved spells, after a warm-up.

    The spells are short, so that a busy moment of the machine slows every work alike.
    """
    spells: list[list[float]] = [[] for _ in works]
    for work in works:
        work()
    for _ in range(repeats):
        for work, measured in zip(works, spells, strict=True):
            began, units = clock(), 0.0
            while (spent := clock() - began) < seconds:
                units += work()
            measured.append(units / spent)
    return [median(measured) for measured in spells]


def random_play(tables: int, **options: Any) -> Work:
    """Table turns of BatchEnv under random legal actions, with dealing and action sampling."""
    batch, rng = nimmt_env.BatchEnv(tables, illegal="raise", **options), np.random.default_rng(0)
    batch.reset(seed=0)

    def work() -> float:
        games = sum(np.count_nonzero(batch.step(batch.random_actions(rng)).done) for _ in range(10))
        return int(games) * batch.rules.hand_size

    return work


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def short(rate: float) -> str:
    return f"{rate / 1e6:.3g}M" if rate >= 999_500 else f"{rate / 1e3:.3g}k"
