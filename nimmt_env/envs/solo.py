"""One learner in seat 0 of each table, against opponents: the core of the single-agent envs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from nimmt_env.engine.state import Phase
from nimmt_env.envs.core import RENDER_MODES, EnvCore, EnvMixin
from nimmt_env.envs.opposition import Opponents, Opposition
from nimmt_env.envs.seeding import Seed
from nimmt_env.play.moves import Move, action_array, table_mask
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array


class SeatZero(EnvMixin):
    """What every single-agent form tells of the learner's seat."""

    _opposition: Opposition

    @property
    def opponents(self) -> Opponents:
        """Set it to change them, from each table's next game on."""
        return self._opposition.given

    @opponents.setter
    def opponents(self, opponents: Opponents) -> None:
        self._opposition.change(opponents)

    def view(self) -> View:
        """All that the learner may know at every table."""
        return self._core.view(0)

    def decode_action(self, action: int, table: int = 0) -> Move:
        """What `action` would mean now."""
        return self._core.decode_action(action, 0, table)

    def _repr_png_(self) -> bytes | None:
        return self._core.png(seat=0)


class SoloBatch(SeatZero):
    """Single-agent tables in no library's format. Takes what the Gymnasium envs take.

    The learner never waits: tables run on until it has a decision, and rewards carry over.
    `keywords` are a wrapper's own, to suggest in place of a misspelt option.
    """

    render_modes = tuple(RENDER_MODES)
    _copies = 1.5  # a caller also keeps the last observation of each game

    def __init__(
        self,
        tables: int,
        opponents: Opponents = "greedy",
        keywords: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self._core = core = EnvCore(tables, ["opponents", *keywords], self._copies, **options)
        self.tables, self.rules, self.render_mode = core.size, core.rules, core.render_mode
        self.observation_space = core.observations.space
        self.action_space: Discrete = Discrete(core.checker.actions.size)
        self._opposition = Opposition(core.tables, opponents)

    def reset(
        self,
        seed: Seed = None,
        options: Mapping[str, Any] | None = None,
        tables: Array | None = None,
    ) -> None:
        """Begin new games at the masked `tables`, or at all."""
        seeds = self._core.dealer.reset(seed, options, tables := self._mask(tables))
        if seeds is not None:
            self._opposition.seed(seeds)
        self._opposition.draw(tables)
        self._run_on()

    def restart(self, tables: Array) -> None:
        """Deal the next game at the masked tables: an autoreset."""
        self._core.dealer.require_reset()
        if seeds := self._core.dealer.restart(tables := table_mask("tables", tables, self.tables)):
            self._opposition.seed(seeds)
        self._opposition.draw(tables)
        self._run_on()

    def step(self, actions: Any, idle: Array | None = None) -> tuple[Array, Array, Array]:
        """Returns the learner's reward, where the game ended, and where its action was illegal."""
        self._core.dealer.require_reset()
        actions, idle = action_array(actions, (self.tables,)), self._mask(idle)
        slots, illegal = self._core.checker.legalise(actions[:, None], idle)
        scored, finished = self._opposition.driver._step(slots, idle)
        reward = self._core.rewards(scored, finished)[:, 0]
        for later_reward, later_finished in self._others_alone():
            reward, finished = reward + later_reward, finished | later_finished
        return reward, finished, illegal[:, 0]

    def _run_on(self) -> None:
        for _ in self._others_alone():
            pass

    def _others_alone(self) -> Iterator[tuple[Array, Array]]:
        """Step until the learner decides at each table. Yields its reward, and what ended."""
        driver, state = self._opposition.driver, self._core.engine.state
        while np.count_nonzero(state.deciding[0]) < self.tables:
            paused = state.deciding[0] | (state.phase == Phase.OVER)
            if np.count_nonzero(paused) == self.tables:
                return
            scored, finished = driver._step(None, paused if self.tables > 1 else None)
            yield self._core.rewards(scored, finished)[:, 0] * ~paused, finished

    def _mask(self, given: Array | None) -> Array | None:
        return None if given is None else table_mask("A mask of tables", given, self.tables)

    @property
    def done(self) -> Array:
        return self._core.tables.done

    @property
    def scores(self) -> Array:
        return self._core.engine.state.scores[0].astype(np.int64)

    @property
    def win_shares(self) -> Array:
        """The learner's share of the win where the game is over, and 0 elsewhere."""
        return self._core.tables.win_shares[:, 0]

    def observe(self) -> Array:
        self._core.dealer.require_reset()
        return self._core.observations.of(1)[:, 0]

    def masks(self) -> Array:
        self._core.dealer.require_reset()
        return self._core.checker.masks()[:, 0].copy()

    def render(self, table: int = 0) -> Any:
        return self._core.render(0, table)

    def close(self) -> None:
        """Close the opponents."""
        self._opposition.close()
