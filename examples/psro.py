"""Policy-space response oracles (Lanctot et al., 2017), on a board small enough to solve.

Each iteration finds the population's Nash mixture, and adds a best response to it.

python examples/psro.py
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from nimmt_agents import population
from nimmt_env import openspiel
from nimmt_training import Config, train

RULES = openspiel.boards()["tiny"]


def psro(folder: Path, iterations: int, steps: int, games: int) -> Iterator[float]:
    """The mixture's exact exploitability, at first and after each iteration."""
    agents = ["random"]
    for iteration in range(iterations + 1):
        nash = population(agents, games, seed=iteration, rules=RULES).nash
        yield openspiel.exploitability(nash, rules=RULES).value
        if iteration < iterations:
            oracle = Config(
                rules=RULES,
                league=nash,
                mixed=1,  # each seat is drawn alone, as the mixture assumes
                reward="relative",
                observation="planes",
                entropy=0.03,
                steps=steps,
                seed=iteration,
                batch_size=256,
                evaluate_deals=10,
            )
            agents.append(str(train(folder / str(iteration), oracle)))


def main(iterations: int = 6, steps: int = 300_000, games: int = 20_000) -> list[float]:
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for iteration, value in enumerate(psro(Path(folder), iterations, steps, games)):
            print(f"With {iteration} best responses, the exploitability is {value:.3f}")
            found.append(value)
    return found


if __name__ == "__main__":
    main()
