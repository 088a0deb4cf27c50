"""`nimmt web`: the table in a browser."""

import errno
import signal
import sys
import threading
import webbrowser
from contextlib import closing
from typing import Annotated

import typer

from nimmt_agents import extras
from nimmt_agents.cli.common import console
from nimmt_agents.cli.output import terminate
from nimmt_env.plumbing import seconds

_AGENTS = "Your own agents, to offer beside the shipped ones: runs/1/agent.npz, bot.py:play, ..."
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
) -> None:
    """Play, review games and get advice at a real table, in a browser."""
    extras.require("web", "flask", "waitress")
    from nimmt_agents.web import server
    from nimmt_agents.web.games import Games
    from nimmt_agents.web.roster import Roster

    signal.signal(signal.SIGTERM, terminate)
    limit = seconds("--move-seconds", move_seconds)
    with closing(Roster(agents or [], limit)) as roster, closing(Games(roster, seed)) as games:
        try:
            url, serve = server.listen(roster, games, host, port)
        except OSError as error:
            remedy = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
            raise OSError(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Give another {remedy}."
            ) from error
        console().print(f"The table is at {url} - press Ctrl-C to close it.", soft_wrap=True)
        if browser and sys.stdout.isatty():  # a browser of the terminal's kind would not return
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        serve()
