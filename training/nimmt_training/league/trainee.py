"""What the league needs of the network that it trains."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from torch import Tensor, nn
from torch.optim import Optimizer

from nimmt_agents.neural.stored import Stored
from nimmt_env import View
from nimmt_training.arrays import Arrays

# From observations to (N, actions) logits, (N,) values and, if it has them, (N, actions) margins.
Judge = Callable[[Arrays], tuple[Tensor, Tensor, Tensor | None]]


class Trainable(Protocol):
    module: nn.Module
    optimisers: Mapping[str, Optimizer]

    def agent(self, weights: Arrays | None = None) -> Stored:
        """With these weights, or a copy of its own."""

    def adopt(self, agent: Stored) -> None:
        """Take the weights of an agent of its kind and width."""


class Trainee(Trainable, Protocol):
    """One that plays its games in torch."""

    def observe(self, view: View) -> Arrays:
        """Arrays with a line for each entry."""

    def judge(self, observations: Arrays) -> tuple[Tensor, Tensor, Tensor | None]: ...

    def frozen_judge(self) -> Judge | None:
        """One that further training does not change, if games may be played during an update."""

    def sb3_model(self) -> Any:
        """A MaskablePPO with its weights."""
