"""A run's state as plain arrays, under path-like names."""

from collections.abc import Mapping, Sequence

import numpy as np

from nimmt_env.plumbing import Array

Arrays = dict[str, Array]


def filed(group: str, members: Mapping[int, Arrays]) -> Arrays:
    return {
        f"{group}/{index}/{name}": array
        for index, member in members.items()
        for name, array in member.items()
    }


def unfiled(group: str, arrays: Arrays) -> dict[int, Arrays]:
    members: dict[int, Arrays] = {}
    for path, array in arrays.items():
        found, index, name = path.split("/")
        if found == group:
            members.setdefault(int(index), {})[name] = array
    return members


def joined(parts: Sequence[Arrays]) -> Arrays:
    """The lines of all the parts, which have the same names."""
    return {name: np.concatenate([part[name] for part in parts]) for name in [*parts, {}][0]}
