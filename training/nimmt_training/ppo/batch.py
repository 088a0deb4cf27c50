"""The learner's decisions, with a line for each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nimmt_env import Rules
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
    self_play: Tensor  # the learner plays every other seat at its table
    extras: dict[str, Tensor]  # any "memory", "teacher" and "margin_returns", and the targets
    rules: Rules  # its games differ from these at most in their table size and length

    def __len__(self) -> int:
        return len(self.action)

    def __getitem__(self, lines: Any) -> "Batch":
        lines = torch.arange(len(self), device=self.action.device)[lines].reshape(-1)
        tensors = {name: each for name, each in vars(self).items() if name != "rules"}
        part = replace(self, **tree_map(lambda each: each.index_select(0, lines), tensors))
        part.first |= lines.diff(prepend=lines[:1]) != 1
        return part

    def minibatches(self, size: int, rng: np.random.Generator) -> Iterator["Batch"]:
        """Shuffled, of about `size` lines. Those of a recurrent module keep trajectories whole."""
        return (part for (part,) in minibatches([self], size, rng))


def minibatches(batches: list[Batch], size: int, rng: np.random.Generator) -> Iterator[list[Batch]]:
    """Each has a like share of every batch."""
    count = max(round(sum(map(len, batches)) / size), 1)
    shares = [np.array_split(_shuffled(each, rng), count) for each in batches]
    for lines in zip(*shares, strict=True):
        yield [batch[some] for batch, some in zip(batches, lines, strict=True) if len(some)]


def _shuffled(batch: Batch, rng: np.random.Generator) -> Any:
    order = rng.permutation(len(batch))
    if "memory" in batch.extras:
        return order[batch.first.cpu().numpy().cumsum() - 1].argsort(kind="stable")
    return order
