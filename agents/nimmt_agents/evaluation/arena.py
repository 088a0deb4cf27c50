"""Measuring agents against fields of opponents, on the same deals for everyone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nimmt_agents.evaluation.entries import Field, Spec
from nimmt_agents.evaluation.matches import Match, play_matches
from nimmt_agents.evaluation.results import Result, Tournament, summarise
from nimmt_agents.evaluation.runner import File, Runner
from nimmt_agents.external.program import START_SECONDS
from nimmt_env import Rules


def evaluate(
    agent: Spec,
    opponents: Field = "greedy",
    deals: int = 10_000,
    seed: int | None = None,
    *,
    rules: Rules | None = None,
    rotate: bool = True,
    isolate: bool = False,
    move_seconds: float | None = None,
    start_seconds: float = START_SECONDS,
    on_fault: str = "raise",
    workers: int = 1,
    ray: str | None = None,
    record: File | None = None,
    out: File | None = None,
    progress: bool = False,
    **fields: Any,
) -> Result:
    """Play `agent` against `opponents`: one for all the other seats, or one for each.

    Each may be a pool, such as {"greedy": 3, "random": 1}, of which each game draws a member.
    There are `deals` games for each seat. The default `seed` is a fixed one, far from those that
    envs are trained with. With `rotate` the seats share their deals; without it, or with `isolate`
    or `move_seconds`, every game has its own. `on_fault` may be "forfeit".
    `workers` local processes, or the Ray cluster at the address `ray`, share the games without
    changing the result. `record` is a new file for the games, and `out` a folder to go on from.
    """
    fields |= {"rotate": rotate, "isolate": isolate, "on_fault": on_fault}
    fields |= {"move_seconds": move_seconds, "start_seconds": start_seconds}
    fields |= {"workers": workers, "ray": ray, "record": record, "out": out, "progress": progress}
    with Runner(seed, rules=rules, **fields) as runner:
        entry, field = runner.enter(agent), runner.opponents(opponents, runner.rules)
        match = Match(entry, field, runner.rules, deals, runner.seed)
        if any(each.uncopyable for each in match.entries):
            runner.stop_rotating()
        return play_matches(runner, [match], lambda results: results[0])


def tournament(
    agents: Sequence[Spec], deals: int = 10_000, seed: int | None = None, **options: Any
) -> Tournament:
    """Play each of `agents` against a field of each. The options are those of `evaluate`."""
    if isinstance(agents, str) or len(agents) < 2:
        raise ValueError("A tournament needs a list of at least two agents. For one, evaluate it.")
    with Runner(seed, **options) as runner:
        entries, rules = [*map(runner.enter_rival, agents)], runner.rules
        matches = [
            Match(entry, [[(field, 1)]], rules, deals, runner.seed)
            for entry in entries
            for field in entries
        ]

        def conclude(results: list[Result]) -> Any:
            return tuple(results) if runner.interrupted else _ranked(results, len(entries))

        return play_matches(runner, matches, conclude)


def _ranked(results: list[Result], size: int) -> Tournament:
    """A retired agent's moves were random, so it comes last and its field counts for nobody."""
    rows = [results[start : start + size] for start in range(0, size**2, size)]
    names = tuple(row[0].agent for row in rows)
    retired = tuple(name for name in names if any(name in each.retired for each in results))
    fields = [i for i, name in enumerate(names) if name not in retired] or range(size)
    overall = [
        summarise(
            np.stack([row[field].games for field in fields]),
            agent=row[0].agent,
            opponents=tuple(names[field] for field in fields),
            opponent_faults=sum(result.opponent_faults for result in row),
            **{key: getattr(row[0], key) for key in ("seed", "rules", "conditions")},
            retired=retired,
        )
        for row in rows
    ]
    order = sorted(range(size), key=lambda i: (names[i] in retired, overall[i].margin))
    grid = tuple(tuple(rows[i][j] for j in order) for i in order)
    return Tournament(tuple(overall[i] for i in order), grid)
