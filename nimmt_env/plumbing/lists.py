"""Arguments that are one thing, a list of them, or a pool."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, Sequence) and not isinstance(given, str) else [given]


def weighted(given: Any) -> list[tuple[Any, float]]:
    """The members of a pool, with weights that add up to 1. One thing is a pool of its own."""
    if not isinstance(given, Mapping):
        return [(given, 1.0)]
    for member, weight in given.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise ValueError(
                f"A pool gives each opponent a weight of 0 or more, as in {{'greedy': 3, "
                f"'random': 1}}, but {getattr(member, '__name__', member)} has {weight!r}."
            )
    if not any(given.values()):
        raise ValueError("A pool of opponents needs one with a weight above 0.")
    weights = np.array([*given.values()], float) / max(given.values())
    return [*zip(given, (weights / weights.sum()).tolist(), strict=True)]


def pool_name(members: Sequence[tuple[str, float]]) -> str:
    named = (f"{name}={weight:.3g}" for name, weight in members)
    return f"{{{', '.join(named)}}}" if members[1:] else members[0][0]


def once_each(items: Sequence[Any], make: Callable[[Any], T]) -> list[T]:
    """`make` of each item. A string or an object that is repeated shares one result."""
    keys = [item if isinstance(item, str) else id(item) for item in items]
    made = {key: make(item) for key, item in dict(zip(keys, items, strict=True)).items()}
    return [made[key] for key in keys]
