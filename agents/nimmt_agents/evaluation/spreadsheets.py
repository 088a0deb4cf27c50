"""Results as CSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, fields
from typing import Any, TextIO

from nimmt_agents.evaluation.results import Result
from nimmt_agents.evaluation.standings import Ladder, Standing
from nimmt_agents.populations.results import Population
from nimmt_env.plumbing import printable


def write_games(results: Sequence[Result], file: TextIO) -> None:
    """A row for each game of each result."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["agent", "opponents", *results[0].games.dtype.names])
    for result in results:
        names = tuple(_cells([result.agent, ", ".join(result.opponents)]))
        writer.writerows(names + game.item() for game in result.games)


def write_standings(ladder: Ladder, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["rank", *(field.name for field in fields(Standing))])
    writer.writerows(_cells([i, *astuple(line)]) for i, line in enumerate(ladder.standings, 1))


def write_payoffs(population: Population, file: TextIO) -> None:
    """A row for each agent in each composition."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(population.payoffs[0])
    lines = ({**each, "others": ", ".join(each["others"])} for each in population.payoffs)
    writer.writerows(_cells(each.values()) for each in lines)


def _cells(values: Iterable[Any]) -> Iterator[Any]:
    """A spreadsheet would run a name such as `=1+1`. An apostrophe before it keeps it text."""
    for value in values:
        if isinstance(value, str):
            value = "'" * value.lstrip().startswith(tuple("=+-@")) + printable(value)
        yield value
