"""The master's network in its league. With several threads, processes play while it learns."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from nimmt_agents.evaluation.workers import local_pool
from nimmt_agents.neural.master import stakes
from nimmt_env import Rules
from nimmt_training import tensors
from nimmt_training.arrays import Arrays, joined
from nimmt_training.league import ppo
from nimmt_training.league.career import Career
from nimmt_training.master.hall import Booking, play
from nimmt_training.master.loss import losses
from nimmt_training.master.trainee import MasterTrainee
from nimmt_training.runs.config import Config, seed_at

_HALLS = 6  # in an update
_AVERAGED = 1 / 30  # of the steps so far: about how far the mean of the weights lags behind
_LAST_HEED = 0.01  # of the teacher, which begins at 1
_UNTARGETED = 0.1  # of the full games, those of four rounds instead, with a memory but no scores
# Have glibc keep freed memory, which is slow to get back, and loky not take that for a leak.
_KEEP_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e11",
}


class MasterLearner(Career):
    trainee: MasterTrainee

    def __init__(self, config: Config, steps: int) -> None:
        self.trainee = MasterTrainee(config, seed := seed_at(config, steps))
        super().__init__(config, steps)
        if config.teacher and not self._lineup.add(config.teacher, config.rules).offers("policy"):
            raise ValueError(f"A teacher needs policy(view), which {config.teacher} lacks.")
        self._rng, self._seen = np.random.default_rng(seed), steps
        # The players give way to the learner, or they would run out of games before it is done.
        self._pool = local_pool(config.threads, 5, **_KEEP_MEMORY) if config.threads > 1 else None
        self._booked: list[Callable[[], Arrays]] = []

    def _newcomer(self, config: Config, steps: int) -> Self:
        return type(self)(config, steps)

    def running(self, tell: Callable[[str], None]) -> AbstractContextManager[None]:
        return tensors.threads(max(self.config.threads // 2, 1))

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        super().close()

    def sb3_model(self) -> None:
        """SB3 has no place for its memory."""

    def _learn(self, pace: float) -> None:
        """Processes are kept busy with the next update's games, by the weights from before this."""
        due, self._booked = self._booked or self._book(), self._book() if self._pool else []
        samples = joined([hall() for hall in due])
        cooled = 1 - (1 - pace) ** 0.5  # falls fast at first, to leave time for fine steps
        loss, rate = partial(self._loss, pace), partial(self._rate, cooled)
        used, self.statistics = ppo.improve(
            self.trainee, samples, self.config, loss, rate, self._rng
        )
        self.steps += used

    def _loss(self, pace: float, batch: Arrays) -> ppo.Losses:
        config, size = self.config, len(batch["actions"])
        self._seen += size
        self.trainee.average(min(size / (_AVERAGED * self._seen), 1))
        heed = _LAST_HEED ** (self.steps / config.teacher_steps)
        bonus = config.entropy * (1 + pace)
        return losses(self.trainee.mind(batch), batch, config.clip_range, bonus, heed)

    def _book(self) -> list[Callable[[], Arrays]]:
        config, rng, league = self.config, self._rng, self.league
        taught, halls = bool(config.teacher) and self.steps < config.teacher_steps, []
        for rules in self._games():
            frozen = {pool: each for pool in league.pools if (each := league.frozen(pool, rng))}
            size, seed = _size(config, rules), int(rng.integers(2**63))
            booking = Booking(config, rules, size, seed, self.trainee.latest(), frozen, taught)
            halls.append(
                self._pool.submit(play, booking).result if self._pool else partial(play, booking)
            )
        return halls

    def _games(self) -> Iterator[Rules]:
        """Table sizes and lengths are spread evenly over the halls, the longest first."""
        config, rng = self.config, self._rng
        sizes = sorted(config.table_sizes or [config.rules.players])
        seats, lengths = (np.arange(_HALLS) + rng.random((2, 1))) / _HALLS
        for seating, length in zip(rng.permutation(seats), lengths, strict=True):
            rules = replace(config.rules, players=sizes[int(seating * len(sizes))])
            if length >= config.full_games:
                yield rules
            elif rng.random() < _UNTARGETED:
                yield replace(rules, target=None, rounds=4)
            else:
                yield replace(rules, target=66, rounds=None)


def _size(config: Config, rules: Rules) -> int:
    """Tables of more players or rounds are fewer."""
    to_target = rules.target / stakes.pace(rules) if rules.target else np.inf
    rounds = min(rules.last_round or np.inf, to_target)
    return max(int(config.tables / _HALLS * (4 / rules.players) ** 0.5 / max(rounds / 2, 1)), 1)
