"""Is a review's loss what a player gives up? `python benchmarks/review.py [VARIANT ...]`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import SEED, print_table

from nimmt_agents import evaluate
from nimmt_agents.advice.review import review
from nimmt_agents.evaluation.intervals import ratio
from nimmt_env import Driver, Lineup, Rules, Tables, read_records, record_games

PLAYERS = "master", "search", "heuristic", "greedy", "random"
DEALS, REVIEWED = 250, 100  # a loss holds far less luck than a margin does


def losses(player: str, rules: Rules) -> Iterator[float]:
    with TemporaryDirectory() as scratch, Lineup() as lineup:
        record_games(tables := Tables.deal(REVIEWED, SEED, rules=rules), file := Path(scratch, "g"))
        Driver(tables, [player, *["master"] * 3], np.random.default_rng(SEED)).run()
        for record in read_records(file):
            yield review(record, 0, lineup.add("master", rules)).loss or 0


def rows(variant: str) -> Iterator[list[str]]:
    rules = Rules(variant=variant)
    results = (evaluate(each, "master", DEALS, SEED, rules=rules) for each in PLAYERS)
    yield [f"`{variant}`: margin", *(f"{r.margin:.1f} ± {r.margin_ci:.1f}" for r in results)]
    means = (ratio(np.array([*losses(each, rules)]), np.ones(REVIEWED)) for each in PLAYERS)
    yield ["loss", *(f"{mean:.1f} ± {width:.1f}" for mean, width in means)]


if __name__ == "__main__":
    lines = (line for variant in sys.argv[1:] or Rules.variants() for line in rows(variant))
    print_table("A round among three masters", ["", *(f"`{each}`" for each in PLAYERS)], lines)
