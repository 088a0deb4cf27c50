"""A torch network's time in its league: it learns, and leaves frozen copies of itself."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np

from nimmt_agents.neural.stored import Stored
from nimmt_env import Lineup
from nimmt_training import tensors
from nimmt_training.arrays import Arrays, filed, unfiled
from nimmt_training.league.members import League
from nimmt_training.league.recipe import STATISTICS, WARM_UP
from nimmt_training.league.trainee import Trainable
from nimmt_training.runs.config import Config

_EXPLOITER = "exploiter"  # in a checkpoint, the one that is being trained


class Career(ABC):
    trainee: Trainable

    def __init__(self, config: Config, steps: int) -> None:
        self.config, self.steps, self._lineup = config, steps, Lineup()
        self.league = League(config, self._lineup)
        self.statistics = dict.fromkeys(STATISTICS, 0.0)
        self._exploiter: Self | None = None
        self._exploiter_pace = 0.0

    @abstractmethod
    def _learn(self, pace: float) -> None:
        """Play one batch of games, train on it, and count its steps."""

    @abstractmethod
    def _newcomer(self, config: Config, steps: int) -> Self:
        """One of its kind, with fresh weights."""

    def close(self) -> None:
        """Close the agents that it trains against."""
        self._lineup.close()
        if self._exploiter:
            self._exploiter.close()

    def update(self, pace: float) -> None:
        """`pace` falls from 1 to 0 as the run ends. An unfinished exploiter is updated instead."""
        if self._exploiter:
            self._update_exploiter(self._exploiter)
            return
        before = self.steps
        self._learn(pace)
        if self.league.wants("snapshots", before, self.steps):
            self.league.admit("snapshots", self.agent())
        if self.league.wants("exploiters", before, self.steps):
            self._begin_exploiter(self.steps, pace / 2)

    def _rate(self, pace: float, seen: int) -> float:
        """Once `seen` samples of this update have been used."""
        config = self.config
        warmth = (self.steps + seen) / (WARM_UP * config.batch_size) if config.start else 1
        return config.learning_rate * min(warmth, 1) * pace

    def _begin_exploiter(self, steps: int, pace: float) -> Self:
        """A copy of the learner, to train for a while against nothing but the learner."""
        config = replace(self.config, league={"snapshots": 1.0}, snapshot_every=2**62)
        exploiter = self._newcomer(config, steps)
        self._exploiter, self._exploiter_pace = exploiter, pace
        exploiter.league.admit("snapshots", target := self.agent())
        exploiter.adopt(target)
        return exploiter

    def _update_exploiter(self, exploiter: Self) -> None:
        exploiter.update(self._exploiter_pace)
        if exploiter.steps >= self.steps + self.config.exploiter_steps:
            self.league.admit("exploiters", exploiter.agent())
            self._exploiter = None
            exploiter.close()

    def adopt(self, agent: Stored) -> None:
        self.trainee.adopt(agent)

    def agent(self) -> Stored:
        return self.trainee.agent()

    def state(self) -> Arrays:
        arrays = tensors.state_of(self.trainee.module, self.trainee.optimisers)
        if exploiter := self._exploiter:
            so_far = {"steps": np.array(exploiter.steps), "pace": np.array(self._exploiter_pace)}
            arrays |= filed(_EXPLOITER, {0: so_far})
            arrays |= {f"{_EXPLOITER}_{name}": each for name, each in exploiter.state().items()}
        return arrays | self.league.state()

    def restore(self, arrays: Arrays) -> None:
        tensors.restore(self.trainee.module, self.trainee.optimisers, arrays)
        self.league.restore(arrays, self.trainee.agent)
        if so_far := unfiled(_EXPLOITER, arrays).get(0):
            prefix = f"{_EXPLOITER}_"
            own = {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}
            self._begin_exploiter(int(so_far["steps"]), float(so_far["pace"])).restore(own)
