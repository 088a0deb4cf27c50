"""Working with torch: devices, its generators, and nested arrays as tensors and back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nimmt_training.arrays import Arrays


def tree_map(function: Callable[..., Any], *trees: Any) -> Any:
    """Over the arrays in nested dicts."""
    if isinstance(trees[0], dict):
        return {key: tree_map(function, *(tree[key] for tree in trees)) for key in trees[0]}
    return function(*trees)


def to_tensors(tree: Any, device: torch.device) -> Any:
    """Floats become float32. Other types stay."""

    def convert(array: Any) -> Tensor:
        dtype = np.float32 if array.dtype.kind == "f" else None
        return torch.as_tensor(np.require(array, dtype, ["C", "W"]), device=device)

    return tree_map(convert, tree)


def device_named(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:  # as torch raises for each kind
        cause = str(error).partition("\n")[0]
        raise ValueError(f"torch cannot use device={name!r} ({cause}). Set device=auto.") from error


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Modules draw on torch's global generators, which are put back afterwards."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index].manual_seed(seed)
        yield


def arrays_of(tensors: Mapping[str, Any]) -> Arrays:
    """Copies, so that further training does not change them. numpy has no bfloat16."""
    plain = {name: torch.as_tensor(each).detach().cpu() for name, each in tensors.items()}
    return {
        k: (x.float() if x.dtype == torch.bfloat16 else x).numpy().copy() for k, x in plain.items()
    }


def tensors_of(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
