"""The variants' speed and results: `python benchmarks/variants.py [SECTION ...]`."""

import sys

from timing import SEED, print_table, random_play, rates

from nimmt_agents import evaluate
from nimmt_agents.evaluation.report import figures
from nimmt_env import Rules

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


if __name__ == "__main__":
    sections = {f.__name__: f for f in (speed, baselines)}
    for section in sys.argv[1:] or sections:
        sections[section]()
