"""The variants' speed and results: `python benchmarks/variants.py [SECTION ...]`."""

import sys
from operator import truediv

import numpy as np
from pettingzoo.classic import rps_v2
from speed import parallel, views
from timing import SEED, Work, print_table, random_play, rates

from nimmt_agents import evaluate
from nimmt_agents.evaluation.report import figures
from nimmt_env import Rules, load_agent, parallel_env

VARIANTS = Rules.variants()


def speed() -> None:
    rps = parallel(rps_v2.parallel_env())

    def search(variant: str) -> Work:
        agent, rng, positions = load_agent("search"), np.random.default_rng(0), views(16, variant)
        return lambda: sum(len(agent.act(view, rng)) for view in positions)

    def steps(variant: str, backend: str) -> Work:
        play = random_play(4096, variant=variant, backend=backend)
        return lambda: (play(), 1)[1]

    def row(variant: str) -> list[str]:
        batches = (steps(variant, name) for name in ("numba", "numpy"))
        pairs = [tuple(batches), (parallel(parallel_env(variant=variant)), rps)]
        if "draft" not in (rules := Rules(variant=variant)).actions and not rules.cooperative:
            pairs.append((search("classic"), search(variant)))
        ratios = [f"{truediv(*rates(*pair, repeats=7)):.2g}x" for pair in pairs]
        return [f"`{variant}`", *ratios, ""][:4]

    columns = "BatchEnv, against numpy", "ParallelEnv, against `rps_v2`", "`search`'s time"
    print_table("Compiled, per CPU second", ["Variant", *columns], map(row, VARIANTS))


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
