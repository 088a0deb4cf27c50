"""Working with torch: a module and its optimisers as plain arrays, its threads and precision."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits
from torch import nn
from torch.optim import Optimizer

from nimmt_training.arrays import Arrays, filed, unfiled


def arrays_of(module: nn.Module) -> Arrays:
    """Copies, so that further training does not change them."""
    return {
        name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()
    }


def tensors_of(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.as_tensor(array) for name, array in arrays.items()}


def state_of(module: nn.Module, optimisers: Mapping[str, Optimizer]) -> Arrays:
    arrays = filed("policy", {0: arrays_of(module)})
    for group, optimiser in optimisers.items():
        for index, moments in optimiser.state_dict()["state"].items():
            arrays |= filed(group, {index: {name: t.numpy() for name, t in moments.items()}})
    return arrays


def restore(module: nn.Module, optimisers: Mapping[str, Optimizer], arrays: Arrays) -> None:
    module.load_state_dict(tensors_of(unfiled("policy", arrays)[0]))
    for group, optimiser in optimisers.items():
        state = {index: tensors_of(each) for index, each in unfiled(group, arrays).items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(1, "blas"):  # numpy's threads would only compete with torch's
            yield
    finally:
        torch.set_num_threads(before)


def has_bfloat16() -> bool:
    """With it, the league's networks train about twice as fast. Weights stay float32."""
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def quickest_type() -> torch.dtype:
    return torch.bfloat16 if has_bfloat16() else torch.float32
