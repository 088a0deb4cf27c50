"""A VecEnv in which the model holds every seat."""

from copy import copy
from typing import Any

import numpy as np

from nimmt_env import BatchEnv, BatchStep, Move, Outcome, View, reward_function
from nimmt_env.plumbing import Array
from nimmt_training.sb3.vec_env import SeatsVecEnv

# Set on the observation space, which SB3 saves with a model, once a seat has had to wait.
SHOWED_WAITS = "nimmt_showed_waits"
_NO_OPPONENTS = "In self-play the model holds every seat. For opponents, use make_vec_env."


def make_self_play_vec_env(
    tables: int, seed: int | None = None, **options: Any
) -> "SelfPlayVecEnv":
    """An env for each seat: `table * players + seat`. Takes what make_vec_env takes.

    A seat with nothing to decide is shown the table all the same, and its action is ignored.
    """
    if "opponents" in options or isinstance(seed, str):
        raise TypeError(_NO_OPPONENTS)
    env = SelfPlayVecEnv(tables, **options)
    env.seed(seed)
    return env


class _EverySeat:
    """A BatchEnv with its seats in one line."""

    def __init__(self, tables: int, **options: Any) -> None:
        self.env = env = BatchEnv(tables, autoreset=False, **options)
        if env.observation_space is None:
            raise ValueError("SB3 needs observations: leave out observation=None.")
        self.rules, self.render_mode = env.rules, options.get("render_mode")
        self.observation_space, self.action_space = copy(env.observation_space), env.action_space
        self._players, self._latest = env.rules.players, list[BatchStep]()

    def _show(self, step: BatchStep) -> None:
        self._latest = [step]
        forced = step.mask[~step.done].sum(axis=-1) == 1
        if not hasattr(self.observation_space, SHOWED_WAITS) and forced.any():
            waits = (~self.env.view(seat).deciding & ~step.done for seat in range(self._players))
            if any(each.any() for each in waits):
                setattr(self.observation_space, SHOWED_WAITS, True)

    @property
    def _step(self) -> BatchStep:
        if not self._latest:
            raise RuntimeError("No cards have been dealt yet: call reset() first.")
        return self._latest[0]

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        self._show(self.env.reset(seed, options))

    def restart(self, seats: Array) -> None:
        self._show(self.env.restart(seats[:: self._players]))

    def step(self, actions: Any) -> tuple[Array, Array, Array]:
        if np.shape(actions) != (shape := (self.env.tables * self._players,)):
            raise ValueError(
                f"Give an action for each seat: shape {shape}, not {np.shape(actions)}."
            )
        self._show(step := self.env.step(np.reshape(actions, (-1, self._players))))
        return step.reward.ravel(), step.done.repeat(self._players), step.illegal.ravel()

    def observe(self) -> Array:
        return self._step.obs.reshape(-1, *self._step.obs.shape[2:])

    def masks(self) -> Array:
        return self._step.mask.reshape(-1, self._step.mask.shape[2]).copy()

    @property
    def scores(self) -> Array:
        return self._step.final_scores[:, : self._players].ravel()

    @property
    def win_shares(self) -> Array:
        scores, done = self._step.final_scores, self._step.done
        win = reward_function("win", self.rules)
        return win(Outcome(self.rules, np.zeros_like(scores), scores, done)).ravel()

    def decode_observation(self, observation: Array) -> dict[str, Array]:
        return self.env.decode_observation(observation)

    def decode_action(self, action: int, index: int) -> Move:
        return self.env.decode_action(action, index % self._players, index // self._players)

    def render(self, index: int = 0) -> Any:
        return self.env.render(index // self._players)

    def close(self) -> None:
        """There are no opponents to close."""


class SelfPlayVecEnv(SeatsVecEnv):
    def __init__(self, tables: int, **options: Any) -> None:
        seats = _EverySeat(tables, **options)
        super().__init__(seats, seats.env.tables * seats.rules.players, seats.env)

    def view(self, seat: Any) -> View:
        """All that `seat` may know at every table."""
        return self._seats.env.view(seat)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if attr_name == "opponents":
            raise ValueError(_NO_OPPONENTS)
        super().set_attr(attr_name, value, indices)
