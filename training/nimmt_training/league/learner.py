"""A network in its league: it plays, improves, and leaves frozen copies of itself."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nimmt_agents.neural.stored import Stored
from nimmt_env import Lineup
from nimmt_training import tensors
from nimmt_training.arrays import Arrays
from nimmt_training.league import ppo
from nimmt_training.league.games import Games
from nimmt_training.league.members import League
from nimmt_training.league.recipe import NO_CHOICE, STATISTICS, WARM_UP
from nimmt_training.league.trainee import Trainee
from nimmt_training.runs.config import Config, seed_at


class LeagueLearner:
    def __init__(self, kind: Callable[[Config, int], Trainee], config: Config, steps: int) -> None:
        self._kind, self.config, self.steps, seed = kind, config, steps, seed_at(config, steps)
        self.trainee, self._lineup = kind(config, seed), Lineup()
        self.league = League(config, self._lineup)
        playing, self._rng = np.random.default_rng(seed).spawn(2)
        self._games = Games(config, self.league, self.trainee, playing)
        self._worker, self._played = ThreadPoolExecutor(1), dict[str, np.ndarray]()
        self.statistics = dict.fromkeys(STATISTICS, 0.0)
        self._overlaps = config.threads > 1 and self.trainee.frozen_judge() is not None

    def running(self, tell: Callable[[str], None]) -> AbstractContextManager[None]:
        return tensors.threads(self.config.threads - self._overlaps)

    def close(self) -> None:
        """Close the agents that it trains against."""
        self._worker.shutdown()
        self._lineup.close()

    def update(self, pace: float) -> None:
        """One batch of games and its training, at `pace` times the rate and entropy bonus.

        With threads to spare, the next games are played meanwhile, by the weights from before.
        """
        before = self.steps
        samples, self._played = self._played or self._games.play(self.trainee.judge), {}
        if not samples:
            raise ValueError(NO_CHOICE)
        improve = partial(self._improve, samples, pace)
        if self._overlaps and (judge := self.trainee.frozen_judge()):
            improving = self._worker.submit(improve)  # users' agents stay in the main thread
            try:
                self._played = self._games.play(judge)
            finally:
                improving.result()
        else:
            improve()
        if self.league.wants("snapshots", before, self.steps):
            self.league.admit("snapshots", self.agent())
        if self.league.wants("exploiters", before, self.steps):
            self.league.admit("exploiters", self._exploiter(pace))

    def _improve(self, samples: Arrays, pace: float) -> None:
        config = self.config

        def rate(seen: int) -> float:
            warmth = (self.steps + seen) / (WARM_UP * config.batch_size) if config.start else 1
            return config.learning_rate * min(warmth, 1) * pace

        bonus = pace * config.entropy
        used, self.statistics = ppo.improve(self.trainee, samples, config, rate, bonus, self._rng)
        self.steps += used

    def _exploiter(self, pace: float) -> Stored:
        """A copy of the learner, trained for a while against nothing but the learner."""
        config = replace(self.config, league={"snapshots": 1.0}, snapshot_every=2**62)
        with closing(LeagueLearner(self._kind, config, self.steps)) as rival:
            rival.league.admit("snapshots", target := self.agent())
            rival.adopt(target)
            while rival.steps < self.steps + config.exploiter_steps:
                rival.update(pace / 2)
            return rival.agent()

    def adopt(self, agent: Stored) -> None:
        self.trainee.adopt(agent)

    def agent(self) -> Stored:
        return self.trainee.agent()

    def sb3_model(self) -> Any:
        model = self.trainee.sb3_model()
        model.num_timesteps = self.steps
        return model

    def state(self) -> Arrays:
        return tensors.state_of(self.trainee.module, self.trainee.optimisers) | self.league.state()

    def restore(self, arrays: Arrays) -> None:
        tensors.restore(self.trainee.module, self.trainee.optimisers, arrays)
        self.league.restore(arrays, self.trainee.agent)
