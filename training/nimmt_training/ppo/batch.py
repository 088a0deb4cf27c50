"""The learner's decisions, with a line for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nimmt_training.ppo.tensors import tree_map


@dataclass
class Batch:
    """A trajectory is one seat's decisions in one game. They lie together, in order."""

    obs: Any  # a tensor, or a dict of them
    mask: Tensor  # N, actions: the legal ones
    action: Tensor
    logits: Tensor  # N, actions: the log-probabilities that the action was drawn from
    log_prob: Tensor
    value: Tensor
    reward: Tensor  # scaled, and up to the seat's next decision
    done: Tensor  # no later reward counts. Otherwise the next line of a rollout follows this one
    first: Tensor  # the line before is not this seat's previous decision
    advantage: Tensor
    returns: Tensor
    extras: dict[str, Tensor]  # any "memory", "teacher" and "margin_returns", and the targets

    def __len__(self) -> int:
        return len(self.action)

    def __getitem__(self, lines: Any) -> "Batch":
        lines = torch.arange(len(self), device=self.action.device)[lines].reshape(-1)
        part = Batch(**tree_map(lambda each: each.index_select(0, lines), vars(self)))
        part.first |= lines.diff(prepend=lines[:1]) != 1
        return part

    def minibatches(self, size: int, rng: np.random.Generator) -> Iterator["Batch"]:
        """Shuffled, of about `size` lines. Those of a recurrent module keep trajectories whole."""
        order = rng.permutation(len(self))
        if "memory" in self.extras:
            order = order[self.first.cpu().numpy().cumsum() - 1].argsort(kind="stable")
        for lines in np.array_split(order, max(round(len(self) / size), 1)):
            yield self[lines]
