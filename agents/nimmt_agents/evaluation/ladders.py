"""Who is the best of many? They meet at mixed tables, so the cost follows the games alone."""

import os
from collections.abc import Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_agents.evaluation.blocks import BLOCK, FIGURES, Block, Played
from nimmt_agents.evaluation.entries import Entry, Spec, is_shipped
from nimmt_agents.evaluation.folders import bots_in
from nimmt_agents.evaluation.ratings import rate
from nimmt_agents.evaluation.runner import Runner
from nimmt_agents.evaluation.schedule import waves
from nimmt_agents.evaluation.standings import Ladder, Standing
from nimmt_env.plumbing import Array, listed, seed_key, whole

MAX_AGENTS, MAX_GAMES = 200, 1_000_000
_LEAST_WAVES = 16  # in a block, so that starting its agents stays a small part of its cost


def ladder(
    agents: Spec | Sequence[Spec], games: int = 10_000, seed: int = 0, **options: Any
) -> Ladder:
    """Rate `agents`, which may include folders of bots. The options are those of `evaluate`.

    `games` is rounded up so that all have each seat equally often, and at least 16 times.
    """
    specs, found = _expanded(listed(agents))
    games = whole("games", games, 1, MAX_GAMES)
    if not 2 <= len(specs) <= MAX_AGENTS:
        raise ValueError(f"A ladder takes 2 to {MAX_AGENTS} agents, not {len(specs)}.")
    with Runner.unrotated(seed, options) as runner:
        rules = runner.rules
        if rules.cooperative:
            raise ValueError(f"In {rules.variant} a table wins together. Use compare instead.")
        entries = runner.enter_each(specs, found)
        places = entries * ceil(rules.players / len(entries))  # too few agents take several seats
        count = max(ceil(games / len(places)), _LEAST_WAVES)
        rng = np.random.default_rng(seed_key(runner.seed, "ladder"))
        seating = waves(count, len(places), rules.players, rng).reshape(-1, rules.players)
        size = len(places) * max(ceil(BLOCK / len(places)), _LEAST_WAVES)
        blocks = [
            Block(0, places, rules, runner.seed, first, len(part), part)
            for first in range(0, len(seating), size)
            for part in [seating[first : first + size]]
        ]
        conclude = partial(_rated, runner, entries, seating % len(entries))
        return runner.play(blocks, _every_seat, conclude)


def _expanded(given: Sequence[Spec]) -> tuple[list[Spec], list[str]]:
    """The specs, and those among them that were found in folders."""
    specs: list[Spec] = []
    found: list[str] = []
    for spec in given:
        if isinstance(spec, str | os.PathLike) and _is_folder(spec):
            specs += (inside := bots_in(Path(spec).expanduser()))
            found += inside
        elif isinstance(spec, str) and spec.endswith("/") and not spec.startswith("cmd:"):
            raise ValueError(f"There is no folder {spec}. Check the path.")
        else:
            specs.append(spec)
    return specs, found


def _is_folder(spec: str | os.PathLike[str]) -> bool:
    """`runs` is a shipped agent, even beside a folder of that name. `runs/` is the folder."""
    named = isinstance(spec, str) and (not spec or is_shipped(spec))
    return not named and os.path.isdir(Path(spec).expanduser())  # noqa: PTH112  # any length


def _every_seat(block: Block, played: Played) -> Array:
    return block.rows(played, np.ones(played.seats.shape, bool))


def _rated(runner: Runner, entries: list[Entry], seating: Array, parts: list[Array]) -> Ladder:
    rows, players = np.concatenate(parts), runner.rules.players
    seated = seating[: len(rows) // players]
    rng = np.random.default_rng(seed_key(runner.seed, "ratings"))
    ratings, widths = rate(seated, rows["bullheads"].reshape(-1, players), len(entries), rng)
    total = {key: np.bincount(seated.ravel(), rows[key]).tolist() for key in FIGURES}
    played, standings = np.bincount(seated.ravel()).tolist(), []
    for index, entry in enumerate(entries):
        conduct = runner.conduct[entry.number]
        standing = Standing(
            agent=entry.name,
            rating=round(float(ratings[index]), 6),
            rating_ci=round(float(widths[index]), 6),
            games=played[index],
            bullheads=total["bullheads"][index] / total["rounds"][index],
            margin=total["margin"][index] / total["rounds"][index],
            win_share=total["win_share"][index] / played[index],
            faults=int(total["faults"][index]),
            retired=conduct.retired,
            seconds_per_move=conduct.seconds / conduct.moves if conduct.moves else None,
            first_fault=conduct.first_fault,
        )
        standings.append(standing)
    standings.sort(key=lambda standing: -standing.rating)
    names = np.array([entry.name for entry in entries], object)[seated.ravel()]
    columns = {"agent": names, **{key: rows[key] for key in ("deal", "seat", *FIGURES)}}
    games = np.rec.fromarrays(columns.values(), [(k, v.dtype) for k, v in columns.items()])
    outcome = Ladder(tuple(standings), len(seated), runner.seed, runner.rules, runner.conditions)
    return outcome.holding(games)
