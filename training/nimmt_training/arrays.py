"""A run's state as plain arrays, under names of the form group/index/name."""

from collections.abc import Mapping

from nimmt_env.plumbing import Array

Arrays = dict[str, Array]


def flatten(group: str, members: Mapping[int, Arrays]) -> Arrays:
    return {
        f"{group}/{index}/{name}": array
        for index, member in members.items()
        for name, array in member.items()
    }


def unflatten(group: str, arrays: Arrays) -> dict[int, Arrays]:
    members: dict[int, Arrays] = {}
    for path, array in arrays.items():
        found, index, name = path.split("/", 2)
        if found == group:
            members.setdefault(int(index), {})[name] = array
    return members


def without_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Those whose names begin with it."""
    return {name[len(prefix) :]: each for name, each in arrays.items() if name.startswith(prefix)}
