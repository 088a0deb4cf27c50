"""A torch network's time in its league: it learns, and leaves frozen copies of itself."""

from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import replace
from typing import Self

from nimmt_agents.neural.stored import Stored
from nimmt_env import Lineup
from nimmt_training import tensors
from nimmt_training.arrays import Arrays
from nimmt_training.league.members import League
from nimmt_training.league.recipe import STATISTICS, WARM_UP
from nimmt_training.league.trainee import Trainable
from nimmt_training.runs.config import Config


class Career(ABC):
    trainee: Trainable

    def __init__(self, config: Config, steps: int) -> None:
        self.config, self.steps, self._lineup = config, steps, Lineup()
        self.league = League(config, self._lineup)
        self.statistics = dict.fromkeys(STATISTICS, 0.0)

    @abstractmethod
    def _learn(self, pace: float) -> None:
        """Play one batch of games, train on it, and count its steps."""

    @abstractmethod
    def _newcomer(self, config: Config) -> Self:
        """One of its kind, at its step, with fresh weights."""

    def close(self) -> None:
        """Close the agents that it trains against."""
        self._lineup.close()

    def update(self, pace: float) -> None:
        """`pace` falls from 1 to 0 as the run ends."""
        before = self.steps
        self._learn(pace)
        if self.league.wants("snapshots", before, self.steps):
            self.league.admit("snapshots", self.agent())
        if self.league.wants("exploiters", before, self.steps):
            self.league.admit("exploiters", self._exploiter(pace))

    def _rate(self, pace: float, seen: int) -> float:
        """Once `seen` samples of this update have been used."""
        config = self.config
        warmth = (self.steps + seen) / (WARM_UP * config.batch_size) if config.start else 1
        return config.learning_rate * min(warmth, 1) * pace

    def _exploiter(self, pace: float) -> Stored:
        """A copy of the learner, trained for a while against nothing but the learner."""
        config = replace(self.config, league={"snapshots": 1.0}, snapshot_every=2**62)
        with closing(self._newcomer(config)) as rival:
            rival.league.admit("snapshots", target := self.agent())
            rival.adopt(target)
            while rival.steps < self.steps + config.exploiter_steps:
                rival.update(pace / 2)
            return rival.agent()

    def adopt(self, agent: Stored) -> None:
        self.trainee.adopt(agent)

    def agent(self) -> Stored:
        return self.trainee.agent()

    def state(self) -> Arrays:
        return tensors.state_of(self.trainee.module, self.trainee.optimisers) | self.league.state()

    def restore(self, arrays: Arrays) -> None:
        tensors.restore(self.trainee.module, self.trainee.optimisers, arrays)
        self.league.restore(arrays, self.trainee.agent)
