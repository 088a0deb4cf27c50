"""What the league achieves: `python benchmarks/league.py FOLDER [SECTION ...]`.

The runs stay in FOLDER, and those that are there already are not trained again.
"""

import csv
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from release import installed
from timing import SEED, print_table, short

from nimmt_agents import compare, evaluate
from nimmt_agents.evaluation.intervals import ratio
from nimmt_agents.evaluation.report import figures
from nimmt_env import Rules, Tables, View, encoder, load_agent
from nimmt_env.plumbing import Array
from nimmt_training import read_settings

FOLDER = Path(sys.argv[1])
_OWN = "policy", "batch_size", "gae_lambda", "clip_range", "entropy"


def trained(name: str, *words: str, environment: dict[str, str] | None = None) -> Path:
    if not (FOLDER / name / "curve.png").exists():
        command = [sys.executable, "-c", "from nimmt_training.cli import main; main()", *words]
        how: dict[str, Any] = {"env": os.environ | (environment or {}), "stdout": sys.stderr}
        subprocess.run([*command, "--run", FOLDER / name], check=True, **how)
    return FOLDER / name / "agent.npz"


def spent(agent: Path, what: str) -> float:
    with agent.with_name("progress.csv").open() as file:
        return float([*csv.DictReader(file)][-1][what])


def rate(agents: list[Path]) -> float:
    return sum(spent(a, "steps") for a in agents) / sum(spent(a, "seconds") for a in agents)


def pace() -> None:
    """The champion's league from scratch: ten minutes at the first release, and five today."""
    league: dict[str, Any] = read_settings("champion") | {"tables": 2048}
    members = ", ".join(f'"{name}" = {weight}' for name, weight in league.pop("league").items())
    del league["start"], league["steps"]

    def runs(name: str, settings: dict[str, Any], **how: Any) -> list[Path]:
        words = [f"--set=league={{{members}}}", *(f"--set={k}={v}" for k, v in settings.items())]
        return [trained(f"{name}-{seed}", *words, f"--seed={seed}", **how) for seed in range(3)]

    with installed("01f9a2a") as release:
        old = runs("release", league | {"minutes": 10}, environment=release)
    preset = read_settings("league")
    del league["width"], league["learning_rate"]
    new = runs("today", league | {key: preset[key] for key in _OWN} | {"minutes": 5})
    both = compare(new, old, "selfplay", 10_000, SEED)
    rows = (
        [name, ", ".join(figures(r)[1] for r in side), short(rate(agents))]
        for name, side, agents in (("01f9a2a", both.b, old), ("today", both.a, new))
    )
    print_table("Against three selfplay", ["League", "Margins", "Decisions a second"], rows)
    print(f"\nToday's minus the release's: {both.difference:+.2f} ± {both.difference_ci:.2f}")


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


class Misleading:
    """The "entities" groups, with each entry's score features taken from the next entry."""

    def groups(self, view: View) -> dict[str, Array]:
        groups: dict[str, Array] = encoder("entities").groups(view)
        for name, features in encoder("entities").features.items():
            told, group = [feature.startswith("score_") for feature in features], groups[name]
            group[..., told] = np.roll(group[..., told], 1, axis=0) * group[..., :1]
        return groups


def scores() -> None:
    path = trained("win", "league", "--set=target=66", "--set=reward=win", "--set=threads=1")
    rules = Rules(target=66)
    agent, dealt, rng = load_agent(path), Tables.deal(2000, SEED), np.random.default_rng(SEED)
    rows = dealt.view(0).row_ends[:, :, None].tolist()
    hands = np.stack([dealt.view(seat).hand for seat in range(4)], axis=1).tolist()

    def openings(standing: list[int]) -> Array:
        positions = (
            {"rows": r, "hands": h, "scores": standing} for r, h in zip(rows, hands, strict=True)
        )
        views = (Tables.from_position(each, rules=rules).view(0) for each in positions)
        return np.concatenate([agent.act(view, rng) for view in views])

    changed = openings([35, 55, 55, 60]) != openings([55, 35, 55, 60])
    share, width = ratio(changed, np.ones(len(dealt)))
    print(f"\nOpening cards that differ between leading and trailing: {share:.1%} ± {width:.1%}")
    misled: Any = load_agent(path)
    misled.encoder = Misleading()
    fields = {"`heuristic`": ("heuristic", 1000), "itself, told other scores": (misled, 4000)}
    lines = (
        [name, figures(evaluate(path, field, deals, SEED, rules=rules, rotate=False))[2]]
        for name, (field, deals) in fields.items()
    )
    print_table("Games to 66", ["Against three of", "Wins"], lines)


if __name__ == "__main__":
    sections = {f.__name__: f for f in (pace, variants, scores)}
    for section in sys.argv[2:] or sections:
        sections[section]()
