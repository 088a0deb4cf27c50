"""The standard benchmark. Version 1 is fixed for good: its deals, its tables and its fields."""

import json
from dataclasses import asdict, dataclass
from importlib.resources import files
from itertools import cycle, islice
from typing import Any, NamedTuple

from nimmt_agents.evaluation.entries import Spec
from nimmt_agents.evaluation.matches import Match, play_matches
from nimmt_agents.evaluation.results import FIGURES, Result, stamp
from nimmt_agents.evaluation.runner import File, Runner
from nimmt_env import Rules
from nimmt_env.plumbing import float_sum

SUITE = "nimmt-v1"
_SEED = 6_104_171  # kept out of all tuning
_MIXED = ("zigzag", "random", "heuristic", "greedy", "highest", "runs", "lowest")


class Line(NamedTuple):
    players: int
    field: str
    target: int | None

    @property
    def game(self) -> str:
        return f"to {self.target}" if self.target else "round"

    @property
    def rules(self) -> Rules:
        return Rules(players=self.players, target=self.target)

    @property
    def opponents(self) -> tuple[str, ...]:
        seated = cycle(_MIXED if self.field == "mixed" else [self.field])
        return tuple(islice(seated, self.players - 1))

    def result(self, agent: str, deals: int, seed: int, **figures: Any) -> Result:
        return Result(agent, self.opponents, deals=deals, seed=seed, rules=self.rules, **figures)

    def deals(self, quick: bool) -> int:
        """Each is played from every seat, so every line of a kind has as many games."""
        return (1800 if self.target else 12_000) // self.players // (10 if quick else 1)


LINES = tuple(
    Line(players, field, target)
    for target, fields in (
        (None, ("random", "greedy", "heuristic", "selfplay", "mixed")),
        (66, ("greedy", "mixed")),
    )
    for players in (2, 4, 6, 10)
    for field in fields
)


@dataclass(frozen=True)
class Scorecard:
    """An agent's result on each line of the suite, and the shipped agents' on the same deals."""

    __module__ = "nimmt_agents"  # for pickles
    agent: str
    suite: str
    results: tuple[Result, ...]
    shipped: dict[str, tuple[Result, ...]]

    @property
    def margin(self) -> float:
        """The mean margin over all lines: one figure to cite. Lower is better."""
        return overall(self.results)[0]

    @property
    def margin_ci(self) -> float:
        return overall(self.results)[1]

    def to_dict(self) -> dict[str, Any]:
        """What `nimmt benchmark --json` prints."""

        def card(results: tuple[Result, ...]) -> dict[str, Any]:
            lines = [
                {**line._asdict(), **{k: asdict(r)[k] for k in ("deals", "seed", *FIGURES)}}
                for line, r in zip(LINES, results, strict=True)
            ]
            return dict(zip(("margin", "margin_ci"), overall(results), strict=True), lines=lines)

        shipped = {name: card(results) for name, results in self.shipped.items()}
        own = {"suite": self.suite, "agent": self.agent, **card(self.results)}
        return {**stamp("nimmt-scorecard"), **own, "shipped": shipped}

    def plot(self) -> Any:
        """A matplotlib Figure of the margins with their intervals, beside the shipped agents'."""
        from nimmt_agents.evaluation.plots import plot_scorecards

        labels = [f"{line.players} players, {line.field}, {line.game}" for line in LINES]
        return plot_scorecards([(self.agent, self.results), *self.shipped.items()], labels)


def overall(results: tuple[Result, ...]) -> tuple[float, float]:
    """The mean margin and its half-width. Each line has its own seed, so they are independent."""
    width = float_sum(result.margin_ci**2 for result in results) ** 0.5
    return float_sum(result.margin for result in results) / len(results), width / len(results)


def benchmark(
    agent: Spec,
    *,
    quick: bool = False,
    workers: int = 1,
    ray: str | None = None,
    out: File | None = None,
    progress: bool = False,
) -> Scorecard:
    """Play the standard suite. `quick` plays a tenth of its deals."""
    suite, first = SUITE + "-quick" * quick, LINES[0].rules
    with Runner(_SEED, rules=first, workers=workers, ray=ray, out=out, progress=progress) as runner:
        entry, matches = runner.enter(agent), []
        for index, line in enumerate(LINES):
            runner.check(entry, line.rules)
            field = runner.opponents(line.opponents, line.rules)
            matches.append(Match(entry, field, line.rules, line.deals(quick), _SEED + index))

        def conclude(results: list[Result]) -> Any:
            card = Scorecard(entry.name, suite, tuple(results), _shipped(suite, matches))
            return card.results if runner.interrupted else card

        return play_matches(runner, matches, conclude)


def _shipped(suite: str, matches: list[Match]) -> dict[str, tuple[Result, ...]]:
    """Stored, since playing them would take far longer. benchmarks/scorecards.py writes them."""
    stored = json.loads((files(__package__) / "scorecards.json").read_bytes())
    return {
        name: tuple(
            line.result(name, match.deals, match.seed, **dict(zip(FIGURES, figures, strict=True)))
            for line, match, figures in zip(LINES, matches, card, strict=True)
        )
        for name, card in stored.get(suite, {}).items()
    }
