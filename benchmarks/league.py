"""What the league achieves: `python benchmarks/league.py FOLDER [SECTION ...]`.

The runs stay in FOLDER, and those that are there already are not trained again.
"""

import csv
import os
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from release import installed
from timing import SEED, print_table, short

from nimmt_agents import compare, evaluate
from nimmt_agents.evaluation.report import figures
from nimmt_agents.networks import EntityGroups
from nimmt_env import Rules, View, load_agent
from nimmt_env.plumbing import Array

FOLDER = Path(sys.argv[1])


def trained(name: str, *words: str, environment: dict[str, str] | None = None) -> Path:
    if not (FOLDER / name / "curve.png").exists():
        command = [str(Path(sys.executable).with_name("nimmt-train")), *words]
        how: dict[str, Any] = {"env": os.environ | (environment or {}), "stdout": sys.stderr}
        subprocess.run([*command, "--run", FOLDER / name], check=True, **how)
    return FOLDER / name / "agent.npz"


def spent(agent: Path, what: str) -> float:
    with agent.with_name("progress.csv").open() as file:
        return float([*csv.DictReader(file)][-1][what])


def rate(agents: list[Path]) -> float:
    return sum(spent(a, "steps") for a in agents) / sum(spent(a, "seconds") for a in agents)


def beside() -> None:
    """Three seeds of two presets, by turns with the release. The master's is past its teacher."""
    presets = {"master": ["--minutes=2", "--set=teacher_steps=1"], "league": []}
    with installed("aba49a1") as release:
        for preset, words in presets.items():
            sides: dict[str, list[Path]] = {"release": [], "today": []}
            for seed, side in product(range(3), sides):
                given, how = (
                    (preset, *words, f"--seed={seed}"),
                    release if side == "release" else {},
                )
                sides[side].append(trained(f"{preset}-{side}-{seed}", *given, environment=how))
            rows = ([side, *(short(rate([a])) for a in each)] for side, each in sides.items())
            print_table(f"{preset}: decisions a second", ["Seed", "0", "1", "2"], rows)
            print(f"\nRatio: {rate(sides['today']) / rate(sides['release']):.2f}")
            for field in (
                ("greedy", "heuristic", "selfplay") if preset == "league" else ["champion"]
            ):
                both = compare(sides["today"], sides["release"], field, 3000, SEED)
                margins = [[figures(result)[1] for result in side] for side in (both.a, both.b)]
                gap = f"{both.difference:+.2f} ± {both.difference_ci:.2f}"
                print(
                    f"Against {field}: today {margins[0]}, release {margins[1]}, difference {gap}"
                )


def variants() -> None:
    def agent(variant: str, *settings: str) -> Path:
        words = (f"--set={each}" for each in ("threads=1", *settings))
        return trained(variant, "league", f"--variant={variant}", *words)

    def rows() -> Iterator[list[str]]:
        for name in (name for name in Rules.variants() if not Rules(variant=name).cooperative):
            own, fields = agent(name), ("heuristic", "greedy")
            margins = (figures(evaluate(own, f, 2000, SEED, variant=name))[1] for f in fields)
            yield [f"`{name}`", *margins, short(spent(own, "steps"))]

    print_table("Margins", ["Variant", "`heuristic`", "`greedy`", "Steps"], rows())
    team = agent("buffalo", "league={self=1}", "tables=512", "reward_scale=0.1")
    teams: dict[str, Any] = {"the league's": team, "`heuristic`": "heuristic", "`greedy`": "greedy"}
    results = {
        name: evaluate(each, each, 2000, SEED, variant="buffalo", rotate=False)
        for name, each in teams.items()
    }
    columns = ["Team", "Bullheads", "Margin", "Wins"]
    print_table("Buffalo", columns, ([name, *figures(r)] for name, r in results.items()))


class Misleading(EntityGroups):
    """The "entities" groups, with each entry's score features taken from the next entry."""

    def encode(self, view: View) -> dict[str, Array]:
        groups = super().encode(view)
        for name, features in self.features.items():
            told, group = [feature.startswith("score_") for feature in features], groups[name]
            group[..., told] = np.roll(group[..., told], 1, axis=0) * group[..., :1]
        return groups


def scores() -> None:
    path = trained("win", "league", "--set=target=66", "--set=reward=win", "--set=threads=1")
    rules = Rules(target=66)
    misled: Any = load_agent(path)
    misled.encoder = Misleading()
    fields = {"`heuristic`": ("heuristic", 1000), "itself, told other scores": (misled, 4000)}
    lines = (
        [name, figures(evaluate(path, field, deals, SEED, rules=rules, rotate=False))[2]]
        for name, (field, deals) in fields.items()
    )
    print_table("Games to 66", ["Against three of", "Wins"], lines)


if __name__ == "__main__":
    sections = {f.__name__: f for f in (variants, scores, beside)}
    for section in sys.argv[2:] or sections:
        sections[section]()
