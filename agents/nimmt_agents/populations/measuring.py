"""Every composition of a table, each on deals of its own."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from math import comb
from typing import Any, NamedTuple

import numpy as np

from nimmt_agents.evaluation import intervals
from nimmt_agents.evaluation.blocks import BLOCK, Block, Played
from nimmt_agents.evaluation.entries import Entry, Spec, is_shipped
from nimmt_agents.evaluation.folders import expanded
from nimmt_agents.evaluation.results import count_distinct
from nimmt_agents.evaluation.runner import Runner
from nimmt_agents.evaluation.wording import repetition
from nimmt_agents.populations.game import SymmetricGame, compositions
from nimmt_agents.populations.results import Payoff, Population
from nimmt_env import AgentError
from nimmt_env.plumbing import Array, listed, plural, seed_key, whole

MAX_COMPOSITIONS, MAX_GAMES = 1000, 10_000_000
RESAMPLES = 200
_GROUPS = 250  # of a composition's games, which are resampled in their place


class _Part(NamedTuple):
    """By game, and then by the entries at its table, each with the mean of its seats."""

    table: tuple[int, ...]  # the entries' numbers, in order
    margins: Array
    wins: Array
    rounds: Array
    faults: Array  # by entry alone
    hashes: Array


def population(
    agents: Spec | Sequence[Spec], games: int = 1000, seed: int | None = None, **options: Any
) -> Population:
    """Play `games` in each composition of the table. The options are those of `evaluate`.

    `agents` may include folders of bots.
    """
    specs, found = expanded(listed(agents))
    with Runner.unrotated(seed, options) as runner:
        count = _require_few(len(specs), runner.rules.players)
        games = whole(f"For {plural(count, 'composition')}, games", games, 2, MAX_GAMES // count)
        entries = [*map(runner.enter_rival, specs, found)]
        for entry in entries:  # or `nash`, as a pool, would seat the shipped agent
            entry.name += " (yours)" * (entry.spec is None and is_shipped(entry.name))
        blocks = [*_schedule(runner, entries, games)]

        def replan(done: Sequence[Block]) -> list[Block]:
            """A retired agent leaves the population."""
            begun = {each.first for each in done}
            left = (each for each in blocks if each.first not in begun)
            return [b for b in left if not runner.retired & {each.number for each in b.entries}]

        return runner.play(blocks, _by_entry, partial(_solved, runner, entries), replan)


def _schedule(runner: Runner, entries: list[Entry], games: int) -> Iterator[Block]:
    """The compositions take turns, so that they are level whenever the run is stopped."""
    rules, rng = runner.rules, _generator(runner, "seating")
    for start in range(0, games, BLOCK):
        places = np.tile(np.arange(rules.players, dtype="i1"), (min(BLOCK, games - start), 1))
        for number, table in enumerate(compositions(len(entries), rules.players)):
            seated, seating = [entries[each] for each in table], rng.permuted(places, axis=1)
            yield Block(0, seated, rules, runner.seed, number * games + start, len(places), seating)


def _require_few(agents: int, players: int) -> int:
    if not agents:
        raise ValueError("A population needs at least one agent.")
    if (count := comb(agents + players - 1, players)) > MAX_COMPOSITIONS:
        most = max(n for n in range(agents) if comb(n + players - 1, players) <= MAX_COMPOSITIONS)
        raise ValueError(
            f"{agents} agents make {count:,} compositions of a table of {players}, and a "
            f"population takes {MAX_COMPOSITIONS:,}. Give at most {most} agents, or rate them all "
            "with nimmt ladder."
        )
    return count


def _generator(runner: Runner, purpose: str) -> np.random.Generator:
    return np.random.default_rng(seed_key(runner.seed, f"population {purpose}"))


def _by_entry(block: Block, played: Played) -> _Part:
    table = tuple(entry.number for entry in block.entries)
    held = block.seated[..., None] == np.unique(table)  # games, seats, entries
    margins, wins, faults = (
        (played.seats[name][..., None] * held).sum(axis=1)
        for name in ("margin", "win_share", "faults")
    )
    means = margins / held.sum(axis=1), wins / held.sum(axis=1)
    return _Part(table, *means, played.seats["rounds"][:, 0], faults.sum(axis=0), played.hashes)


def _solved(runner: Runner, entries: list[Entry], parts: list[_Part]) -> Any:
    """After Ctrl-C, from as many games as every composition has, or None."""
    from nimmt_agents.populations.solutions import solutions  # which loads SciPy

    by_table, faults = defaultdict(list), np.zeros(len(entries), int)
    for part in parts:
        by_table[part.table].append(part)
        faults[np.unique(part.table)] += part.faults
    numbers = [entry.number for entry in entries if entry.number not in runner.retired]
    if not numbers:
        raise AgentError(f"Every agent was retired. The first: {runner.conduct[0].first_fault}")
    names, players = [entries[each].name for each in numbers], runner.rules.players
    tables = compositions(len(names), players)
    played = [by_table[tuple(numbers[i] for i in table)] for table in tables]
    if not (blocks := min(map(len, played))):
        return None

    level = [_joined(own[:blocks]) for own in played]
    payoffs, resamples = _payoffs(tables, level, names, _generator(runner, "resamples"))
    game = SymmetricGame(-np.reshape([p["margin"] for p in payoffs], (len(names), -1)), players)
    games, distinct = len(level[0].rounds), count_distinct([p.hashes for p in level])
    for words in repetition([(distinct, games * len(tables))]):
        warnings.warn(words, stacklevel=4)
    return Population(
        agents=tuple(names),
        payoffs=tuple(payoffs),
        **solutions(game, -resamples.reshape(RESAMPLES, len(names), -1), names),
        games=games,
        seed=runner.seed,
        rules=runner.rules,
        conditions=runner.conditions,
        faults={e.name: int(faults[e.number] or e.number in runner.retired) for e in entries},
        retired=tuple(entry.name for entry in entries if entry.number in runner.retired),
        distinct_games=distinct,
    )


def _joined(parts: list[_Part]) -> _Part:
    _, *arrays = zip(*parts, strict=True)
    return _Part(parts[0].table, *map(np.concatenate, arrays))


def _payoffs(
    tables: list[tuple[int, ...]], parts: list[_Part], names: list[str], rng: np.random.Generator
) -> tuple[list[Payoff], Array]:
    """In a Population's order, and their margins in each resample."""
    cells = {}
    for table, part in zip(tables, parts, strict=True):
        resampled = _resampled(part.margins, part.rounds, rng)
        for column, agent in enumerate(sorted({*table})):
            others = table[: (at := table.index(agent))] + table[at + 1 :]
            payoff = _payoff(part.margins[:, column], part.wins[:, column], part.rounds)
            named = {"agent": names[agent], "others": [names[each] for each in others]}
            cells[agent, others] = named | payoff, resampled[:, column]
    payoffs, resamples = zip(*(cells[key] for key in sorted(cells)), strict=True)
    return [*payoffs], np.transpose(resamples)


def _payoff(margins: Array, wins: Array, rounds: Array) -> Any:
    figures = *intervals.ratio(margins, rounds), *intervals.share(wins)
    return dict(zip(("margin", "margin_ci", "win_share", "win_share_ci"), figures, strict=True))


def _resampled(margins: Array, rounds: Array, rng: np.random.Generator) -> Array:
    """(RESAMPLES, entries): the margins a round, by the bootstrap."""
    starts = np.linspace(0, len(rounds), min(len(rounds), _GROUPS), endpoint=False).astype(int)
    sums = np.add.reduceat(np.column_stack([rounds, margins]), starts)
    drawn = sums[rng.integers(len(sums), size=(RESAMPLES, len(sums)))].sum(axis=1)
    return (drawn[:, 1:] / drawn[:, :1]).round(12)
