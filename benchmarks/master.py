"""The master in all nine games: `python benchmarks/master.py [AGENT [SECTION ...]]`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from timing import SEED, print_table

from nimmt_agents import evaluate
from nimmt_agents.evaluation.intervals import ratio
from nimmt_agents.evaluation.report import figures
from nimmt_env import Driver, Rules, Tables, load_agent

AGENT = sys.argv[1] if sys.argv[1:] else "master"
COMPETITIVE = [name for name in Rules.variants() if not Rules(variant=name).cooperative]


def release() -> None:
    def row(deals: int, players: int, to: int | None = None) -> list[object]:
        result = evaluate(AGENT, "master-v1", deals, SEED, players=players, target=to, workers=2)
        return [players, "to 66" if to else "round", *figures(result)[1:]]

    rows = row(20_000, 2), row(10_000, 4), row(1500, 10), row(1500, 4, 66)
    print_table("At a table of master-v1", ["Players", "Game", "Margin", "Win share"], rows)


def variants() -> None:
    def row(variant: str) -> list[str]:
        fields = "heuristic", "greedy"
        results = (evaluate(AGENT, each, 2000, SEED, variant=variant, workers=2) for each in fields)
        return [f"`{variant}`", *(figures(each)[1] for each in results)]

    print_table("Margins", ["Variant", "`heuristic`", "`greedy`"], map(row, COMPETITIVE))


def league() -> None:
    """Of the agents that `nimmt-train league --variant NAME --run runs/league-NAME` has made."""

    def row(variant: str) -> list[str]:
        field = f"runs/league-{variant}/agent.npz"
        result = evaluate(AGENT, field, 2000, SEED, variant=variant, workers=2)
        return [f"`{variant}`", figures(result)[1]]

    trained = (name for name in COMPETITIVE if Path(f"runs/league-{name}/agent.npz").exists())
    print_table("At a table of the league's agent", ["Variant", "Margin"], map(row, trained))


def buffalo() -> None:
    def row(players: int) -> list[object]:
        how: dict[str, Any] = {"variant": "buffalo", "players": players, "rotate": False}
        return [players, *figures(evaluate(AGENT, AGENT, 600 // players, SEED, **how))]

    columns = ["Players", "Bullheads", "Margin", "Wins"]
    print_table("A team in buffalo", columns, map(row, (1, 2, 4, 6)))


def bias(field: str, variant: str, first_turn: int, rounds: int = 3000) -> str:
    """What it expected from a move that it made, less what followed. It sits in seat 0."""
    agent: Any = load_agent(AGENT)
    tables, rng = Tables.deal(rounds, SEED, variant=variant), np.random.default_rng(SEED)
    driver = Driver(tables, [None, field, field, field], rng)
    expected, moves = np.zeros(rounds), np.zeros(rounds)
    while not tables.done.all():
        actions = np.zeros((rounds, 4), int)
        if (asked := tables.deciding[:, 0]).any():
            actions[asked, 0] = made = agent.act(view := tables.view(0, asked), rng)
            at_end = agent.values(view)[np.arange(len(view)), made] + tables.margins[asked, 0]
            expected[asked] += at_end * (view.turn >= first_turn)
            moves[asked] += view.turn >= first_turn
        driver.step(actions, idle=tables.done)
    return "{:+.2f} ± {:.2f}".format(*ratio(expected - moves * tables.margins[:, 0], moves))


def values() -> None:
    def rows() -> Iterator[list[str]]:
        for variant in Rules.variants():
            yield [f"`{variant}`", bias(AGENT, variant, 0), bias("greedy", variant, 2)]

    columns = ["Variant", "Among masters", "Among `greedy`, from the third turn"]
    print_table("Expected margin less the real one", columns, rows())


if __name__ == "__main__":
    sections = {f.__name__: f for f in (release, variants, league, buffalo, values)}
    for section in sys.argv[2:] or sections:
        sections[section]()
