"""What the commands share: the options that set the rules, and errors without tracebacks."""

import io
import os
import sys
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from nimmt_env import AgentError, Rules
from nimmt_env.plumbing import atomic, check_writable, printable


def _rule(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Rules")


Players = Annotated[int, _rule("Players at the table.")]
Variant = Annotated[str, _rule(f"One of: {', '.join(Rules.variants())}.")]
Rounds = Annotated[int | None, _rule("Rounds in a game.")]
Target = Annotated[int | None, _rule("The score that ends a game; 66 in the full game.")]
RowChoice = Annotated[str, _rule("'agent', or 'cheapest' to take that row unasked.")]
Cards = Annotated[int, _rule("Cards in the deck.")]
Rows = Annotated[int, _rule("Rows on the table.")]
RowSize = Annotated[int, _rule("Cards that a row holds.")]
HandSize = Annotated[int, _rule("Cards in a hand.")]

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Plot = Annotated[Path | None, typer.Option(help="Save a picture: .png, .svg or .pdf.")]
Workers = Annotated[int, typer.Option(help="Local processes that share the deals.")]
Ray = Annotated[str | None, typer.Option(help="The address of a Ray cluster to share the deals.")]


def rules_of(context: typer.Context) -> Rules:
    """The Rules from those of a command's parameters that are named after its fields."""
    return Rules(**{key: value for key, value in context.params.items() if key in vars(Rules())})


def keep_output_clean() -> AbstractContextManager[Any]:
    """While agents play, what they print goes to standard error, and so spoils no JSON."""
    return redirect_stdout(sys.stderr)


def check_plot(path: Path | None) -> None:
    if path and check_writable(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"Cannot tell the picture format of {path}: use .png, .svg or .pdf.")


def save_plot(figure: Any, path: Path) -> None:
    with atomic(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())


def console(stderr: bool = False) -> Console:
    """A console that prints users' text as it is, never as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def run(app: typer.Typer) -> None:
    """Run a command. Bad input gives one message and status 1; NIMMT_TRACEBACK=1 shows more."""
    sys.path.append(str(Path.cwd()))  # so that module:attribute finds a module in this folder
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrow locale must not stop a report
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (ValueError, TypeError, OSError, MemoryError) as error:
        if os.environ.get("NIMMT_TRACEBACK"):
            raise
        message = "\n".join(map(printable, str(error).split("\n")))
        if isinstance(error, AgentError) and error.__cause__:
            message += "\nSet NIMMT_TRACEBACK=1 to see where."
        console(stderr=True).print(f"Error: {message}", soft_wrap=True)
        sys.exit(1)
