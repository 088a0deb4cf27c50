"""Results as tables for a terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from nimmt_agents.evaluation.results import Result, Tournament
from nimmt_agents.evaluation.wording import describe, field_name, relation
from nimmt_env import Rules
from nimmt_env.plumbing import printable


def make_table(
    title: str, columns: Sequence[str], rows: Sequence[Sequence[str]], labels: int = 1
) -> Table:
    """The first `labels` columns are text, and the others figures."""
    table = Table(
        title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, collapse_padding=True
    )
    for index, column in enumerate(columns):
        table.add_column(
            Text(column), justify="left" if index < labels else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def figures(result: Result) -> list[str]:
    return [
        f"{result.bullheads:.2f} ± {result.bullheads_ci:.2f}",
        f"{result.margin:+.2f} ± {result.margin_ci:.2f}",
        f"{result.win_share:.1%} ± {result.win_share_ci:.1%}",
    ]


def _headings(rules: Rules) -> list[str]:
    return ["Bullheads", "Margin", "Team's win rate" if rules.cooperative else "Win share"]


def _method(result: Result) -> Text:
    others = "the buffalo's" if result.rules.cooperative else "the others' mean"
    return Text(
        f"{describe(result.rules)}; {result.deals:,} deals from every seat, seed {result.seed}.\n"
        f"Bullheads are per round, the margin is own minus {others}, and ± is a 95% interval.",
        style="dim",
    )


def result_table(result: Result) -> Group:
    field = relation(result.rules)
    row = [printable(result.agent), field_name(result.opponents), *figures(result)]
    table = make_table("", ["Agent", field, *_headings(result.rules)], [row], labels=2)
    return Group(table, _method(result))


def tournament_tables(tournament: Tournament) -> Group:
    best, names = tournament.ranking[0], [printable(result.agent) for result in tournament.ranking]
    ranking = [
        [str(place), printable(result.agent), *figures(result)]
        for place, result in enumerate(tournament.ranking, 1)
    ]
    grid = [
        [str(place), name, *(f"{result.margin:+.2f}" for result in row)]
        for place, (name, row) in enumerate(zip(names, tournament.matchups, strict=True), 1)
    ]
    widest = max(result.margin_ci for row in tournament.matchups for result in row)
    places = [str(place + 1) for place in range(len(names))]
    return Group(
        make_table("Ranking, over all fields", ["", "Agent", *_headings(best.rules)], ranking, 2),
        make_table(
            f"Margin by field (each within ± {widest:.2f})", ["", "Agent", *places], grid, 2
        ),
        _method(best),
    )
