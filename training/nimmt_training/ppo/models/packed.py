"""Groups of members in torch, without the empty places, which would be half the work."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import pad

from nimmt_agents.networks import Members
from nimmt_env.plumbing import Array


class Dense(Members):
    """All are there."""

    def __init__(self, group: Tensor) -> None:
        self.xp, self._shape, self.values = torch, tuple(group.shape[:2]), group.flatten(0, 1)

    def mean(self, values: Tensor) -> Tensor:
        return self.by_entry(values).mean(dim=1)

    def constant(self, array: Array) -> Tensor:
        return self.values.new_tensor(array)


class Packed(Dense):
    """Spare members, of a spare entry, round the length up to a multiple of `multiple`."""

    def __init__(self, group: Tensor, dtype: torch.dtype, multiple: int) -> None:
        size, places, features = group.shape
        self.xp, self._shape, present = torch, (size, places), group[..., 0] > 0
        there = present.flatten().nonzero()[:, 0]
        spare = -len(there) % multiple
        self.values = pad(group.reshape(-1, features).index_select(0, there), (0, 0, 0, spare)).to(
            dtype
        )
        self._index = pad(there, (0, spare), value=size * places)
        self._owner = self._index // places
        self._shares = (1 / present.sum(dim=1, keepdim=True).clamp(min=1)).to(dtype)

    def by_entry(self, values: Tensor) -> Tensor:
        size, places = self._shape
        return _sums(values, self._index, size * places).view(size, places, -1)

    def mean(self, values: Tensor) -> Tensor:
        return _sums(values, self._owner, self._shape[0]) * self._shares

    def plus(self, values: Tensor, of_entries: Tensor) -> Tensor:
        return values.add_(pad(of_entries, (0, 0, 0, 1)).index_select(0, self._owner))


def members_of(groups: Mapping[str, Tensor], dtype: torch.dtype) -> dict[str, Members]:
    """In bfloat16 each new length costs a new kernel, so empty entries round the batch up."""
    multiple, members = 64 if dtype == torch.bfloat16 else 1, dict[str, Members]()
    for name, group in groups.items():
        if spare := -len(group) % multiple:
            group = pad(group, (0, 0, 0, 0, 0, spare))
        full = name in ("row", "table")
        members[name] = Dense(group.to(dtype)) if full else Packed(group, dtype, 4 * multiple)
    return members


def fastest_dtype(device: str) -> torch.dtype:
    """A processor with bfloat16 trains about twice as fast in it. The weights stay float32."""
    has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return torch.bfloat16 if has_bfloat16 and device == "cpu" else torch.float32


def _sums(values: Tensor, index: Tensor, size: int) -> Tensor:
    """The spares' index is `size`."""
    return values.new_zeros(size + 1, values.shape[1]).index_add_(0, index, values)[:-1]
