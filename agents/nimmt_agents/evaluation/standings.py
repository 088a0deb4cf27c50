"""What a ladder reports."""

from dataclasses import asdict, dataclass, field
from typing import Any

from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.results import Gamed, stamp
from nimmt_env import Rules


@dataclass(frozen=True)
class Standing:
    """One agent's line. Its bullheads and margin are per round, and its win share per game."""

    agent: str
    rating: float  # the log of its Plackett-Luce strength: higher is better, and the mean is 0
    rating_ci: float  # the half-width of a 95% interval
    games: int
    bullheads: float
    margin: float
    win_share: float
    faults: int
    retired: bool
    seconds_per_move: float | None = field(compare=False)  # None if it was never asked
    first_fault: str | None = field(compare=False)


@dataclass(frozen=True)
class Ladder(Gamed):
    """Agents rated at mixed tables. Its `games` have a row for each seat, with the `agent`."""

    standings: tuple[Standing, ...]  # best first
    deals: int  # one for each game
    seed: int
    rules: Rules
    conditions: Conditions = field(compare=False)

    @property
    def ranking(self) -> list[str]:
        """The names, best first."""
        return [standing.agent for standing in self.standings]

    @property
    def ratings(self) -> dict[str, float]:
        return self._by_name("rating")

    @property
    def ratings_ci(self) -> dict[str, float]:
        return self._by_name("rating_ci")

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
        return {**stamp("nimmt-ladder"), **asdict(self), "standings": standings}

    def plot(self) -> Any:
        """A matplotlib Figure of the ratings and their intervals."""
        from nimmt_agents.evaluation.plots import plot_ladder

        return plot_ladder(self.standings, self.rules)
