"""What the arena reports: means with 95% intervals, and their JSON form."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any, Self

import numpy as np

from nimmt_agents.evaluation import intervals
from nimmt_agents.evaluation.conditions import Conditions
from nimmt_env import Rules
from nimmt_env.plumbing import Array

VERSION = 2  # it added a ladder's nulls. A file without any is written as version 1
FIGURES = ("bullheads", "bullheads_ci", "margin", "margin_ci", "win_share", "win_share_ci")
_FAULT_KEYS = ("faults", "opponent_faults", "retired", "conditions")


class WithConditions:
    def __getstate__(self) -> dict[str, Any]:
        """With its conditions as a dict, so that a pickle names no private class."""
        conditions = vars(self).get("conditions")
        return vars(self) | {"conditions": conditions and asdict(conditions)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(conditions := state.get("conditions"), dict):
            vars(self)["conditions"] = Conditions(**conditions)


class WithGames(WithConditions):
    """The games behind some figures. They are no part of its equality or of its JSON."""

    @property
    def games(self) -> Any:
        """A numpy record array, or None for results that were read from JSON."""
        return vars(self).get("_games")

    def holding(self, games: Array) -> Self:
        vars(self)["_games"] = games.view(np.recarray)
        return self


@dataclass(frozen=True)
class Result(WithGames):
    """One agent against one field. Each `_ci` is the half-width of a 95% interval."""

    __module__ = "nimmt_agents"  # for pickles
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
    faults: int = 0  # moves that were made for the agent
    opponent_faults: int = 0
    retired: tuple[str, ...] = ()  # those at the table who failed too often to be asked any more
    conditions: Conditions | None = field(default=None, compare=False)  # None in early files
    distinct_games: int | None = None  # where under half of the games differ, for want of a deal

    def to_dict(self) -> dict[str, Any]:
        """What `nimmt arena --json` prints."""
        return {**stamp("nimmt-result"), **_plain(self)}

    def plot(self) -> Any:
        """A matplotlib Figure of the result and its intervals."""
        from nimmt_agents.evaluation.plots import plot_result

        return plot_result(self)


@dataclass(frozen=True)
class Tournament:
    """Every agent against a field of each, itself included, on the same deals."""

    __module__ = "nimmt_agents"  # for pickles
    ranking: tuple[Result, ...]  # each agent's mean over all the fields, best margin first
    matchups: tuple[tuple[Result, ...], ...]  # [agent][field], both in ranking order

    def to_dict(self) -> dict[str, Any]:
        """What `nimmt arena A B C --json` prints."""
        matchups = [result for row in self.matchups for result in row]
        return {**stamp("nimmt-tournament"), **factored(ranking=self.ranking, matchups=matchups)}

    def plot(self) -> Any:
        """A matplotlib Figure of the ranking with its intervals, and the matchup grid."""
        from nimmt_agents.evaluation.plots import plot_tournament

        return plot_tournament(self.ranking, self.matchups)


def stamp(kind: str, written_as: int = 1) -> dict[str, Any]:
    versions = {name: version(name) for name in ("nimmt-env", "numpy")}
    return {"format": kind, "version": written_as, "versions": versions}


def _plain(result: Result) -> dict[str, Any]:
    data = asdict(result) | {"opponents": list(result.opponents), "retired": list(result.retired)}
    data["rules"] = result.rules.to_dict()
    if not result.distinct_games:
        del data["distinct_games"]
    return {k: value for k, value in data.items() if result.conditions or k not in _FAULT_KEYS}


def count_distinct(hashes: Sequence[Array]) -> int | None:
    """The number of different games, if they are under half of all."""
    distinct = len(np.unique(games := np.concatenate(hashes)))
    return distinct if 2 * distinct < len(games) else None


def factored(**groups: Sequence[Result]) -> dict[str, Any]:
    """Groups of results for JSON, with what they all share written once."""
    plain = {name: list(map(_plain, results)) for name, results in groups.items()}
    common = {}
    for result in (result for results in plain.values() for result in results):
        common = {k: result.pop(k) for k in ("deals", "seed", "rules", "conditions") if k in result}
    return common | plain


def summarise(games: Array, rules: Rules, conditions: Conditions, **about: Any) -> Result:
    """`games` is in the order of play. With a first axis of fields, a deal is their mean."""
    shape = -1, games.shape[-1] // (each := rules.players if conditions.rotate else 1), each
    bullheads, margin, wins, rounds = (
        np.asarray(games[name]).reshape(shape).mean(axis=2).mean(axis=0)
        for name in ("bullheads", "margin", "win_share", "rounds")
    )
    figures = (
        *intervals.ratio(bullheads, rounds),
        *intervals.ratio(margin, rounds),
        *intervals.share(wins),
    )
    about |= dict(zip(FIGURES, figures, strict=True), faults=int(games["faults"].sum()))
    deals = games.shape[-1] // rules.players
    return Result(deals=deals, rules=rules, conditions=conditions, **about).holding(games.ravel())
