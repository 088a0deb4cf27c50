"""`nimmt arena`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from nimmt_agents import Result, Tournament, evaluate, tournament
from nimmt_agents.cli import common
from nimmt_agents.evaluation import report


def arena(
    context: typer.Context,
    agents: Annotated[
        list[str], typer.Argument(help="Names, file.py:function, module:attribute or model files.")
    ],
    against: Annotated[
        list[str] | None,
        typer.Option(help="The field: once, or once for each other seat. Default: greedy."),
    ] = None,
    deals: Annotated[int, typer.Option(help="Each is played from every seat.")] = 10_000,
    seed: Annotated[int, typer.Option(help="Fixes the deals.")] = 0,
    as_json: common.Json = False,
    plot: common.Plot = None,
    record: Annotated[Path | None, typer.Option(help="Save every game to this new file.")] = None,
    workers: common.Workers = 1,
    ray: common.Ray = None,
    players: common.Players = 4,
    variant: common.Variant = "classic",
    rounds: common.Rounds = None,
    target: common.Target = None,
    row_choice: common.RowChoice = "agent",
    cards: common.Cards = 104,
    rows: common.Rows = 4,
    row_size: common.RowSize = 5,
    hand_size: common.HandSize = 10,
) -> None:
    """Measure one agent against a field, or rank several in a tournament."""
    if len(agents) > 1 and against:
        raise ValueError("A tournament has no --against: list every agent, or measure just one.")
    common.check_plot(plot)
    options: dict[str, Any] = {"rules": common.rules_of(context), "record": record}
    options |= {"workers": workers, "ray": ray, "progress": True}
    outcome: Result | Tournament
    with common.keep_output_clean():
        if len(agents) == 1:
            outcome = evaluate(agents[0], against or "greedy", deals, seed, **options)
            table = report.result_table(outcome)
        else:
            outcome = tournament(agents, deals, seed, **options)
            table = report.tournament_tables(outcome)
    if as_json:
        print(json.dumps(outcome.to_dict(), indent=2))
    else:
        common.console().print(table)
    if plot:
        common.save_plot(outcome.plot(), plot)
