"""What the arena reports: means with 95% intervals, and their JSON form."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from nimmt_env import Rules
from nimmt_env.plumbing import Array

VERSION = 1
# A tally has a column per deal, and these rows, each a mean over the deal's rotations.
BULLHEADS, MARGIN, WIN_SHARE, ROUNDS = range(4)
FIGURES = ("bullheads", "bullheads_ci", "margin", "margin_ci", "win_share", "win_share_ci")


@dataclass(frozen=True)
class Result:
    """One agent against one field. Each `_ci` is the half-width of a 95% interval."""

    agent: str
    opponents: tuple[str, ...]
    bullheads: float  # per round
    bullheads_ci: float
    margin: float  # per round: own minus the others' mean, so lower is better
    margin_ci: float
    win_share: float  # per game, with ties split
    win_share_ci: float
    deals: int
    seed: int
    rules: Rules

    def to_dict(self) -> dict[str, Any]:
        """What `nimmt arena --json` prints."""
        return {**stamp("nimmt-result"), **asdict(self), "opponents": list(self.opponents)}

    def plot(self) -> Any:
        """A matplotlib Figure of the result and its intervals."""
        from nimmt_agents.evaluation.plots import plot_result

        return plot_result(self)


@dataclass(frozen=True)
class Tournament:
    """Every agent against a field of each, itself included, on the same deals."""

    ranking: tuple[Result, ...]  # each agent's mean over all the fields, best margin first
    matchups: tuple[tuple[Result, ...], ...]  # [agent][field], both in ranking order

    def to_dict(self) -> dict[str, Any]:
        """What `nimmt arena A B C --json` prints."""
        common = {key: asdict(self.ranking[0])[key] for key in ("deals", "seed", "rules")}

        def own(result: Result) -> dict[str, Any]:
            rest = {key: value for key, value in asdict(result).items() if key not in common}
            return rest | {"opponents": list(result.opponents)}

        ranking = [own(result) for result in self.ranking]
        matchups = [own(result) for row in self.matchups for result in row]
        return {**stamp("nimmt-tournament"), **common, "ranking": ranking, "matchups": matchups}

    def plot(self) -> Any:
        """A matplotlib Figure of the ranking with its intervals, and the matchup grid."""
        from nimmt_agents.evaluation.plots import plot_tournament

        return plot_tournament(self.ranking, self.matchups)


def stamp(kind: str) -> dict[str, Any]:
    versions = {name: version(name) for name in ("nimmt-env", "numpy")}
    return {"format": kind, "version": VERSION, "versions": versions}


def summarise(
    tally: Array, agent: str, opponents: Sequence[str], seed: int, rules: Rules
) -> Result:
    figures = (
        *_ratio(tally[BULLHEADS], tally[ROUNDS]),
        *_ratio(tally[MARGIN], tally[ROUNDS]),
        *_ratio(tally[WIN_SHARE], np.ones(tally.shape[1])),
    )
    return Result(agent, tuple(opponents), *figures, tally.shape[1], seed, rules)


def _ratio(amounts: Array, units: Array) -> tuple[float, float]:
    """Amount per unit, and its half-width by the delta method. Each deal is one observation."""
    from scipy.special import stdtrit

    ratio, deals = amounts.sum() / units.sum(), len(amounts)
    error = (amounts - ratio * units).std(ddof=1) / units.mean() / np.sqrt(deals)
    width = stdtrit(deals - 1, 0.975) * error
    return round(float(ratio), 12) + 0.0, round(float(width), 12)  # so that a tie is exactly 0
