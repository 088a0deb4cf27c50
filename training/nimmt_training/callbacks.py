"""What a callback is given after each update."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nimmt_training.config import Config


@dataclass
class Update:
    config: Config
    steps: int
    seconds: float
    metrics: dict[str, float]  # for TensorBoard. Add your own
    agent: Callable[[], Any]  # gives a frozen copy of the learner, for the arena
    model: Any  # the torch module itself; None in JAX
    stopped: bool = False

    def stop(self) -> None:
        """End the run as if its time were up. A resume goes on with it."""
        self.stopped = True


Callback = Callable[[Update], object] | str
