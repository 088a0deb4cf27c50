"""How soon `nimmt web` answers a move, with its default opponents: `python benchmarks/web.py`."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import urlopen

import numpy as np
from timing import SEED, print_table

MOVES = 300  # for each variant and table size


def ask(url: str, sent: dict[str, Any] | None = None) -> Any:
    with urlopen(url, None if sent is None else json.dumps(sent).encode()) as response:
        return json.load(response)


def waited(api: str, game: Any) -> Any:
    while game["waiting"]:
        game = ask(f"{api}/games/{game['key']}/wait", {})
    return game


def move_times(api: str, variant: str, opponents: list[str]) -> Iterator[tuple[float, float]]:
    """Milliseconds from sending a random move: to the answer, and to the next decision."""
    rng, game = np.random.default_rng(0), None
    for _ in range(MOVES):
        if not game or game["over"]:
            game = waited(api, ask(f"{api}/games", {"variant": variant, "opponents": opponents}))
        move = {"step": game["step"], "action": rng.choice(game["moves"])["action"]}
        began = time.perf_counter()
        game = ask(f"{api}/games/{game['key']}/moves", move)
        answered = time.perf_counter()
        game = waited(api, game)
        yield 1000 * (answered - began), 1000 * (time.perf_counter() - began)


def rows(api: str) -> Iterator[list[object]]:
    for variant in ask(f"{api}/offer")["variants"]:
        for players in (4, variant["players"][-1]):
            opponents = [variant["opponent"]] * (players - 1)
            answer, all_of_it = np.array(list(move_times(api, variant["name"], opponents))).T
            figures = (f"{each:.0f}" for each in (np.median(answer), answer.max(), all_of_it.max()))
            yield [f"`{variant['name']}`", players, *figures]


if __name__ == "__main__":
    command = [str(Path(sys.executable).with_name("nimmt")), "web", "--port=0", f"--seed={SEED}"]
    command.append(f"--games={(games := TemporaryDirectory()).name}")
    with games, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            (url,) = re.findall(r"http://\S+", next(iter(server.stdout or [])))
            columns = ["Variant", "Players", "Median ms", "Longest", "To the next decision"]
            print_table("The answer to a move", columns, rows(f"{url}api/v1"))
        finally:
            server.terminate()
