"""What earlier releases stored, in today's form."""

from nimmt_agents.networks import MasterGroups, migrated_master
from nimmt_training.arrays import Arrays, flatten, unflatten
from nimmt_training.config import Config

__all__ = ["Config"]  # as their pickles name it


class _UnsetInt:
    """In a pickled Config, a default that depended on other settings."""

    def __new__(cls, _: float) -> None:  # type: ignore[misc]
        return None


_UnsetFloat = _UnsetInt


def migrated(arrays: Arrays, config: Config, version: int) -> Arrays:
    arrays = _unwrapped(arrays, config) if version < 6 else arrays
    return _with_todays_master(arrays) if version < 7 and config.policy == "master" else arrays


def _unwrapped(arrays: Arrays, config: Config) -> Arrays:
    """Before version 6, the shared network lay in an SB3 policy, and a master's was there twice.

    Of those two, the running mean is the one that it exported.
    """
    if not (prefix := {"shared": "mlp_extractor.", "master": "mean."}.get(config.policy)):
        return arrays
    kept = {name: each for name, each in arrays.items() if "policy/0/latest." not in name}
    return {name.replace(f"policy/0/{prefix}", "policy/0/"): each for name, each in kept.items()}


def _with_todays_master(arrays: Arrays) -> Arrays:
    """Muon's first matrices are those of the groups."""
    found = dict(arrays)
    for group in ("policy", "exploiter_policy", "snapshots", "exploiters"):
        networks = unflatten(group, arrays).items()
        found |= flatten(group, {index: migrated_master(each) for index, each in networks})
    for index, group in enumerate(MasterGroups.features):
        for name in {f"{of}/{index}/momentum" for of in ("muon", "exploiter_muon")} & found.keys():
            found[name] = migrated_master({group: found[name]})[group]
    return found
