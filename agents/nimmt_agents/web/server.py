"""Putting the parts together, behind the guard and on a port."""

import errno
import gc
import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from flask import Flask
from waitress import create_server

from nimmt_agents.web.advising import Advisers
from nimmt_agents.web.games import Games
from nimmt_agents.web.guard import guard
from nimmt_agents.web.roster import Roster
from nimmt_agents.web.routes import application
from nimmt_agents.web.saved_games import GameFolder
from nimmt_agents.web.uploads import MAX_UPLOAD
from nimmt_env import Rules

_THREADS = 8  # requests at a time. Others wait their turn


@contextmanager
def opened(
    own: Sequence[str],
    move_seconds: float,
    seed: int | None,
    host: str,
    house_rules: Sequence[str] = (),
    bullheads: Sequence[int] | None = None,
    folder: Path | None = None,
) -> Iterator[Flask]:
    """The application. Its agents are closed at the end."""
    variants, base = Rules.variants(*house_rules), Rules(bullheads=bullheads)
    with (
        closing(Roster(own, move_seconds)) as roster,
        closing(Games(roster, GameFolder(folder), [*variants], seed)) as games,
        closing(Advisers(roster)) as advisers,
    ):
        guard(app := application(roster, games, advisers, variants, base), host)
        yield app


def listen(app: Flask, host: str, port: int) -> tuple[str, Callable[[], None]]:
    """The page's address, and a function that serves it until it is interrupted."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        remedy = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
        cause = str(error.strerror).partition(" (")[0]
        raise OSError(
            f"Cannot listen on {host}, port {port}: {cause}. Give another {remedy}."
        ) from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # Up to this size, a body that is too large still gets the routes' own message.
    limits = {"threads": _THREADS, "max_request_body_size": 2 * MAX_UPLOAD}
    server = create_server(app, sockets=[listener], **limits)
    gc.freeze()  # or a collection would now and then search all that was imported, in mid-move
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{name}]' if ':' in name else name}:{server.effective_port}/", server.run
