"""Is A better than B? Both play the same deals against the same field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nimmt_agents.evaluation import intervals
from nimmt_agents.evaluation.entries import Field, Spec
from nimmt_agents.evaluation.matches import Match, play_matches
from nimmt_agents.evaluation.results import Result, factored, stamp
from nimmt_agents.evaluation.runner import Runner
from nimmt_env.plumbing import listed

Side = Spec | Sequence[Spec]


@dataclass(frozen=True)
class Comparison:
    """A negative `difference` means that `a` is the better."""

    __module__ = "nimmt_agents"  # for pickles
    a: tuple[Result, ...]
    b: tuple[Result, ...]
    difference: float  # a's mean margin per round, minus b's
    difference_ci: float  # the half-width of a 95% interval
    p_value: float  # two-sided

    def to_dict(self) -> dict[str, Any]:
        """What `nimmt compare --json` prints."""
        figures = {key: vars(self)[key] for key in ("difference", "difference_ci", "p_value")}
        return {**stamp("nimmt-comparison"), **figures, **factored(a=self.a, b=self.b)}

    def plot(self) -> Any:
        """A matplotlib Figure of each agent's margin, and of the difference."""
        from nimmt_agents.evaluation.plots import plot_comparison

        return plot_comparison(self.a, self.b, self.difference, self.difference_ci)


def compare(
    a: Side,
    b: Side,
    opponents: Field = "greedy",
    deals: int = 10_000,
    seed: int | None = None,
    **options: Any,
) -> Comparison:
    """The paired difference in margin. Every game has its own deal; options are as in `evaluate`.

    A side may be a list, with one agent for each training seed: the interval then covers the
    luck of the seeds too.
    """
    first, second = listed(a), listed(b)
    if not (first and second):
        raise ValueError("Each side of a comparison needs at least one agent.")
    with Runner.unrotated(seed, options) as runner:
        entries = [*map(runner.enter_rival, (*first, *second))]
        field = runner.opponents(opponents, runner.rules)
        matches = [
            Match(entry, field, runner.rules, deals, runner.seed, stream)
            for stream, entry in enumerate(entries)
        ]

        def conclude(results: list[Result]) -> Any:
            if len(results) < len(entries):
                return tuple(results)
            sides = tuple(results[: len(first)]), tuple(results[len(first) :])
            return Comparison(*sides, *intervals.difference(*map(_margins, sides)))

        return play_matches(runner, matches, conclude, interleaved=True)


def _margins(side: Sequence[Result]) -> Any:
    return np.array([intervals.per_unit(r.games["margin"], r.games["rounds"]) for r in side])
