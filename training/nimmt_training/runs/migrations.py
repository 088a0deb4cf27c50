"""What earlier releases stored, in today's form."""

from nimmt_training.arrays import Arrays
from nimmt_training.config import Config

__all__ = ["Config"]  # as their pickles name it


class _UnsetInt:
    """In a pickled Config, a default that depended on other settings."""

    def __new__(cls, _: float) -> None:  # type: ignore[misc]
        return None


_UnsetFloat = _UnsetInt


def migrated(arrays: Arrays, config: Config, version: int) -> Arrays:
    """Before version 6, the shared network lay in an SB3 policy, and a master's was there twice.

    Of those two, the running mean is the one that it exported.
    """
    prefix = {"shared": "mlp_extractor.", "master": "mean."}.get(config.policy)
    if version >= 6 or not prefix:
        return arrays
    kept = {name: each for name, each in arrays.items() if "policy/0/latest." not in name}
    return {name.replace(f"policy/0/{prefix}", "policy/0/"): each for name, each in kept.items()}
