"""The entity or the shared network in its league, learning by plain PPO."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Self

import numpy as np

from nimmt_training import tensors
from nimmt_training.arrays import Arrays
from nimmt_training.league import ppo
from nimmt_training.league.career import Career
from nimmt_training.league.games import Games
from nimmt_training.league.recipe import NO_CHOICE
from nimmt_training.league.trainee import Trainee
from nimmt_training.runs.config import Config, seed_at


class LeagueLearner(Career):
    trainee: Trainee

    def __init__(self, kind: Callable[[Config, int], Trainee], config: Config, steps: int) -> None:
        self._kind, self.trainee = kind, kind(config, seed := seed_at(config, steps))
        super().__init__(config, steps)
        playing, self._rng = np.random.default_rng(seed).spawn(2)
        self._games = Games(config, self.league, self.trainee, playing)
        self._worker, self._played = ThreadPoolExecutor(1), dict[str, np.ndarray]()
        self._overlaps = config.threads > 1 and self.trainee.frozen_judge() is not None

    def _newcomer(self, config: Config, steps: int) -> Self:
        return type(self)(self._kind, config, steps)

    def running(self, tell: Callable[[str], None]) -> AbstractContextManager[None]:
        return tensors.threads(self.config.threads - self._overlaps)

    def close(self) -> None:
        self._worker.shutdown()
        super().close()

    def _learn(self, pace: float) -> None:
        """With threads to spare, the next games are played meanwhile, by the earlier weights."""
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

    def _improve(self, samples: Arrays, pace: float) -> None:
        config, rate = self.config, partial(self._rate, pace)
        loss = partial(ppo.plain_loss, self.trainee, config.clip_range, pace * config.entropy)
        used, self.statistics = ppo.improve(self.trainee, samples, config, loss, rate, self._rng)
        self.steps += used

    def sb3_model(self) -> Any:
        model = self.trainee.sb3_model()
        model.num_timesteps = self.steps
        return model
