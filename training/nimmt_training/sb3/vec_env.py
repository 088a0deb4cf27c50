"""The Stable-Baselines3 VecEnv: one engine for all tables."""

import time
from collections.abc import Sequence
from copy import deepcopy
from difflib import get_close_matches
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from nimmt_env import Move, Rules, SoloBatch, View
from nimmt_env.plumbing import Array, unknown, whole

Opponents = Any  # an agent or its spec, a dict of their weights, or a list with one for each seat
_OPTIONS = "rules", "observation", "actions", "reward", "illegal", "backend", "threads", "record"


def make_vec_env(
    n_envs: int, opponents: Opponents = "greedy", seed: int | None = None, **options: Any
) -> "NimmtVecEnv":
    """`n_envs` tables for MaskablePPO. Takes `rules=` or its fields, and the env options."""
    env = NimmtVecEnv(n_envs, opponents, **options)
    env.seed(seed)
    return env


class SeatsVecEnv(VecEnv):
    """Each env is a seat. `seats` has the methods of a SoloBatch, and `env` deals for it.

    Infos are empty, but for `illegal` where it happened and the results of finished games.
    """

    def __init__(self, seats: Any, size: int, env: Any) -> None:
        self._env = env
        self._seats, self.rules, self.render_mode = seats, seats.rules, seats.render_mode
        self._returns, self._lengths = np.zeros(size), np.zeros(size, np.int64)
        self._began = time.time()
        self._seed: int | None = None
        self._start: dict[str, Any] | None = None
        super().__init__(size, seats.observation_space, seats.action_space)
        self.metadata: dict[str, Any] = {"render_modes": [*SoloBatch.render_modes], "render_fps": 1}

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Takes effect at the next reset. One seed keys every table."""
        self._seed = None if seed is None else whole("seed", seed, 0)
        return [self._seed] * self.num_envs

    @property
    def np_random(self) -> np.random.Generator:
        return self._env.np_random

    @np_random.setter
    def np_random(self, rng: np.random.Generator) -> None:
        self._env.np_random = rng

    @property
    def np_random_seed(self) -> int:
        return self._env.np_random_seed

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """A position for every table to start from at the next reset."""
        if isinstance(options, list):
            raise TypeError("All tables share one position: give one dict, not a list.")
        self._start = deepcopy(options)

    def reset(self) -> Array:
        self._seats.reset(self._seed, self._start)
        self._seed = self._start = None
        self._returns[...] = self._lengths[...] = 0
        return self._seats.observe()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        rewards, finished, illegal = self._seats.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]  # SB3 wants one each
        if finished.any():
            self._report(np.flatnonzero(finished), infos)
            self._seats.restart(finished)
        for table in np.flatnonzero(illegal).tolist():
            infos[table]["illegal"] = True
        return self._seats.observe(), rewards, finished, infos

    def _report(self, tables: Array, infos: list[dict[str, Any]]) -> None:
        seats, elapsed = self._seats, round(time.time() - self._began, 6)
        columns = self._returns, self._lengths, seats.scores, seats.win_shares
        rows = zip(seats.observe()[tables], *(c[tables].tolist() for c in columns), strict=True)
        for table, (last, total, length, score, share) in zip(tables.tolist(), rows, strict=True):
            infos[table] = {
                "terminal_observation": last,
                "TimeLimit.truncated": False,
                "episode": {"r": total, "l": length, "t": elapsed},
                "is_success": share > 0,
                "score": score,
                "win_share": share,
            }
        self._returns[tables] = self._lengths[tables] = 0

    def action_masks(self) -> Array:
        return self._seats.masks()

    def decode_observation(self, observation: Array) -> dict[str, Array]:
        """The named pieces of any array of observations, in cards and counts."""
        return self._seats.decode_observation(observation)

    def decode_action(self, action: int, table: int = 0) -> Move:
        """What `action` would mean now."""
        return self._seats.decode_action(action, table)

    def get_images(self) -> Sequence[Array | None]:
        return [self._seats.render(table) for table in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """The first table only: a tile of thousands would be no use."""
        return self._seats.render()

    def close(self) -> None:
        self._seats.close()

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(self, attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise ValueError("The tables share one engine, so an attribute is set for all or none.")
        if attr_name in (*_OPTIONS, *vars(Rules()), "render_mode"):
            raise ValueError(f"{attr_name} is fixed when an env is made. Make a new one with it.")
        if attr_name != "opponents" and get_close_matches(attr_name, ["opponents"], cutoff=0.8):
            raise ValueError(unknown("attribute", attr_name, ["opponents"]))
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> Any:
        """`action_masks`, the one method that works table by table."""
        if method_name != "action_masks":
            raise AttributeError(f"The tables have no method {method_name!r}, only action_masks.")
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """It reports episodes as a Monitor does, and SB3 reads them only if it has one."""
        return [wrapper_class is Monitor] * len(list(self._get_indices(indices)))


class NimmtVecEnv(SeatsVecEnv):
    """The learner holds seat 0 of each table."""

    def __init__(self, n_envs: int, opponents: Opponents, **options: Any) -> None:
        solo = SoloBatch(n_envs, opponents, ["seed"], **options)
        super().__init__(solo, solo.tables, solo)

    @property
    def opponents(self) -> Opponents:
        """Set it to change them, from each table's next game on."""
        return self._seats.opponents

    @opponents.setter
    def opponents(self, opponents: Opponents) -> None:
        self._seats.opponents = opponents

    def view(self) -> View:
        """All that the learner may know at every table."""
        return self._seats.view()
