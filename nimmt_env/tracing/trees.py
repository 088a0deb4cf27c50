"""Arrays nested in tuples, named tuples, dicts and dataclasses."""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def tree_map(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, tuple):
        parts = [tree_map(function, part) for part in tree]
        return tuple(parts) if type(tree) is tuple else type(tree)(*parts)
    if isinstance(tree, dict):
        return {name: tree_map(function, part) for name, part in tree.items()}
    if is_dataclass(tree):
        return type(tree)(**tree_map(function, vars(tree)))  # type: ignore[misc]
    return None if tree is None else function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    tree_map(found.append, tree)
    return found
