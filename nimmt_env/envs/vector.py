"""The Gymnasium VectorEnv: one engine for all tables, behaving as SyncVectorEnv does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from nimmt_env.envs.core import RENDER_MODES
from nimmt_env.envs.opposition import Opponents
from nimmt_env.envs.solo import SoloBatch
from nimmt_env.envs.specs import PlainSpec
from nimmt_env.envs.sub_envs import SubEnvs
from nimmt_env.play.moves import table_mask
from nimmt_env.plumbing import Array, one_of, whole

Infos = dict[str, Any]
_KEYWORDS = "autoreset_mode", "max_episode_steps"
_RENDER_MODES = [*RENDER_MODES, "ansi_list", "rgb_array_list"]


class _Solo(SoloBatch):
    _copies = 2.5  # a batched Box holds the bounds of every table


class NimmtVectorEnv(SubEnvs, PlainSpec, VectorEnv):
    metadata = {"render_modes": _RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponents: Opponents = "greedy",
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        unlimited = max_episode_steps in (None, -1)  # as in gymnasium.make
        self._limit = None if unlimited else whole("max_episode_steps", max_episode_steps, 1)
        if render_mode is not None:
            one_of("render_mode", render_mode, _RENDER_MODES)
            options["render_mode"] = render_mode.removesuffix("_list")
        self._solo = solo = _Solo(num_envs, opponents, _KEYWORDS, **options)
        self._core, self.rules, self.render_mode = solo._core, solo.rules, render_mode
        self._opposition, self._notes = solo._opposition, {}
        self.num_envs, self.single_action_space = solo.tables, solo.action_space
        self.single_observation_space = solo.observation_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._steps = np.zeros(self.num_envs, np.int64)  # of each episode, if there is a limit
        self._frames: list[list[Any]] | None = None  # by table, in the list modes
        if render_mode != solo.render_mode:
            self._frames = [[] for _ in range(self.num_envs)]

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Infos]:
        """`options["reset_mask"]` restarts only the tables that it marks."""
        tables = None
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            tables = table_mask("reset_mask", options.pop("reset_mask"), self.num_envs)
        self._solo.reset(seed, options, tables)
        begun = np.ones(self.num_envs, bool) if tables is None else tables
        self._steps[begun] = 0
        self._collect_frames(begun, begun)
        return self._observe(), self._infos(np.zeros(self.num_envs, bool), tables)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Infos]:
        self._core.dealer.require_reset()
        over = self._solo.done
        if self._limit:
            over = over | (self._steps >= self._limit)
        if self.autoreset_mode == AutoresetMode.DISABLED and over.any():
            raise RuntimeError(
                f"The game at table {over.argmax()} is over: "
                "call reset(options={'reset_mask': terminated | truncated}) first."
            )
        rewards, finished, illegal = self._solo.step(actions, over)
        ended, truncated = finished, np.zeros_like(over)
        if self._limit:
            self._steps += 1
            truncated = (self._steps == self._limit) & ~over
            ended = finished | truncated
        final: Infos = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and ended.any():
            final = self._final(illegal, ended)
            over, illegal = ended, illegal & ~ended
        elif over.any():
            rewards[over] = 0
        if over.any():
            self._solo.restart(over)
            self._steps[over] = 0
        self._collect_frames(over)
        infos = self._infos(illegal) | final
        return self._observe(), rewards.astype(np.float64), finished, truncated, infos

    def _collect_frames(self, begun: Array, tables: Array | None = None) -> None:
        """Draw the masked `tables`, or all. As in RenderCollection, a game starts a new list."""
        if self._frames is None:
            return
        for table in range(self.num_envs) if tables is None else np.flatnonzero(tables).tolist():
            if begun[table]:
                self._frames[table] = []
            self._frames[table].append(self._solo.render(table))

    def _observe(self) -> Array:
        if self.render_mode == "human":
            self._core.render(seat=0)
        return self._solo.observe()

    def _infos(self, illegal: Array, tables: Array | None = None) -> Infos:
        solo, present = self._solo, np.ones(self.num_envs, bool) if tables is None else tables
        infos = {
            "action_mask": solo.masks().view(np.int8) * present[:, None],
            "illegal": illegal & present,
            "score": solo.scores * present,
            "win_share": solo.win_shares * present,
        }
        infos["is_success"] = infos["win_share"] > 0
        return infos | {f"_{key}": present.copy() for key in infos}

    def _final(self, illegal: Array, finished: Array) -> Infos:
        last = np.full(self.num_envs, None)
        last[finished] = np.fromiter(self._solo.observe()[finished], object)
        final = {"final_obs": last, "final_info": self._infos(illegal, finished)}
        return final | {f"_{key}": finished.copy() for key in final}

    def action_masks(self) -> Array:
        return self._solo.masks()

    def render(self) -> tuple[Any, ...]:
        """A frame per table, or those since the last call: mind the cost at thousands of tables."""
        if self._frames is None:
            return tuple(self._core.render(0, table) for table in range(self.num_envs))
        self._core.dealer.require_reset()
        frames, self._frames = self._frames, [[] for _ in self._frames]
        return tuple(frames)

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_solo"):  # Gymnasium also closes an env that could not be made
            self._solo.close()
