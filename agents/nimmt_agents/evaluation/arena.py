"""Measuring agents: the same deals for everyone, each played from every seat."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from nimmt_agents.evaluation.results import Result, Tournament, summarise
from nimmt_agents.evaluation.workers import run_all
from nimmt_env import Phase, Rules
from nimmt_env.backends import make_engine
from nimmt_env.engine import chance
from nimmt_env.engine.branchless import Array
from nimmt_env.engine.rules import make_rules
from nimmt_env.play.driver import Named, Seating, load_opponents, named
from nimmt_env.play.loading import AgentSpec
from nimmt_env.plumbing.checks import whole
from nimmt_env.plumbing.files import atomic
from nimmt_env.records import Recorder

BLOCK = 500  # deals that are played and seeded together; changing it would change results
MAX_DEALS = 10_000_000
_OPTIONS = ("deals", "seed", "rules", "workers", "ray", "record", "progress")
File = str | os.PathLike[str]


@dataclass(frozen=True)
class Match:
    """The first of `agents` against the others, who follow it round the table in order."""

    agents: Sequence[Named]
    rules: Rules
    deals: int
    seed: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "deals", whole("deals", self.deals, 2, MAX_DEALS))
        object.__setattr__(self, "seed", whole("seed", self.seed, 0))

    def result(self, tally: Array) -> Result:
        agent, *opponents = (name for name, _ in self.agents)
        return summarise(tally, agent, opponents, self.seed, self.rules)


def evaluate(
    agent: AgentSpec,
    opponents: AgentSpec | Sequence[AgentSpec] = "greedy",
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
    rules = make_rules(rules, fields, _OPTIONS)
    match = Match([named(agent, rules), *load_opponents(opponents, rules)], rules, deals, seed)
    return match.result(*play_matches([match], workers, ray, record, progress))


def tournament(
    agents: Sequence[AgentSpec],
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
    rules = make_rules(rules, fields, _OPTIONS)
    if isinstance(agents, str) or len(agents) < 2:
        raise ValueError("A tournament needs a list of at least two agents. For one, evaluate it.")
    entrants: list[Named] = []
    for spec in agents:
        name, agent = named(spec, rules)
        taken = any(name == other for other, _ in entrants)
        entrants.append((f"{name} ({len(entrants) + 1})" if taken else name, agent))
    matches = [
        Match([entrant, *[field] * (rules.players - 1)], rules, deals, seed)
        for entrant in entrants
        for field in entrants
    ]
    tallies, size = play_matches(matches, workers, ray, record, progress), len(entrants)
    results = [match.result(tally) for match, tally in zip(matches, tallies, strict=True)]
    names = [name for name, _ in entrants]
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
    jobs = [(matches[i], start, record is not None) for i, start in blocks]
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


def play_block(match: Match, start: int, recording: bool) -> tuple[Array, str]:
    """The tally of one block of deals, and the records of its games."""
    players = match.rules.players
    engine = make_engine(match.rules, (min(start + BLOCK, match.deals) - start) * players)
    state, tables = engine.state, np.arange(engine.size)
    state.table += start * players
    deal, seat = np.divmod(state.table, players)
    places = (np.arange(players)[:, None] - seat) % players
    games: dict[int, str] = {}
    if recording:
        engine.observer = Recorder(
            games.__setitem__, lambda table: [match.agents[i][0] for i in places[:, table]]
        )
    engine.seed(match.seed, deal)
    engine.new_game()
    seating = Seating(match.agents, places)
    rng = np.random.default_rng([chance.seed_key(match.seed, "arena"), start])
    while (state.phase != Phase.OVER).any():
        engine.step(seating.actions(engine, rng))
    by_seat = state.scores, engine.game.margins(state.scores), engine.game.win_shares(state.scores)
    tally = np.array([*(figure[seat, tables] for figure in by_seat), state.round + 1])
    return tally.reshape(4, -1, players).mean(axis=2), "".join(games[t] for t in sorted(games))
