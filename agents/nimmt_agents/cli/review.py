"""`nimmt review`: an agent's opinion of each decision of one seat in a recorded game."""

from itertools import islice
from typing import Annotated

import typer
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nimmt_agents.advice import review as reviews
from nimmt_agents.advice.decisions import Decision
from nimmt_agents.cli import common
from nimmt_agents.defaults import best_reviewer
from nimmt_env import Lineup, Seat, read_records
from nimmt_env.plumbing import printable, whole

_AGENT = "The agent that judges. Default: master, or search where the master was not trained."


def review(
    file: common.Records,
    game: Annotated[int, typer.Option(min=1, help="Which game of the file, from 1.")] = 1,
    seat: Annotated[int, typer.Option(help="Whose decisions, from 0.")] = 0,
    agent: Annotated[str | None, typer.Option(help=_AGENT)] = None,
    brief: Annotated[
        bool, typer.Option("--brief", help="Only the costliest decisions and the totals.")
    ] = False,
    variant: common.HouseRules = None,
) -> None:
    """Show what an agent thinks of one seat's decisions, and total the loss apart from the luck."""
    number, record = 0, None
    for each in islice(read_records(common.existing(file), variant=variant), game):
        number, record = number + 1, each
    if record is None or number < game:
        raise common.too_few_games(file, number)
    whole("--seat", seat, 0, record.rules.players - 1)
    with Lineup() as lineup:
        adviser = lineup.add(agent or best_reviewer(record.rules), record.rules)
        found = reviews.review(record, seat, adviser)
    out = common.console()
    title = f"Game {game} from seat {seat}, {found.name}, as {printable(found.adviser)} sees it"
    out.print(title, style="bold", soft_wrap=True)
    for decision in [] if brief else found.decisions:
        _print(decision, record.names)
    if found.costliest:
        out.print("\nCostliest decisions", style="bold")
    for index in found.costliest:
        out.print(f"  {found.decisions[index].verdict}", soft_wrap=True)
    out.print("\nTotals", style="bold")
    for title, figure, meaning in found.totals:
        out.print(f"  {title:<7}{figure:>9}  {printable(meaning)}", soft_wrap=True)


def _print(decision: Decision, names: list[str] | None) -> None:
    out, seat = common.console(), Seat(decision.view)
    if not decision.forced:
        out.print(Text("\n") + seat.draw(names).text(), soft_wrap=True)
        out.print(f"{decision.moment}: {seat.question}", style="bold")
        out.print(Padding(_moves(decision), (0, 2, 1, 2), expand=False))
    for event in decision.sequel:
        if words := event.text(names):
            out.print(Text("  ") + words, soft_wrap=True)


def _moves(decision: Decision) -> Table:
    opinion = decision.opinion
    table = Table("Move", box=None, pad_edge=False)
    for title, figures in (("Chance", opinion.probs), ("Margin", opinion.margins)):
        if figures is not None:
            table.add_column(title, justify="right")
    for action, option in decision.options.items():
        marks = ["played"] * (action == decision.made) + ["its choice"] * (action == decision.best)
        if action == decision.made and decision.loss is not None:
            marks.append(f"loss {decision.loss:.1f}")
        table.add_row(option.label, *filter(None, opinion.figures(action)), ", ".join(marks))
    return table
