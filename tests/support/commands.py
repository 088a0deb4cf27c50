"""Running the `nimmt` command, and writing bots for it."""

import subprocess
import sys
import textwrap
from pathlib import Path

NIMMT = Path(sys.executable).with_name("nimmt")


def nimmt(*arguments, cwd=None):
    return subprocess.run([NIMMT, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


def bot(path, source, attribute="play"):
    """Write a file, and return its spec."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source))
    return f"{path}:{attribute}"
