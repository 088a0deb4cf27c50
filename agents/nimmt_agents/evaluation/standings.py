"""What a ladder reports."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.results import VERSION, WithGames, stamp
from nimmt_env import Rules


@dataclass(frozen=True)
class Standing:
    """One agent's line. Its bullheads and margin are per round, and its win share per game.

    A retired agent has none of these figures, and its games count for nobody.
    """

    agent: str
    rating: float | None  # the log of its Plackett-Luce strength: higher is better, with mean 0
    rating_ci: float | None  # the half-width of a 95% interval: infinite after a sweep
    games: int
    bullheads: float | None
    margin: float | None
    win_share: float | None
    faults: int
    retired: bool
    seconds_per_move: float | None = field(compare=False)  # None if it was never asked
    first_fault: str | None = field(compare=False)


@dataclass(frozen=True)
class Ladder(WithGames):
    """Agents rated at mixed tables. Its `games` have a row for each seat, with the `agent`."""

    __module__ = "nimmt_agents"  # for pickles
    standings: tuple[Standing, ...]  # best first, and the unrated last
    deals: int  # one for each game that counts
    seed: int
    rules: Rules
    conditions: Conditions = field(compare=False)
    distinct_games: int | None = None  # as in a Result

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"standings": [*map(asdict, self.standings)]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        lines = (Standing(**one) if isinstance(one, dict) else one for one in state["standings"])
        super().__setstate__(state | {"standings": tuple(lines)})

    @property
    def ranking(self) -> list[str]:
        """The names of those who have a rating, best first."""
        return list(self.ratings)

    @property
    def ratings(self) -> dict[str, float]:
        return {line.agent: line.rating for line in self.standings if line.rating is not None}

    @property
    def ratings_ci(self) -> dict[str, float]:
        return {name: self._by_name("rating_ci")[name] for name in self.ratings}

    @property
    def faults(self) -> dict[str, int]:
        return self._by_name("faults")

    @property
    def seconds_per_move(self) -> dict[str, float | None]:
        return self._by_name("seconds_per_move")

    def _by_name(self, figure: str) -> dict[str, Any]:
        return {standing.agent: getattr(standing, figure) for standing in self.standings}

    def to_dict(self) -> dict[str, Any]:
        """What `nimmt ladder --json` prints."""
        standings = [asdict(standing) for standing in self.standings]
        unbounded = [line for line in standings if line["rating_ci"] in (None, math.inf)]
        for line in unbounded:
            line["rating_ci"] = None  # JSON has no infinity
        own = {key: value for key, value in asdict(self).items() if value is not None}
        own["rules"] = self.rules.to_dict()
        return {**stamp("nimmt-ladder", VERSION if unbounded else 1), **own, "standings": standings}

    def plot(self) -> Any:
        """A matplotlib Figure of the ratings and their intervals."""
        from nimmt_agents.evaluation.plots import plot_ladder

        return plot_ladder(self.standings, self.rules)
