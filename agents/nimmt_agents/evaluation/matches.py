"""A match is one agent against one field. It is played in blocks, and gives a Result."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nimmt_agents.evaluation.blocks import BLOCK, Block, Played
from nimmt_agents.evaluation.entries import Entry
from nimmt_agents.evaluation.results import Result, count_distinct, summarise
from nimmt_agents.evaluation.runner import Outcome, Pool, Runner
from nimmt_agents.evaluation.wording import repetition
from nimmt_env import Rules
from nimmt_env.plumbing import Array, pool_name, whole

MAX_DEALS = 10_000_000


@dataclass(frozen=True)
class Match:
    """One agent against the others, who follow it round the table in order."""

    agent: Entry
    field: Sequence[Pool]  # one, whose drawn member fills the table, or one for each seat
    rules: Rules
    deals: int
    seed: int
    stream: int = 0

    @property
    def _by_seat(self) -> list[Pool]:
        return [self.field[seat % len(self.field)] for seat in range(self.rules.players - 1)]

    @property
    def entries(self) -> list[Entry]:
        return [self.agent, *(entry for pool in self._by_seat for entry, _ in pool)]

    @property
    def opponents(self) -> tuple[str, ...]:
        alike = len(self.field) < self.rules.players - 1 and len(self.field[0]) > 1
        pools = ([(entry.name, prob) for entry, prob in pool] for pool in self._by_seat)
        return tuple(pool_name(each) + " alike" * alike for each in pools)

    def blocks(self, number: int) -> list[Block]:
        games = whole("deals", self.deals, 2, MAX_DEALS) * self.rules.players
        size, shared = BLOCK * self.rules.players, (number, self.entries, self.rules, self.seed)
        drawn = any(pool[1:] for pool in self._by_seat)
        pools = [[prob for _, prob in pool] for pool in self.field if drawn]
        return [
            Block(*shared, first, min(size, games - first), stream=self.stream, pools=pools)
            for first in range(0, games, size)
        ]


def play_matches(
    runner: Runner,
    matches: Sequence[Match],
    conclude: Callable[[list[Result]], Outcome],
    interleaved: bool = False,
) -> Outcome:
    """After Ctrl-C, `conclude` gets the matches that have begun. `interleaved` ones stay level."""
    blocks = [block for number, match in enumerate(matches) for block in match.blocks(number)]
    if interleaved:
        blocks.sort(key=lambda block: block.first)

    def results(parts: list[_Part]) -> Outcome:
        if interleaved and len(parts) >= len(matches):
            del parts[len(parts) - len(parts) % len(matches) :]
        by_match: dict[int, list[_Part]] = {}
        for part in parts:
            by_match.setdefault(part.match, []).append(part)
        found = [_result(runner, matches[i], own) for i, own in by_match.items()]
        for words in repetition((each.distinct_games, len(each.games)) for each in found):
            warnings.warn(words, stacklevel=4)
        return conclude(found)

    return runner.play(blocks, _own_games, results)


class _Part(NamedTuple):
    match: int
    games: Array
    opponent_faults: int
    hashes: Array


def _own_games(block: Block, played: Played) -> _Part:
    own = block.places == 0
    faults = int(played.seats["faults"][~own].sum())
    return _Part(block.match, block.rows(played, own), faults, played.hashes)


def _result(runner: Runner, match: Match, parts: list[_Part]) -> Result:
    retired = (entry.name for entry in match.entries if entry.number in runner.retired)
    return summarise(
        np.concatenate([part.games for part in parts]),
        agent=match.agent.name,
        opponents=match.opponents,
        seed=match.seed,
        rules=match.rules,
        opponent_faults=sum(part.opponent_faults for part in parts),
        retired=tuple(dict.fromkeys(retired)),
        conditions=runner.conditions,
        distinct_games=count_distinct([part.hashes for part in parts]),
    )
