"""A match is one agent against one field. It is played in blocks, and gives a Result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nimmt_agents.evaluation.blocks import BLOCK, Block, Played
from nimmt_agents.evaluation.entries import Entry
from nimmt_agents.evaluation.results import Result, summarise
from nimmt_agents.evaluation.runner import Outcome, Runner
from nimmt_env import Rules
from nimmt_env.plumbing import Array, whole

MAX_DEALS = 10_000_000


@dataclass(frozen=True)
class Match:
    """The first of `entries` against the others, who follow it round the table in order."""

    entries: Sequence[Entry]
    rules: Rules
    deals: int
    seed: int
    stream: int = 0

    def blocks(self, number: int) -> list[Block]:
        games = whole("deals", self.deals, 2, MAX_DEALS) * self.rules.players
        size, shared = BLOCK * self.rules.players, (number, self.entries, self.rules, self.seed)
        return [
            Block(*shared, first, min(size, games - first), stream=self.stream)
            for first in range(0, games, size)
        ]


def play_matches(
    runner: Runner,
    matches: Sequence[Match],
    conclude: Callable[[list[Result]], Outcome],
    abreast: bool = False,
) -> Outcome:
    """After Ctrl-C, `conclude` gets the matches that have begun. `abreast` ones are kept level."""
    blocks = [block for number, match in enumerate(matches) for block in match.blocks(number)]
    if abreast:
        blocks.sort(key=lambda block: block.first)

    def results(parts: list[tuple[int, Array, int]]) -> Outcome:
        if abreast and len(parts) >= len(matches):
            del parts[len(parts) - len(parts) % len(matches) :]
        by_match: dict[int, list[tuple[Array, int]]] = {}
        for number, games, faults in parts:
            by_match.setdefault(number, []).append((games, faults))
        return conclude([_result(runner, matches[i], own) for i, own in by_match.items()])

    return runner.play(blocks, _own_games, results)


def _own_games(block: Block, played: Played) -> tuple[int, Array, int]:
    own = block.places == 0
    return block.match, block.rows(played, own), int(played.seats["faults"][~own].sum())


def _result(runner: Runner, match: Match, parts: list[tuple[Array, int]]) -> Result:
    agent, *opponents = (entry.name for entry in match.entries)
    retired = (entry.name for entry in match.entries if runner.conduct[entry.number].retired)
    return summarise(
        np.concatenate([games for games, _ in parts]),
        agent=agent,
        opponents=tuple(opponents),
        seed=match.seed,
        rules=match.rules,
        opponent_faults=sum(faults for _, faults in parts),
        retired=tuple(dict.fromkeys(retired)),
        conditions=runner.conditions,
    )
