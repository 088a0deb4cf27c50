"""Arrays nested in tuples, named tuples, dicts and dataclasses."""

from collections.abc import Callable
from typing import Any

import numpy as np


def tree_map(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, np.ndarray):
        return function(tree)
    if isinstance(tree, tuple):
        parts = [tree_map(function, part) for part in tree]
        return tuple(parts) if type(tree) is tuple else type(tree)(*parts)
    if isinstance(tree, dict):
        return {name: tree_map(function, part) for name, part in tree.items()}
    if hasattr(tree, "__dataclass_fields__"):
        return type(tree)(**tree_map(function, vars(tree)))
    return None if tree is None else function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    tree_map(found.append, tree)
    return found
