"""A torch module and its optimisers as plain arrays, under path-like names."""

from collections.abc import Mapping

import torch
from torch import nn
from torch.optim import Optimizer

from nimmt_env.plumbing import Array

Arrays = dict[str, Array]


def arrays_of(module: nn.Module) -> Arrays:
    """Copies, so that further training does not change them."""
    return {
        name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()
    }


def tensors_of(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.as_tensor(array) for name, array in arrays.items()}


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


def has_bfloat16() -> bool:
    """With it, the league's networks train about twice as fast. Weights stay float32."""
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
