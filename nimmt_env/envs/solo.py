"""One learner in seat 0 of each table, against opponents: the core of the single-agent envs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.branchless import Array
from nimmt_env.engine.state import Phase
from nimmt_env.envs.host import Host, Seed, listed
from nimmt_env.play.driver import Seating, load_opponents
from nimmt_env.play.loading import AgentSpec

Opponents = AgentSpec | Sequence[AgentSpec]


class Solo:
    """The learner never waits: tables run on until it has a decision, and rewards carry over."""

    def __init__(
        self, tables: int, opponents: Opponents, env_options: Sequence[str], /, **options: Any
    ) -> None:
        self.host = Host(tables, ["opponents", *env_options], **options)
        self.engine, self.size = self.host.engine, self.host.size
        places = np.arange(-1, self.host.rules.players - 1)[:, None]
        self._seating = Seating(load_opponents(opponents, self.host.rules), places)
        self._rng = np.random.default_rng()

    def reset(
        self, seed: Seed, options: Mapping[str, Any] | None = None, tables: Array | None = None
    ) -> None:
        self.host.reset(seed, options, tables)
        keys = [chance.seed_key(each, "opponents") for each in listed(seed) if each is not None]
        if keys or not self.host.seeded:
            self._rng = np.random.default_rng(keys or None)
        self._run_on()

    def restart(self, tables: Array) -> None:
        self.host.restart(tables)
        self._run_on()

    def step(self, actions: Array, idle: Array | None = None) -> tuple[Array, Array, Array]:
        """Returns the learner's reward, where the game ended, and where its action was illegal."""
        self.host.require_reset()
        slots, illegal = self.host.legalise(actions[:, None], idle)
        everyone = self._seating.actions(self.engine, self._rng, idle)
        everyone[:, :1] = slots
        rewards, finished = self.host.apply(everyone, idle)
        later_rewards, later_finished = self._run_on()
        return rewards[:, 0] + later_rewards, finished | later_finished, illegal[:, 0]

    def _run_on(self) -> tuple[Array, Array]:
        reward, finished = np.zeros(self.size, np.float32), np.zeros(self.size, bool)
        while not (idle := self.engine.state.deciding[0] | self.over).all():
            actions = self._seating.actions(self.engine, self._rng, idle)
            rewards, ended = self.host.apply(actions, idle)
            reward += rewards[:, 0] * ~idle
            finished |= ended
        return reward, finished

    @property
    def over(self) -> Array:
        return self.engine.state.phase == Phase.OVER

    def observe(self) -> Array:
        return self.host.observe(1)[:, 0]

    def masks(self) -> Array:
        self.host.require_reset()
        return self.host.masks()[:, 0].copy()

    def scores(self) -> Array:
        return self.engine.state.scores[0].astype(np.int64)

    def win_shares(self) -> Array:
        """The learner's share of the win where the game is over, and 0 elsewhere."""
        return self.engine.game.win_shares(self.engine.state.scores)[0] * self.over
