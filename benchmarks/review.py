"""Does a review's loss match what a player really gives up? `python benchmarks/review.py`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import SEED, print_table

from nimmt_agents.advice.review import review
from nimmt_agents.evaluation.intervals import ratio
from nimmt_env import Driver, Lineup, Tables, read_records, record_games

PLAYERS = "master", "champion", "search", "heuristic", "random"
ROUNDS = 1000


def reviewed(player: str, reviewer: str, file: Path) -> Iterator[tuple[float, float]]:
    """The margin and the loss of `player` in each round among three masters."""
    record_games(tables := Tables.deal(ROUNDS, SEED), file)
    Driver(tables, [player, *["master"] * 3], np.random.default_rng(SEED)).run()
    for record in read_records(file):
        with Lineup() as lineup:
            found = review(record, 0, lineup.add(reviewer, record.rules))
        yield found.margin, found.loss or 0


def rows(folder: Path) -> Iterator[list[object]]:
    for player in PLAYERS:
        (margin, loss), (_, searched) = (
            np.array(list(reviewed(player, reviewer, folder / f"{player}-{reviewer}"))).T
            for reviewer in ("master", "search")
        )
        means = (ratio(each, np.ones(ROUNDS)) for each in (margin, loss, margin - loss, searched))
        yield [f"`{player}`", *(f"{mean:.1f} ± {width:.1f}" for mean, width in means)]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        columns = ["Player", "Margin", "Loss", "Luck", "Loss by `search`"]
        print_table("A round among three masters, reviewed by master", columns, rows(Path(scratch)))
