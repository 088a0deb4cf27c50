"""The Muon optimiser: momentum, made orthogonal, so that every direction learns at one rate.

torch has it only from 2.9, and only in bfloat16, which is slow on most processors.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from nimmt_training.recipe import muon_scale

_MOMENTUM = 0.95
_QUINTIC = 3.4445, -4.7750, 2.0315  # Keller Jordan's coefficients for the Newton-Schulz iteration


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is not None:
                mean = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                ahead = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
                step = _orthogonal((ahead / (ahead.norm() + 1e-12)).to(self._dtype))
                matrix.add_(step, alpha=-muon_scale(matrix.shape) * group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
