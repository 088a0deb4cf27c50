"""Standard streams that take any character, whatever the locale."""

import io
import sys


def print_anything() -> None:
    """Neither a report nor a bot may fail at a print. Windows would give a file its code page."""
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
