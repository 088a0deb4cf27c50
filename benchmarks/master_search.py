"""What search gains for a master, and costs: `python benchmarks/master_search.py [AGENT]`."""

import sys
import time
from collections.abc import Iterator

import numpy as np
from timing import SEED, print_table

from nimmt_agents import compare
from nimmt_env import Driver, Tables, load_agent

PLAIN = sys.argv[1] if sys.argv[1:] else "master"
AGENT = f"{PLAIN},search=32"
TABLES = (4, "champion", 1000), (4, PLAIN, 750), (4, "greedy", 750), (2, "champion", 1000)


def move_times(players: int, rounds: int = 10) -> list[float]:
    """Milliseconds on one core, alone among champions. Forced moves are left out."""
    agent, rng, spent = load_agent(AGENT), np.random.default_rng(0), []
    agent.act(Tables.deal(1, 0).view(0), rng)  # the first move imports what it needs
    for seed in range(rounds):
        driver = Driver(tables := Tables.deal(1, seed, players=players), "champion", rng)
        while not tables.done[0]:
            if (view := tables.view(0)).legal.sum() > 1:
                began = time.process_time()
                agent.act(view, rng)
                spent.append(1000 * (time.process_time() - began))
            driver.step()
    return spent


def rows() -> Iterator[list[object]]:
    for players, field, deals in TABLES:
        found = compare(PLAIN, AGENT, field, deals, SEED, players=players)
        gain = f"{found.difference:.2f} ± {found.difference_ci:.2f}"
        times = move_times(players)
        yield [players, f"`{field}`", gain, f"{np.mean(times):.0f}", f"{max(times):.0f}"]


if __name__ == "__main__":
    columns = ["Players", "Field", "Gain", "Mean ms", "Most ms"]
    print_table(f"The gain of {AGENT} over {PLAIN}, on paired deals", columns, rows())
