"""What a population reports."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.results import WithConditions, stamp
from nimmt_agents.populations.game import SymmetricGame, compositions, replicator_dynamics
from nimmt_env import Rules
from nimmt_env.plumbing import Array, listed, one_of


class Payoff(TypedDict):
    """One agent in one composition. Each `_ci` is the half-width of a 95% interval."""

    agent: str
    others: list[str]
    margin: float
    margin_ci: float
    win_share: float
    win_share_ci: float


class Equilibrium(TypedDict):
    weights: dict[str, float]
    recurs: float  # the share of the resamples in which one of the same agents is found from it
    range: dict[str, list[float]]  # that holds each weight in 95% of those


@dataclass(frozen=True)
class Population(WithConditions):
    """Agents in every composition of a table. Each `_range` holds a weight in 95% of resamples."""

    __module__ = "nimmt_agents"  # for pickles
    agents: tuple[str, ...]
    payoffs: tuple[Payoff, ...] = field(repr=False)  # by agent, and then by `compositions`
    equilibria: tuple[Equilibrium, ...]  # `nash` first
    nash_range: dict[str, list[float]]  # with the equilibrium chosen anew in each resample
    alpha_rank: dict[str, float]
    alpha_rank_range: dict[str, list[float]]
    games: int  # of each composition
    seed: int
    rules: Rules
    conditions: Conditions = field(compare=False)
    faults: dict[str, int]
    retired: tuple[str, ...]  # who are not among the agents
    distinct_games: int | None = None  # as in a Result

    def __post_init__(self) -> None:
        tables = compositions(len(self.agents), self.rules.players - 1)
        lines = [(own, [self.agents[i] for i in each]) for own in self.agents for each in tables]
        if [(each["agent"], each["others"]) for each in self.payoffs] != lines:
            raise ValueError("its payoffs are not one for each agent and composition, in order")

    @property
    def nash(self) -> dict[str, float]:
        """The limiting logit equilibrium, as a pool."""
        return dict(self.equilibria[0]["weights"])

    @property
    def nash_margins(self) -> dict[str, float]:
        """Each agent's, where every other seat is drawn from `nash`."""
        return self._by_name(self._figures("margin") @ self._nash_probs)

    @property
    def nash_margins_ci(self) -> dict[str, float]:
        """With the weights taken as fixed. No two compositions share a deal."""
        return self._by_name(np.sqrt(self._figures("margin_ci") ** 2 @ self._nash_probs**2))

    def payoff(self, agent: str, others: str | Sequence[str]) -> Payoff:
        """`others` has one name for all the other seats, or one for each, in any order."""
        seats, names = self.rules.players - 1, [*listed(others)]
        if len(names := names * seats if len(names) == 1 else names) != seats:
            raise ValueError(f"Name one agent for the other seats, or {seats}, not {len(names)}.")
        own, *rest = (self.agents.index(one_of("agent", n, self.agents)) for n in (agent, *names))
        return self.payoffs[own * len(self._columns) + self._columns[tuple(sorted(rest))]]

    def margin(self, agent: str, others: str | Sequence[str]) -> float:
        return self.payoff(agent, others)["margin"]

    def win_share(self, agent: str, others: str | Sequence[str]) -> float:
        return self.payoff(agent, others)["win_share"]

    def tensor(self) -> Array:
        """The first seat's margin, with an axis of `agents` for each seat."""
        seatings = np.ndindex(*(shape := [len(self.agents)] * self.rules.players)[1:])
        columns = [self._columns[tuple(sorted(each))] for each in seatings]
        return self._figures("margin")[:, columns].reshape(shape)

    def to_dict(self) -> dict[str, Any]:
        """What `nimmt population --json` prints."""
        own = {k: [*v] if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        derived = {k: getattr(self, k) for k in ("nash", "nash_margins", "nash_margins_ci")}
        return {**stamp("nimmt-population"), **derived, **own, "rules": self.rules.to_dict()}

    def plot(self) -> Any:
        """A matplotlib Figure of who invades whom, the replicator dynamics, and the weights."""
        from nimmt_agents.evaluation.plots import plot_population

        times = np.linspace(0, 60 / (np.ptp(self._game.payoffs) or 1), 400)
        return plot_population(self, times, replicator_dynamics(self._game, times))

    @cached_property
    def _columns(self) -> dict[tuple[int, ...], int]:
        tables = compositions(len(self.agents), self.rules.players - 1)
        return {each: column for column, each in enumerate(tables)}

    @property
    def _game(self) -> SymmetricGame:
        return SymmetricGame(-self._figures("margin"), self.rules.players)

    @property
    def _nash_probs(self) -> Array:
        return self._game.probs(np.array([self.nash[name] for name in self.agents]))

    def _figures(self, name: Any) -> Array:
        payoffs: Any = self.payoffs
        return np.reshape([each[name] for each in payoffs], (len(self.agents), -1))

    def _by_name(self, figures: Array) -> dict[str, float]:
        return dict(zip(self.agents, (figures.round(6) + 0.0).tolist(), strict=True))
