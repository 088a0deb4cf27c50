"""Reading back the JSON that the `nimmt` commands print."""

import json
import math
import os
from dataclasses import fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from nimmt_agents.evaluation.comparison import Comparison
from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.results import VERSION, Result, Tournament
from nimmt_agents.evaluation.standings import Ladder, Standing
from nimmt_agents.evaluation.suite import Line, Scorecard
from nimmt_agents.populations.results import Population
from nimmt_env import Rules
from nimmt_env.plumbing import require_version, whole

Results = Result | Tournament | Scorecard | Comparison | Ladder | Population | tuple[Result, ...]
_MAX_BYTES = 100_000_000
_PARTS: dict[str, Any] = {"rules": Rules.from_dict, "conditions": lambda kept: Conditions(**kept)}
_COUNTS = {"deals", "seed", "games", "faults", "opponent_faults", "distinct_games"}


def load_results(path: str | os.PathLike[str]) -> Results:
    """The object whose `to_dict()` a JSON file holds."""
    if Path(path).stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is over 100 MB, which no results are. Check the path.")
    try:
        data = json.loads(Path(path).read_bytes())
        if (version := whole("version", data["version"], 1)) <= VERSION:
            results = _READERS[data["format"]](data)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged, or is not results ({type(error).__name__}: {error}). "
            "Use what a nimmt command printed with --json."
        ) from error
    require_version(path, version, VERSION)
    return results


def _build(kind: Any, data: dict[str, Any], **parts: Any) -> Any:
    """The dataclass `kind`, of `parts` and of what `data` has for its other fields."""
    from pydantic import ValidationError

    given = {each.name: data[each.name] for each in fields(kind) if each.name in data}
    given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    given |= {name: _PARTS[name](given[name]) for name in given.keys() & _PARTS}
    counts = (name for name in given.keys() & _COUNTS if not isinstance(given[name], dict | None))
    given |= {name: whole(name, given[name], 0) for name in counts}
    try:
        _validator(kind).validate_python((built := kind(**given | parts),))
    except ValidationError as error:
        fault = error.errors()[0]
        raise TypeError(fault["msg"].replace("Input should", f"{fault['loc'][-1]} must")) from None
    return built


@cache
def _validator(kind: Any) -> Any:
    """Of a tuple of one, since pydantic takes no config for a bare dataclass."""
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(strict=True, allow_inf_nan=False, revalidate_instances="always")
    return TypeAdapter(tuple[kind], config=config)


def _results(data: dict[str, Any], key: str) -> tuple[Result, ...]:
    """What they share is written once, beside them."""
    return tuple(_build(Result, data | each) for each in data[key])


def _tournament(data: dict[str, Any]) -> Tournament:
    ranking, cells = _results(data, "ranking"), _results(data, "matchups")
    if len(cells) != (size := len(ranking)) ** 2:
        raise ValueError(f"{size} agents have {size**2} matchups, not {len(cells)}")
    return Tournament(ranking, tuple(zip(*[iter(cells)] * size, strict=True)))


def _scorecard(data: dict[str, Any]) -> Scorecard:
    def result(agent: str, figures: dict[str, Any]) -> Result:
        line = Line(*(figures[key] for key in Line._fields))
        return _build(Result, figures, agent=agent, opponents=line.opponents, rules=line.rules)

    def results(agent: str, card: dict[str, Any]) -> tuple[Result, ...]:
        return tuple(result(agent, figures) for figures in card["lines"])

    shipped = {name: results(name, card) for name, card in data["shipped"].items()}
    return Scorecard(data["agent"], data["suite"], results(data["agent"], data), shipped)


def _comparison(data: dict[str, Any]) -> Comparison:
    return _build(Comparison, data, a=_results(data, "a"), b=_results(data, "b"))


def _ladder(data: dict[str, Any]) -> Ladder:
    """A null is no figure at all or, beside a rating, an infinite interval."""
    standings = [_build(Standing, line) for line in data["standings"]]
    for place, line in enumerate(standings):
        if line.rating is not None and line.rating_ci is None:
            standings[place] = replace(line, rating_ci=math.inf)
    return replace(_build(Ladder, data, standings=()), standings=tuple(standings))


_READERS: dict[str, Any] = {
    "nimmt-result": partial(_build, Result),
    "nimmt-tournament": _tournament,
    "nimmt-scorecard": _scorecard,
    "nimmt-comparison": _comparison,
    "nimmt-ladder": _ladder,
    "nimmt-population": partial(_build, Population),
    "nimmt-partial": partial(_results, key="results"),
}
