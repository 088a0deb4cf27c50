"""A group of like things in a batch, such as the cards in hand, on any array namespace `xp`."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from nimmt_env.plumbing import Array

_BLOCK, _FEW = 256, 8  # entries


class Members:
    """A member is there if its first feature is 1. A subclass may skip those that are not."""

    def __init__(self, xp: Any, group: Any) -> None:
        """`group` is (N, members, features)."""
        self.xp, self._shape = xp, tuple(group.shape[:2])
        self.values = group.reshape(-1, group.shape[2])
        self._present = group[:, None, :, 0]

    @cached_property
    def _shares(self) -> Any:
        counts = self._present.sum(axis=2, keepdims=True)
        return self._present / (counts + (counts == 0))

    def constant(self, array: Array) -> Any:
        """In the type of the values, and on their device."""
        return self.xp.asarray(array, dtype=self.values.dtype)

    def by_entry(self, values: Any) -> Any:
        """From a line for each member to (N, members, any)."""
        return self._dense(values)

    def mean(self, values: Any) -> Any:
        return (self._shares @ self._dense(values))[:, 0]

    def plus(self, values: Any, of_entries: Any) -> Any:
        """Each member's values, plus those of its entry."""
        return (self._dense(values) + of_entries[:, None]).reshape(values.shape)

    def _dense(self, values: Any) -> Any:
        return values.reshape(*self._shape, values.shape[1])


class Trimmed(Members):
    """In numpy, without the places that are empty in every entry."""

    def __init__(self, group: Array) -> None:
        self._places, self._kept = group.shape[1], np.flatnonzero(group[..., 0].any(axis=0))
        super().__init__(np, group[:, self._kept].astype(np.float32, copy=False))

    def by_entry(self, values: Array) -> Array:
        whole = np.zeros((self._shape[0], self._places, values.shape[1]), np.float32)
        whole[:, self._kept] = self._dense(values)
        return whole


def blocks(groups: Mapping[str, Array]) -> Iterator[dict[str, Members]]:
    """Few enough entries at a time to stay in the cache. Very few are not worth trimming."""
    size = len(groups["table"])
    for start in range(0, size, _BLOCK):
        some = {name: each[start : start + _BLOCK] for name, each in groups.items()}
        yield {
            name: Trimmed(each) if size > _FEW else Members(np, each.astype(np.float32))
            for name, each in some.items()
        }


def relu(values: Any) -> Any:
    """In place, unless the array is JAX's."""
    if isinstance(values, np.ndarray):
        return np.maximum(values, 0, out=values)
    return values.relu_() if hasattr(values, "relu_") else values * (values > 0)
