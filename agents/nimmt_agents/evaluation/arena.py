"""Measuring agents: the same deals for everyone, each played from every seat."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from nimmt_agents.evaluation.results import Result, Tournament, summarise
from nimmt_agents.evaluation.workers import run_all
from nimmt_env import Agent, Driver, Entrant, Lineup, Rules, Seat, Tables, record_games
from nimmt_env.plumbing import Array, atomic, revised, seed_key, whole

BLOCK = 500  # deals that are played and seeded together; changing it would change results
MAX_DEALS = 10_000_000
_OPTIONS = ("deals", "seed", "rules", "workers", "ray", "record", "progress")
Spec = Agent | Callable[[Seat], Any] | str | os.PathLike[str]
File = str | os.PathLike[str]


@dataclass(frozen=True)
class Match:
    """The first of `agents` against the others, who follow it round the table in order."""

    agents: Sequence[Entrant]
    rules: Rules
    deals: int
    seed: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "deals", whole("deals", self.deals, 2, MAX_DEALS))
        object.__setattr__(self, "seed", whole("seed", self.seed, 0))

    def result(self, tally: Array) -> Result:
        agent, *opponents = (entrant.name for entrant in self.agents)
        return summarise(tally, agent, opponents, self.seed, self.rules)


def evaluate(
    agent: Spec,
    opponents: Spec | Sequence[Spec] = "greedy",
    deals: int = 10_000,
    seed: int = 0,
    *,
    rules: Rules | None = None,
    workers: int = 1,
    ray: str | None = None,
    record: File | None = None,
    progress: bool = False,
    **fields: Any,
) -> Result:
    """Play `agent` against `opponents`: one for all the other seats, or one for each.

    `workers` local processes, or the Ray cluster at the address `ray`, share the deals without
    changing the result. `record` names a new file to hold every game.
    """
    rules = revised(Rules, rules, fields, _OPTIONS)
    with Lineup() as lineup:
        seated = [lineup.add(agent, rules), *lineup.opponents(opponents, rules)]
        match = Match(seated, rules, deals, seed)
        return match.result(*play_matches([match], workers, ray, record, progress))


def tournament(
    agents: Sequence[Spec],
    deals: int = 10_000,
    seed: int = 0,
    *,
    rules: Rules | None = None,
    workers: int = 1,
    ray: str | None = None,
    record: File | None = None,
    progress: bool = False,
    **fields: Any,
) -> Tournament:
    """Play each of `agents` against a field of each. The options are those of `evaluate`."""
    rules = revised(Rules, rules, fields, _OPTIONS)
    if isinstance(agents, str) or len(agents) < 2:
        raise ValueError("A tournament needs a list of at least two agents. For one, evaluate it.")
    entrants: list[Entrant] = []
    with Lineup() as lineup:
        for spec in agents:
            entrant = lineup.add(spec, rules)
            if any(entrant.name == other.name for other in entrants):
                entrant = Entrant(f"{entrant.name} ({len(entrants) + 1})", entrant.agent)
            entrants.append(entrant)
        matches = [
            Match([entrant, *[field] * (rules.players - 1)], rules, deals, seed)
            for entrant in entrants
            for field in entrants
        ]
        tallies = play_matches(matches, workers, ray, record, progress)
    results = [match.result(tally) for match, tally in zip(matches, tallies, strict=True)]
    names, size = [entrant.name for entrant in entrants], len(entrants)
    overall = [
        summarise(
            np.mean(tallies[i * size : (i + 1) * size], 0), name, names, results[0].seed, rules
        )
        for i, name in enumerate(names)
    ]
    order = sorted(range(size), key=lambda i: overall[i].margin)
    grid = tuple(tuple(results[i * size + j] for j in order) for i in order)
    return Tournament(tuple(overall[i] for i in order), grid)


def play_matches(
    matches: Sequence[Match], workers: int, ray: str | None, record: File | None, progress: bool
) -> list[Array]:
    """The tally of each match."""
    from rich.console import Console
    from rich.progress import track

    if record is not None and os.path.lexists(record):
        raise ValueError(f"{record} already exists. Record to a new file, or delete that one.")
    blocks = [
        (i, start) for i, match in enumerate(matches) for start in range(0, match.deals, BLOCK)
    ]
    copied = ray is not None or workers != 1
    jobs = [(matches[i], start, record is not None, copied) for i, start in blocks]
    tallies: list[list[Array]] = [[] for _ in matches]
    with ExitStack() as stack:
        file = None if record is None else stack.enter_context(atomic(record))
        outcomes = stack.enter_context(run_all(play_block, jobs, workers, ray))
        console = Console(stderr=True)
        hidden = not (progress and console.is_terminal)
        shown = track(
            outcomes, "Playing", len(jobs), console=console, transient=True, disable=hidden
        )
        for (tally, games), (index, _) in zip(shown, blocks, strict=True):
            tallies[index].append(tally)
            if file:
                file.write(games.encode())
    return [np.concatenate(parts, axis=1) for parts in tallies]


def play_block(match: Match, start: int, recording: bool, copied: bool) -> tuple[Array, str]:
    """The tally of one block of deals, and the records of its games.

    A worker's agents are `copied` for this block alone, so they are closed with it.
    """
    players, deals = match.rules.players, min(BLOCK, match.deals - start)
    deal, seat = np.divmod(index := np.arange(deals * players), players)
    tables = Tables.deal(deals, match.seed, first=start, rules=match.rules)[deal]
    tables.numbers = start * players + index
    places = (np.arange(players) - seat[:, None]) % players
    games: dict[int, str] = {}
    if recording:
        record_games(tables, games.__setitem__, lambda t: [match.agents[i].name for i in places[t]])
    rng = np.random.default_rng([seed_key(match.seed, "arena"), start])
    driver = Driver(tables, match.agents, rng, places)
    with driver if copied else nullcontext():
        driver.run()
    by_seat = tables.scores, tables.margins, tables.win_shares
    tally = np.array([*(figure[index, seat] for figure in by_seat), tables.round + 1])
    return tally.reshape(4, -1, players).mean(axis=2), "".join(games[t] for t in sorted(games))
