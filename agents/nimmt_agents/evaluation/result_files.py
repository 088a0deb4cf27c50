"""Reading back the JSON that the `nimmt` commands print."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nimmt_agents.evaluation.comparison import Comparison
from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.results import FIGURES, VERSION, Result, Tournament
from nimmt_agents.evaluation.standings import Ladder, Standing
from nimmt_agents.evaluation.suite import Line, Scorecard
from nimmt_env import Rules
from nimmt_env.plumbing import whole

Results = Result | Tournament | Scorecard | Comparison | Ladder | tuple[Result, ...]
_MAX_BYTES = 100_000_000


def load_results(path: str | os.PathLike[str]) -> Results:
    """The object whose `to_dict()` a JSON file holds."""
    if Path(path).stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is over 100 MB, which no results are. Check the path.")
    try:
        data = json.loads(Path(path).read_bytes())
        if whole("version", data["version"], 1) <= VERSION:
            return _READERS[data["format"]](data)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged, or is not results ({type(error).__name__}: {error}). "
            "Use what a nimmt command printed with --json."
        ) from error
    raise ValueError(f"{path} has the later format version {data['version']}. Upgrade nimmt-env.")


def _numbers(data: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    for name in names:
        if type(data[name]) not in (int, float) or not math.isfinite(data[name]):
            raise TypeError(f"{name} must be a number, but is {data[name]!r}")
    return {name: data[name] for name in names}


def _counts(data: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: whole(name, data[name], 0) for name in names}


def _measured(data: dict[str, Any]) -> dict[str, Any]:
    return _numbers(data, FIGURES) | _counts(data, "deals", "seed")


def _distinct(data: dict[str, Any]) -> dict[str, Any]:
    return _counts(data, "distinct_games") if "distinct_games" in data else {}


def _result(data: dict[str, Any]) -> Result:
    about = _measured(data) | _distinct(data)
    if "conditions" in data:
        about |= _counts(data, "faults", "opponent_faults")
        about |= {"retired": tuple(data["retired"]), "conditions": Conditions(**data["conditions"])}
    return Result(data["agent"], tuple(data["opponents"]), rules=Rules(**data["rules"]), **about)


def _tournament(data: dict[str, Any]) -> Tournament:
    ranking, cells = ([_result(data | each) for each in data[k]] for k in ("ranking", "matchups"))
    size = len(ranking)
    if len(cells) != size**2:
        raise ValueError(f"{size} agents have {size**2} matchups, not {len(cells)}")
    return Tournament(tuple(ranking), tuple(zip(*[iter(cells)] * size, strict=True)))


def _scorecard(data: dict[str, Any]) -> Scorecard:
    def results(agent: str, card: dict[str, Any]) -> tuple[Result, ...]:
        return tuple(
            Line(*(line[key] for key in Line._fields)).result(agent, **_measured(line))
            for line in card["lines"]
        )

    shipped = {name: results(name, card) for name, card in data["shipped"].items()}
    return Scorecard(data["agent"], data["suite"], results(data["agent"], data), shipped)


def _comparison(data: dict[str, Any]) -> Comparison:
    a, b = (tuple(_result(data | each) for each in data[side]) for side in "ab")
    return Comparison(a, b, **_numbers(data, ("difference", "difference_ci", "p_value")))


def _standing(line: dict[str, Any]) -> Standing:
    """A null is no figure at all or, beside a rating, an infinite interval."""
    figures = "rating", "rating_ci", "bullheads", "margin", "win_share"
    _numbers(line, [name for name in figures if line[name] is not None])
    if line["rating"] is not None and line["rating_ci"] is None:
        line["rating_ci"] = math.inf
    return Standing(**line | _counts(line, "games", "faults"))


def _ladder(data: dict[str, Any]) -> Ladder:
    standings = tuple(map(_standing, data["standings"]))
    rules, conditions = Rules(**data["rules"]), Conditions(**data["conditions"])
    about = _counts(data, "deals", "seed") | _distinct(data)
    return Ladder(standings, rules=rules, conditions=conditions, **about)


_READERS: dict[str, Any] = {
    "nimmt-result": _result,
    "nimmt-tournament": _tournament,
    "nimmt-scorecard": _scorecard,
    "nimmt-comparison": _comparison,
    "nimmt-ladder": _ladder,
    "nimmt-partial": lambda data: tuple(map(_result, data["results"])),
}
