"""Keeping other web sites out. A page that the user has open can send requests to this port."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Flask, Response, request
from werkzeug.exceptions import Forbidden

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: Flask, listening: str) -> None:
    """`listening` is the name or the address that the server was told to listen on."""

    @app.before_request
    def refuse_strangers() -> None:
        host = request.headers.get("Host", "")
        if not _is_ours(host, listening.lower()):
            raise Forbidden("Unknown Host. Open the address that nimmt web printed.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise Forbidden("Foreign Origin. Only the table's own page may use this server.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response


def _is_ours(host: str, listening: str) -> bool:
    """A stranger can point a name of theirs at this machine, but cannot so lend an address.

    The port is free, since a tunnel may change it.
    """
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        if name in ("localhost", listening):
            return True
        return ip_address(name).is_loopback or ip_address(listening).is_unspecified
    return False
