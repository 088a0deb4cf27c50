"""Training runs that take a moment."""

import csv
import sys
from dataclasses import replace
from pathlib import Path

from nimmt_env import Rules
from nimmt_training import Config
from nimmt_training.league_training import LeagueTraining

COMMAND = Path(sys.executable).with_name("nimmt-train")
TINY = Config(tables=32, batch_size=160, width=8, steps=600, evaluate_deals=10)
# Each game has nine choices, so an update has 288 steps.
EXACT = replace(TINY, rules=Rules(row_choice="cheapest"), steps=500)
LEAGUE = replace(
    TINY,
    policy="shared",
    league={"self": 1, "snapshots": 1, "exploiters": 1, "styles": 2, "greedy": 1},
    table_sizes=(2, 5),
    steps=1500,
    snapshot_every=300,
    exploiter_every=700,
    exploiter_steps=1,
)
ENTITY = replace(LEAGUE, policy="entity")
MASTER = replace(LEAGUE, policy="master", league={"self": 1, "snapshots": 1, "styles": 1}, steps=1)


def updated(config, times=1):
    """A run's learner after so many updates, with no folder."""
    training = LeagueTraining(config)
    for _ in range(times):
        training.update()
    return training


def logged(run, column="steps"):
    with (run / "progress.csv").open() as file:
        return [float(row[column]) for row in csv.DictReader(file)]
