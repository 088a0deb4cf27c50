"""Arguments that are one thing or a list of them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, Sequence) and not isinstance(given, str) else [given]


def once_each(items: Sequence[Any], make: Callable[[Any], T]) -> list[T]:
    """`make` of each item. A string or an object that is repeated shares one result."""
    keys = [item if isinstance(item, str) else id(item) for item in items]
    made = {key: make(item) for key, item in dict(zip(keys, items, strict=True)).items()}
    return [made[key] for key in keys]
