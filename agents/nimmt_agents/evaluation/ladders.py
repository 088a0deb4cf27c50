"""Who is the best of many? They meet at mixed tables, so the cost follows the games alone."""

import warnings
from collections.abc import Sequence
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from nimmt_agents.evaluation.blocks import BLOCK, FIGURES, ROW, Block, Played
from nimmt_agents.evaluation.entries import Entry, Spec
from nimmt_agents.evaluation.folders import expanded
from nimmt_agents.evaluation.ratings import rate
from nimmt_agents.evaluation.results import count_distinct
from nimmt_agents.evaluation.runner import Runner
from nimmt_agents.evaluation.schedule import waves
from nimmt_agents.evaluation.standings import Ladder, Standing
from nimmt_agents.evaluation.wording import repetition
from nimmt_env.plumbing import Array, listed, seed_key, whole

MAX_AGENTS, MAX_GAMES = 200, 1_000_000
_LEAST_WAVES = 16  # in a block, so that starting its agents stays a small part of its cost
_UNRATED: dict[str, Any] = {"games": 0}
_UNRATED |= dict.fromkeys(("rating", "rating_ci", "bullheads", "margin", "win_share"))


class _Part(NamedTuple):
    seated: Array  # games, players: the entries' numbers
    rows: Array  # games, players
    hashes: Array


def ladder(
    agents: Spec | Sequence[Spec], games: int = 10_000, seed: int | None = None, **options: Any
) -> Ladder:
    """Rate `agents`, which may include folders of bots. The options are those of `evaluate`.

    `games` is rounded up so that all have each seat equally often, and at least 16 times.
    """
    specs, found = expanded(listed(agents))
    games = whole("games", games, 1, MAX_GAMES)
    if not 2 <= len(specs) <= MAX_AGENTS:
        raise ValueError(f"A ladder takes 2 to {MAX_AGENTS} agents, not {len(specs)}.")
    with Runner.unrotated(seed, options) as runner:
        rules = runner.rules
        if rules.cooperative:
            raise ValueError(f"In {rules.variant} a table wins together. Use compare instead.")
        entries = [*map(runner.enter_rival, specs, found)]
        blocks = _schedule(runner, entries, games, 0)

        def replan(done: Sequence[Block]) -> list[Block]:
            """The others make up for the games that a retired agent sat in, on new deals."""
            left = [entry for entry in entries if entry.number not in runner.retired]
            missing = games - sum(_counted(runner, block.seated).sum() for block in done)
            first = sum(block.games for block in done)
            return _schedule(runner, left, missing, first) if missing > 0 and left[1:] else []

        return runner.play(blocks, _every_seat, partial(_rated, runner, entries), replan)


def _schedule(runner: Runner, entries: list[Entry], games: int, first: int) -> list[Block]:
    rules = runner.rules
    places = entries * ceil(rules.players / len(entries))  # too few agents take several seats
    count = max(ceil(games / len(places)), _LEAST_WAVES)
    rng = np.random.default_rng(seed_key(runner.seed, "ladder"))
    seating = waves(count, len(places), rules.players, rng).reshape(-1, rules.players)
    size = len(places) * max(ceil(BLOCK / len(places)), _LEAST_WAVES)
    return [
        Block(0, places, rules, runner.seed, first + start, len(part), part)
        for start in range(0, len(seating), size)
        for part in [seating[start : start + size]]
    ]


def _counted(runner: Runner, seated: Array) -> Array:
    """The games without a retired agent, whose random moves would change the others' luck."""
    return np.isin(seated, list(runner.retired)).sum(axis=1) == 0


def _every_seat(block: Block, played: Played) -> _Part:
    rows = block.rows(played, np.ones(played.seats.shape, bool)).reshape(played.seats.shape)
    return _Part(block.seated, rows, played.hashes)


def _rated(runner: Runner, entries: list[Entry], parts: list[_Part]) -> Ladder:
    shape = 0, runner.rules.players
    none = _Part(np.zeros(shape, int), np.zeros(shape, ROW), np.zeros(0, np.uint64))
    seated, rows, hashes = map(np.concatenate, zip(none, *parts, strict=True))
    faults = np.bincount(seated.ravel(), rows["faults"].ravel(), len(entries)).tolist()
    counted = _counted(runner, seated)
    seated, rows = seated[counted], rows[counted]
    figures, standings = _figures(seated, rows, runner.seed), []
    for entry in entries:
        conduct = runner.conduct[entry.number]
        standing = Standing(
            agent=entry.name,
            **figures.get(entry.number, _UNRATED),
            faults=max(int(faults[entry.number]), int(conduct.retired)),  # it may not have started
            retired=conduct.retired,
            seconds_per_move=conduct.seconds / conduct.moves if conduct.moves else None,
            first_fault=conduct.first_fault,
        )
        standings.append(standing)
    standings.sort(key=lambda line: (line.retired, line.rating is None, -(line.rating or 0)))
    names = np.array([entry.name for entry in entries], object)[seated.ravel()]
    columns = {"agent": names, **{key: rows[key].ravel() for key, _ in ROW}}
    games = np.rec.fromarrays(columns.values(), [(k, v.dtype) for k, v in columns.items()])
    distinct = count_distinct([hashes])
    for words in repetition([(distinct, len(seated))]):
        warnings.warn(words, stacklevel=4)
    about = len(seated), runner.seed, runner.rules, runner.conditions, distinct
    return Ladder(tuple(standings), *about).holding(games)


def _figures(seated: Array, rows: Array, seed: int) -> dict[int, dict[str, Any]]:
    """By the number of each entry that has played."""
    numbers, indices, played = np.unique(seated, return_inverse=True, return_counts=True)
    if not len(numbers):
        return {}
    rng = np.random.default_rng(seed_key(seed, "ratings"))
    ratings, widths = rate(indices.reshape(seated.shape), rows["bullheads"], len(numbers), rng)
    total = {key: np.bincount(indices.ravel(), rows[key].ravel()).tolist() for key in FIGURES}
    return {
        number: {
            "rating": round(float(ratings[index]), 6),
            "rating_ci": round(float(widths[index]), 6),
            "games": games,
            "bullheads": total["bullheads"][index] / total["rounds"][index],
            "margin": total["margin"][index] / total["rounds"][index],
            "win_share": total["win_share"][index] / games,
        }
        for index, (number, games) in enumerate(zip(numbers.tolist(), played.tolist(), strict=True))
    }
