"""Running the `nimmt` command, and writing bots for it."""

import re
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

NIMMT = Path(sys.executable).with_name("nimmt")


def nimmt(*arguments, cwd=None):
    return subprocess.run([NIMMT, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


@contextmanager
def serving(*arguments, command=NIMMT, cwd=None):
    """The address of a `nimmt web` on a free port. It must end cleanly when it is told to."""
    words = [command, "web", "--port=0", f"--games={(games := TemporaryDirectory()).name}"]
    words += map(str, arguments)
    with games, subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=cwd) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
    assert server.returncode == 0 or sys.platform == "win32"  # there, terminate is a kill


def bot(path, source, attribute="play"):
    """Write a file, and return its spec."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source))
    return f"{path}:{attribute}"
