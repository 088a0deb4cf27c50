"""Reading back the JSON that `nimmt arena` and `nimmt benchmark` print."""

import json
import math
import os
from pathlib import Path
from typing import Any

from nimmt_agents.evaluation.results import FIGURES, VERSION, Result, Tournament
from nimmt_agents.evaluation.suite import Line, Scorecard
from nimmt_env import Rules
from nimmt_env.plumbing import whole

_MAX_BYTES = 100_000_000


def load_results(path: str | os.PathLike[str]) -> Result | Tournament | Scorecard:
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
            "Use what `nimmt arena --json` or `nimmt benchmark --json` printed."
        ) from error
    raise ValueError(f"{path} has the later format version {data['version']}. Upgrade nimmt-env.")


def _measured(data: dict[str, Any]) -> dict[str, Any]:
    for name in FIGURES:
        if type(data[name]) not in (int, float) or not math.isfinite(data[name]):
            raise TypeError(f"{name} must be a number, but is {data[name]!r}")
    counts = {name: whole(name, data[name], 0) for name in ("deals", "seed")}
    return {name: data[name] for name in FIGURES} | counts


def _result(data: dict[str, Any]) -> Result:
    rules = Rules(**data["rules"])
    return Result(data["agent"], tuple(data["opponents"]), rules=rules, **_measured(data))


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


_READERS: dict[str, Any] = {
    "nimmt-result": _result,
    "nimmt-tournament": _tournament,
    "nimmt-scorecard": _scorecard,
}
