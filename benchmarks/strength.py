"""The results of the master or the champion: `python benchmarks/strength.py [AGENT [DEALS]]`."""

import sys
from collections.abc import Iterator

from timing import SEED, print_table

from nimmt_agents import evaluate
from nimmt_agents.bots.held_out import HELD_OUT
from nimmt_agents.evaluation.report import figures

BASELINES = ("random", "lowest", "highest", "greedy", "heuristic", "search")


def play(agent: str, field: str, deals: int, players: int = 4, to: int | None = None) -> list[str]:
    """Fewer deals where each costs more: larger tables, whole games, and search above all."""
    share = max(players / 4, 1) ** 2 * (8 if to else 1) * (8 if field == "search" else 1)
    result = evaluate(agent, field, int(deals / share), SEED, players=players, target=to, workers=2)
    return list(figures(result))


def duels(agent: str, deals: int) -> Iterator[list[str]]:
    for players, to, times in (2, None, 2), (4, None, 2), (6, None, 2), (10, None, 2), (4, 66, 4):
        _, margin, wins = play(agent, "champion", times * deals, players, to)
        yield [f"`{agent}` among champions", str(players), "to 66" if to else "round", margin, wins]
    _, margin, wins = play("champion", agent, 2 * deals)
    yield [f"`champion` among {agent}s", "4", "round", margin, wins]


def main(agent: str = "master", number: str = "10000") -> None:
    deals = int(number)
    if agent != "champion":
        columns = ["Table", "Players", "Game", "Margin", "Win share"]
        print_table("Head to head", columns, duels(agent, deals))
    print_table(
        "Margin against the held-out styles",
        ["Style", "2 players", "4", "8"],
        ([f"`{of}`", *(play(agent, of, deals, n)[1] for n in (2, 4, 8))] for of in HELD_OUT),
    )
    print_table(
        f"{agent} at a table of four",
        ["Against three of", "Bullheads", "Margin", "Win share"],
        ([f"`{field}`", *play(agent, field, deals)] for field in (*BASELINES, "selfplay")),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
