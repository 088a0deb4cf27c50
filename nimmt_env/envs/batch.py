"""BatchEnv: every seat of every table, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from nimmt_env.encodings.pieces import Encoder
from nimmt_env.encodings.rewards import penalty
from nimmt_env.engine.state import Phase
from nimmt_env.envs.core import EnvCore, EnvMixin
from nimmt_env.envs.seeding import Seed
from nimmt_env.play.moves import Move, action_array, table_mask
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array


@dataclass(frozen=True)
class BatchStep:
    """What `reset` and `step` return. The arrays are fresh each time."""

    obs: Any  # tables, players, features; None without observations
    mask: Array  # tables, players, actions: bool
    reward: Array  # tables, players
    done: Array  # tables: the game has ended. With autoreset, obs and mask show the next one
    illegal: Array  # tables, players: the action was replaced by a random legal one
    final_scores: Array  # tables, seats: the ended game's scores, and 0 where not done


class BatchEnv(EnvMixin):
    """Many tables, each in its own phase. Takes `rules=` or its fields, and the env options."""

    def __init__(
        self,
        tables: int,
        *,
        observation: str | Encoder | None = "features",
        autoreset: bool = True,
        **options: Any,
    ) -> None:
        if not isinstance(autoreset, bool | np.bool_):
            raise TypeError(f"autoreset must be True or False, but got {autoreset!r}.")
        self._observed = observation is not None
        encoder = "features" if observation is None else observation
        copies = None if self._observed else 0
        self._core = EnvCore(tables, ["autoreset"], copies, observation=encoder, **options)
        self._engine = self._core.engine
        self._autoreset = autoreset
        self.tables, self.rules = self._core.size, self._core.rules
        self.backend = self._engine.backend
        self.observation_space = self._core.observations.space if self._observed else None
        self.action_space: Discrete = Discrete(self._core.checker.actions.size)

    def reset(self, seed: Seed = None, options: Mapping[str, Any] | None = None) -> BatchStep:
        """Deal at every table, or lay out the position in `options` at each."""
        self._core.dealer.reset(seed, options)
        return self._fresh()

    def restart(self, tables: Any) -> BatchStep:
        """Deal the next game at the masked tables, as an autoreset does."""
        self._core.dealer.require_reset()
        self._core.dealer.restart(table_mask("tables", tables, self.tables))
        return self._fresh()

    def _fresh(self) -> BatchStep:
        nothing = np.zeros((self.tables, self.rules.players), np.float32)
        return self._output(nothing, np.zeros(self.tables, bool))

    def step(self, actions: Any) -> BatchStep:
        """Apply (tables, players) actions. What a waiting seat sends is ignored."""
        actions = action_array(actions, (self.tables, self.rules.players))
        self._core.dealer.require_reset()
        scored, done, illegal = self._core.play(actions)
        reward = self._core.rewards(scored, done)
        if not self._autoreset:
            finished, done = done, self._engine.state.phase == Phase.OVER
            if self._core.reward is not penalty:  # a callable may pay for nothing having happened
                reward[done & ~finished] = 0
        return self._output(reward, done, illegal)

    def _output(self, reward: Array, done: Array, illegal: Array | None = None) -> BatchStep:
        illegal = np.zeros(reward.shape, bool) if illegal is None else illegal
        final_scores = np.zeros((self.tables, self.rules.seats), np.int32)
        if done.any():
            ended = np.flatnonzero(done)
            for seat, scores in enumerate(self._engine.state.scores):
                final_scores[:, seat][ended] = scores.take(ended)
            if self._autoreset:
                self._core.dealer.restart(done)
        obs = self._core.observations.of(self.rules.players) if self._observed else None
        return BatchStep(obs, self._core.checker.masks(), reward, done, illegal, final_scores)

    def view(self, seat: Any) -> View:
        """All that `seat` may know at every table. `seat` may also be one seat per table."""
        return self._core.view(seat)

    def random_actions(self, rng: np.random.Generator) -> Array:
        """A uniformly random legal action for every seat."""
        return self._core.random_actions(rng)

    def decode_action(self, action: int, seat: int, table: int = 0) -> Move:
        """What `action` would mean now."""
        return self._core.decode_action(action, seat, table)

    def render(self, table: int = 0) -> Any:
        return self._core.render(table=table)
