"""A seat whose moves come from outside, and which keeps what an agent there would have seen."""

import numpy as np

from nimmt_env import View
from nimmt_env.plumbing import Array


class ViewRecorder:
    """An Agent that makes the move in `action`. Set that before each step in which it decides."""

    def __init__(self) -> None:
        self.action = -1
        self.views: list[View] = []  # of each decision, and of each round's end

    def act(self, view: View, rng: np.random.Generator) -> Array:
        self.views.append(view)
        return np.array([self.action])

    def observe(self, view: View) -> None:
        self.views.append(view)
