"""`nimmt arena`, `compare`, `ladder` and `population`, which share most of their options."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

import nimmt_agents
from nimmt_agents.cli import common
from nimmt_agents.cli.output import Output
from nimmt_agents.evaluation.runner import SEED
from nimmt_agents.external.program import START_SECONDS

_SPECS = "Names, file.py:function, module:attribute, cmd:COMMAND or model files."
Against = Annotated[
    list[str] | None,
    typer.Option(
        help="The field: once, or once for each other seat. Each is an agent, or a pool such as "
        "'{greedy=3, random=1}'. Default: greedy."
    ),
]
Deals = Annotated[int, typer.Option(help="Games for each seat.")]


def _shared(
    seed: Annotated[int | None, typer.Option(help=f"Fixes the deals. Default: {SEED}.")] = None,
    isolate: common.Isolate = False,
    move_seconds: common.MoveSeconds = None,
    start_seconds: common.StartSeconds = START_SECONDS,
    on_fault: common.OnFault = "raise",
    as_json: common.Json = False,
    markdown: common.Markdown = False,
    csv: common.Csv = None,
    plot: common.Plot = None,
    record: common.Record = None,
    out: common.Out = None,
    workers: common.Workers = 1,
    ray: common.Ray = None,
    **fields: Any,
) -> None:
    """Only a signature, for `_command`."""


def _command(measure: Callable[..., Any]) -> Callable[..., None]:
    """A command with the parameters of `measure` and the shared ones, which prints its outcome."""

    def command(as_json: bool, markdown: bool, plot: Any, csv: Any, **given: Any) -> None:
        Output(as_json, markdown, plot, csv).show(lambda: measure(**given, progress=True))

    *own, _ = inspect.signature(measure).parameters.values()
    command.__name__, command.__doc__ = measure.__name__, measure.__doc__
    common.taking([*own, *inspect.signature(_shared).parameters.values()], command)
    return common.with_rules(command, defaults=True)


@_command
def arena(
    agents: Annotated[list[str], typer.Argument(help=_SPECS)],
    against: Against = None,
    deals: Deals = 10_000,
    rotate: Annotated[bool, typer.Option(help="Play each deal from every seat.")] = True,
    **options: Any,
) -> Any:
    """Measure one agent against a field, or rank several in a tournament."""
    if len(agents) == 1:
        return nimmt_agents.evaluate(agents[0], _field(against), deals, rotate=rotate, **options)
    if against:
        raise ValueError("A tournament has no --against: list every agent, or measure just one.")
    return nimmt_agents.tournament(agents, deals, rotate=rotate, **options)


@_command
def compare(
    agents: Annotated[list[str], typer.Argument(help=f"A B, or A1 A2 vs B1 B2. {_SPECS}")],
    against: Against = None,
    deals: Deals = 10_000,
    **options: Any,
) -> Any:
    """Is A better than B? The paired difference in margin, its interval and a p-value."""
    if agents.count("vs") == 1:
        a, b = agents[: agents.index("vs")], agents[agents.index("vs") + 1 :]
    elif len(agents) == 2:
        a, b = agents[:1], agents[1:]
    else:
        raise ValueError("Give two agents, or two sides with vs between them: A1 A2 vs B1 B2.")
    return nimmt_agents.compare(a, b, _field(against), deals, **options)


@_command
def ladder(
    agents: Annotated[list[str], typer.Argument(help=f"{_SPECS} Also folders of bots.")],
    games: Annotated[int, typer.Option(help="Games in all.")] = 10_000,
    **options: Any,
) -> Any:
    """Rate many agents at mixed tables."""
    return nimmt_agents.ladder(agents, games, **options)


@_command
def population(
    agents: Annotated[list[str], typer.Argument(help=f"{_SPECS} Also folders of bots.")],
    games: Annotated[int, typer.Option(help="Games for each composition of the table.")] = 1000,
    **options: Any,
) -> Any:
    """The payoffs of every mixed table, their Nash mixture, and alpha-rank."""
    return nimmt_agents.population(agents, games, **options)


def _field(against: list[str] | None) -> list[Any]:
    return [*map(common.spec_or_pool, against or ["greedy"])]
