"""What the commands share: the options that set the rules, and errors without tracebacks."""

import json
import os
import signal
import sys
import tomllib
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
from rich.console import Console

from nimmt_agents.printing import print_anything
from nimmt_env import AgentError, Rules
from nimmt_env.plumbing import plural, printable


def _guard(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Entrants")


BULLHEADS = "The cards' values from card 1, as in 1,1,1,1,2,..."
_RULES: dict[str, tuple[Any, str]] = {
    "players": (int, "Players at the table."),
    "variant": (str, f"One of: {', '.join(Rules.variants())}. Or a house rule: house.py:Class."),
    "rounds": (int, "Rounds in a game."),
    "target": (int, "The score that ends a game; 66 in the full game."),
    "row_choice": (str, "'agent', or 'cheapest' to take that row unasked."),
    "cards": (int, "Cards in the deck."),
    "rows": (int, "Rows on the table."),
    "row_size": (int, "Cards that a row holds."),
    "hand_size": (int, "Cards in a hand."),
    "bullheads": (str, BULLHEADS),
}

Isolate = Annotated[bool, _guard("Run each entrant in its own process.", "--isolate")]
MoveSeconds = Annotated[float | None, _guard("The time for each move. It implies --isolate.")]
StartSeconds = Annotated[float, _guard("The time for an isolated entrant or a program to start.")]
OnFault = Annotated[str, _guard("'raise', or 'forfeit' to make a random move and go on.")]

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown tables.")]
Csv = Annotated[
    Path | None, typer.Option(metavar="[FILE.csv]", help="Print CSV, or save it to this file.")
]
Records = Annotated[Path, typer.Argument(help="Recorded games, as JSON Lines.")]
HouseRules = Annotated[
    list[str] | None,
    typer.Option("--variant", help="A house rule that the games need: house.py:Class."),
]
Record = Annotated[Path | None, typer.Option(help="Save every game to this new file.")]
Out = Annotated[
    Path | None, typer.Option(help="Save each block in this folder, and go on from it.")
]
Plot = Annotated[Path | None, typer.Option(help="Save a picture: .png, .svg or .pdf.")]
Workers = Annotated[int, typer.Option(help="Local processes that share the deals.")]
Ray = Annotated[str | None, typer.Option(help="The address of a Ray cluster to share the deals.")]


def with_rules(command: Callable[..., None], defaults: bool = False) -> Callable[..., None]:
    """Give a command an option for each field of Rules that it has no parameter for.

    Its `**fields` get those that are typed, or else the `defaults`, which its help then shows.
    """

    @wraps(command)
    def typed(**given: Any) -> None:
        if given.get("bullheads") is not None:
            given["bullheads"] = card_values(given["bullheads"])
        command(**{key: given[key] for key in given if key not in _RULES or given[key] is not None})

    *parameters, _ = (own := signature(command).parameters).values()
    for name, (kind, text) in _RULES.items():
        if name not in own:
            hint: Any = Annotated[kind | None, typer.Option(help=text, rich_help_panel="Rules")]
            value = getattr(Rules, name) if defaults else None
            parameters += [Parameter(name, Parameter.KEYWORD_ONLY, default=value, annotation=hint)]
    return taking(parameters, typed)


def card_values(typed: str) -> list[int]:
    try:
        return [int(each) for each in typed.strip(" []").replace(",", " ").split()]
    except ValueError:
        raise ValueError(
            f"bullheads takes a whole number for each card, as in 1,1,2, but got {typed!r}."
        ) from None


def spec_or_pool(typed: str) -> Any:
    """A pool is an inline table of TOML, or an object of JSON."""
    if not (typed.startswith("{") and typed.endswith("}")):
        return typed
    with suppress(json.JSONDecodeError):
        return json.loads(typed)
    with suppress(tomllib.TOMLDecodeError):
        pool = tomllib.loads(f"pool = {typed}")["pool"]
        if dict not in map(type, pool.values()):  # which a bare name with a dot makes
            return pool
    raise ValueError(
        f"Cannot read the pool {typed}. Give each agent once, and quote any but a plain name, as "
        'in {greedy=3, "bot.py:play"=1}.'
    )


def taking(parameters: list[Parameter], command: Callable[..., None]) -> Callable[..., None]:
    """Have Typer see these parameters in place of the command's own."""
    vars(command)["__signature__"] = Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def existing(records: Path) -> Path:
    if not records.exists() or records.is_dir():
        raise ValueError(
            f"There is no file {printable(records)}. Check the path, or make one with --record."
        )
    return records


def too_few_games(records: Path, games: int) -> ValueError:
    remedy = "Give a lower --game." if games else "Record some with --record or record=."
    return ValueError(f"{printable(records)} holds {plural(games, 'game')}. {remedy}")


def console(stderr: bool = False, file: TextIO | None = None) -> Console:
    """A console that prints users' text as it is, never as markup."""
    # In the old console of Windows, Rich can colour only the standard streams themselves.
    plain = file is not None and Console().legacy_windows
    return Console(
        stderr=stderr,
        file=file,
        color_system=None if plain else "auto",
        markup=False,
        emoji=False,
        highlight=False,
    )


def _say(kind: str, message: object) -> None:
    text = "\n".join(map(printable, str(message).split("\n")))
    console(stderr=True).print(f"{kind}: {text}", soft_wrap=True)


def run(app: Callable[[], object]) -> None:
    """Run a command. Bad input gives one message and status 1; NIMMT_TRACEBACK=1 shows more.

    SIGTERM raises KeyboardInterrupt, as Ctrl-C does, but with the signal's number.
    """
    terminated = False

    def terminate(number: int, _: object) -> None:
        nonlocal terminated
        terminated = True
        raise KeyboardInterrupt(number)

    signal.signal(signal.SIGTERM, terminate)
    sys.path.append(str(Path.cwd()))  # so that module:attribute finds a module in this folder
    print_anything()
    warnings.showwarning = lambda message, *_, **__: _say("Warning", message)
    try:
        app()
    except SystemExit as ending:  # Typer gives every interrupt the status of Ctrl-C
        if ending.code == 128 + signal.SIGINT and terminated:
            sys.exit(128 + signal.SIGTERM)
        raise
    except (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError) as error:
        if os.environ.get("NIMMT_TRACEBACK"):
            raise
        traced = isinstance(error, AgentError) and error.__cause__
        _say("Error", f"{error}\nSet NIMMT_TRACEBACK=1 to see where." if traced else error)
        sys.exit(1)
