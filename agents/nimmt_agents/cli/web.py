"""`nimmt web`: the table in a browser."""

import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from nimmt_agents.cli.common import BULLHEADS, card_values, console
from nimmt_env.plumbing import require_extra, seconds

_AGENTS = "Your own agents, to offer beside the shipped ones: runs/1/agent.npz, bot.py:play, ..."
_VARIANT = "A house rule to offer beside the others: house.py:Class. It may be repeated."
_GAMES = "The folder that keeps the games over a restart. Default: one in your user folder."
_HOST = "The address to listen on. With 0.0.0.0, anyone on your network can use the page."


def web(
    agents: Annotated[list[str] | None, typer.Argument(help=_AGENTS)] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="With 0, any free port.")] = 8066,
    host: Annotated[str, typer.Option(help=_HOST)] = "127.0.0.1",
    seed: Annotated[int | None, typer.Option(min=0, help="Repeat the games' deals.")] = None,
    move_seconds: Annotated[
        float, typer.Option(help="The time for each answer of `search` and of your own agents.")
    ] = 10,
    browser: Annotated[bool, typer.Option(help="Open the page, if run from a terminal.")] = True,
    variant: Annotated[list[str] | None, typer.Option(help=_VARIANT)] = None,
    bullheads: Annotated[str | None, typer.Option(help=BULLHEADS)] = None,
    games: Annotated[Path | None, typer.Option(help=_GAMES, envvar="NIMMT_GAMES_DIR")] = None,
) -> None:
    """Play, review games and get advice at a real table, in a browser."""
    require_extra("web", "flask", "waitress")
    from nimmt_agents.web import server

    if not host.strip():  # which to a socket means every address
        raise ValueError("--host is empty. Give an address, or leave it out.")
    limit = seconds("--move-seconds", move_seconds)
    values = None if bullheads is None else card_values(bullheads)
    with server.opened(agents or [], limit, seed, host, variant or [], values, games) as app:
        url, serve = server.listen(app, host, port)
        console().print(f"The table is at {url} - press Ctrl-C to close it.", soft_wrap=True)
        if browser and sys.stdout.isatty():  # a browser of the terminal's kind would not return
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        serve()
