"""The variants' speed and results: `python benchmarks/variants.py [SECTION ...]`."""

import sys
import tempfile
from collections.abc import Iterator

import numpy as np
from numpy.random import default_rng
from timing import SEED, print_table, random_play, rates

from nimmt_agents import evaluate
from nimmt_agents.bots.heuristic import Heuristic
from nimmt_agents.evaluation.report import figures
from nimmt_env import Agent, Driver, Phase, Rules, Tables, View, load_agent
from nimmt_env.plumbing import Array

VARIANTS = Rules.variants()


def speed() -> None:
    def ratio(variant: str, observation: str | None) -> str:
        options = {"backend": "numpy", "row_choice": "cheapest", "observation": observation}
        tables = 4000 if observation else 16_000
        works = random_play(tables, variant=variant, **options), random_play(tables, **options)
        own, base = rates(*works, seconds=2 if variant in ("pro", "buffalo") else 0.15)
        return f"{own / base:.2f}"

    rows = (
        [f"`{name}`", ratio(name, None), ratio(name, "features")] for name in list(VARIANTS)[1:]
    )
    print_table("Turns a second, relative to classic", ["Variant", "Bare", "Observed"], rows)


def baselines() -> None:
    names = "random", "lowest", "highest", "greedy", "heuristic"
    rows = (
        [f"`{variant}`", *(_against_random(name, variant) for name in names)]
        for variant in VARIANTS
    )
    print_table("Bullheads beside three random", ["Variant", *(f"`{n}`" for n in names)], rows)


def _against_random(agent: str, variant: str) -> str:
    return figures(evaluate(agent, "random", 2000, SEED, variant=variant))[0]


def training() -> None:
    from nimmt_training import Config, train

    def rows() -> Iterator[list[str]]:
        for variant in VARIANTS:
            with tempfile.TemporaryDirectory() as folder:
                agent = train(folder, Config(rules=Rules(variant=variant), opponents=("random",)))
                yield [
                    f"`{variant}`",
                    *figures(evaluate(agent, "random", 2000, SEED, variant=variant)),
                ]

    print_table(
        "nimmt-train beside three random", ["Variant", "Bullheads", "Margin", "Wins"], rows()
    )


class WithoutSpecials(Heuristic):
    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions = np.full(len(view), view.rules.actions["go_on"].start)
        asked = view.phase != Phase.CONFER
        if asked.any():
            actions[asked] = super().act(view[asked], rng)
        return actions


def _win_rate(team: Agent, players: int, deals: int = 2000) -> str:
    """A team of like agents needs no rotations, so each deal is played once."""
    tables = Tables.deal(deals, SEED, variant="buffalo", players=players)
    rate = Driver(tables, team, default_rng(SEED)).run().win_shares[:, 0].mean()
    return f"{rate:.1%} ± {1.96 * (rate * (1 - rate) / deals) ** 0.5:.1%}"


def buffalo() -> None:
    teams = load_agent("random"), load_agent("greedy"), WithoutSpecials(), Heuristic()
    rows = ([n, *(_win_rate(team, n) for team in teams)] for n in range(1, 7))
    columns = ["Players", "`random`", "`greedy`", "`heuristic`, no specials", "`heuristic`"]
    print_table("The team's win rate", columns, rows)


if __name__ == "__main__":
    sections = {f.__name__: f for f in (speed, baselines, training, buffalo)}
    for section in sys.argv[1:] or sections:
        sections[section]()
