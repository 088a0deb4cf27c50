"""The champion's results: `python benchmarks/strength.py [AGENT [DEALS]]`."""

import sys

from timing import SEED, print_table

from nimmt_agents import Result, evaluate
from nimmt_agents.bots.held_out import HELD_OUT
from nimmt_agents.evaluation.report import figures

BASELINES = ("random", "lowest", "highest", "greedy", "heuristic", "search")


def main(agent: str = "champion", deals: str = "10000") -> None:
    def play(field: str, players: int = 4, target: int | None = None) -> Result:
        # Fewer deals where each costs more: larger tables, whole games, and search above all.
        share = max(players / 4, 1) ** 2 * (8 if target else 1) * (8 if field == "search" else 1)
        return evaluate(agent, field, int(int(deals) / share), SEED, players=players, target=target)

    print_table(
        f"{agent} at a table of four",
        ["Against three of", "Bullheads", "Margin", "Win share"],
        ([f"`{field}`", *figures(play(field))] for field in (*BASELINES, "selfplay")),
    )
    print_table(
        "Margin against the held-out styles",
        ["Style", "2 players", "4", "8"],
        ([f"`{style}`", *(figures(play(style, n))[1] for n in (2, 4, 8))] for style in HELD_OUT),
    )
    tables = (2, None), (6, None), (10, None), (4, 66)
    print_table(
        "Win share",
        ["Field", "2 players (even: 50%)", "6 (16.7%)", "10 (10%)", "4, to 66 (25%)"],
        ([f"`{field}`", *(figures(play(field, *t))[2] for t in tables)] for field in BASELINES),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
