"""A group's members in one flat list, without the empty places, which would be half the work."""

import numpy as np
import torch
from torch import Tensor

from nimmt_agents.neural.entity.network import ENTITIES, Members
from nimmt_env.plumbing import Array
from nimmt_training.arrays import Arrays

_ROUNDED = 256  # spare members round the length up, since each new length costs a new kernel


class Packed(Members):
    def __init__(self, group: Array, dtype: torch.dtype) -> None:
        size, places, features = group.shape
        self._shape, lines = (size, places), group.reshape(-1, features)
        there = np.flatnonzero(lines[:, 0])
        values = np.zeros((len(there) + -len(there) % _ROUNDED, features), np.uint8)
        lines.take(there, axis=0, out=values[: len(there)], mode="clip")
        # A spare is all zero, which no layer changes before its entry's values are added.
        index = np.pad(there, (0, len(values) - len(there)), constant_values=size * places)
        self.values, self._index = torch.as_tensor(values).to(dtype), torch.as_tensor(index)
        self._owner = torch.as_tensor(index // places)
        counts = np.bincount(there // places, minlength=size)
        self._shares = torch.as_tensor(1 / np.maximum(counts, 1))[:, None].to(dtype)

    def by_entry(self, values: Tensor) -> Tensor:
        size, places = self._shape
        return _sums(values, self._index, size * places).view(size, places, -1)

    def mean(self, values: Tensor) -> Tensor:
        return _sums(values, self._owner, self._shape[0]) * self._shares

    def plus(self, values: Tensor, of_entries: Tensor) -> Tensor:
        padded = torch.nn.functional.pad(of_entries, (0, 0, 0, 1))
        return values.add_(padded.index_select(0, self._owner))


def members_of(seen: Arrays, dtype: torch.dtype) -> dict[str, Members]:
    """Empty entries round the batch up, since each new length would cost a new kernel."""
    groups: dict[str, Members] = {}
    for name in ENTITIES.features:
        group = seen[name]
        if spare := -len(group) % 64:
            group = np.concatenate([group, np.zeros((spare, *group.shape[1:]), np.uint8)])
        if name in ("card", "seat"):
            groups[name] = Packed(group, dtype)
        else:
            groups[name] = Members(torch, torch.as_tensor(group).to(dtype))
    return groups


def _sums(values: Tensor, index: Tensor, size: int) -> Tensor:
    """The spares' index is `size`."""
    return values.new_zeros(size + 1, values.shape[1]).index_add_(0, index, values)[:-1]
