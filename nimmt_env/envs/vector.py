"""The Gymnasium VectorEnv: one engine for all tables, behaving as SyncVectorEnv does."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from nimmt_env.envs.host import RENDER_MODES
from nimmt_env.envs.opposition import Opponents
from nimmt_env.envs.solo import SeatZero, SoloBatch
from nimmt_env.play.moves import table_mask
from nimmt_env.plumbing import Array, one_of

Infos = dict[str, Any]


class NimmtVectorEnv(SeatZero, VectorEnv):
    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponents: Opponents = "greedy",
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._solo = solo = SoloBatch(num_envs, opponents, ["autoreset_mode"], **options)
        self._host, self.rules, self.render_mode = solo._host, solo.rules, solo.render_mode
        self._opposition = solo._opposition
        self.num_envs, self.single_action_space = solo.tables, solo.action_space
        self.single_observation_space = solo.observation_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Infos]:
        """`options["reset_mask"]` restarts only the tables that it marks."""
        tables = None
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            tables = table_mask("reset_mask", options.pop("reset_mask"), self.num_envs)
        self._solo.reset(seed, options, tables)
        super().reset(seed=int(seed) if isinstance(seed, Integral) else None)
        return self._observe(), self._infos(np.zeros(self.num_envs, bool), tables)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Infos]:
        self._host.dealer.require_reset()
        over = self._solo.done
        if self.autoreset_mode == AutoresetMode.DISABLED and over.any():
            raise RuntimeError(
                f"The game at table {over.argmax()} is over: "
                "call reset(options={'reset_mask': terminated}) first."
            )
        rewards, finished, illegal = self._solo.step(actions, over)
        final: Infos = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and finished.any():
            final = self._final(illegal, finished)
            over, illegal = finished, illegal & ~finished
        elif over.any():
            rewards[over] = 0
        if over.any():
            self._solo.restart(over)
        infos = self._infos(illegal) | final
        return self._observe(), rewards.astype(np.float64), finished, np.zeros_like(over), infos

    def _observe(self) -> Array:
        if self.render_mode == "human":
            self._host.render(seat=0)
        return self._solo.observe()

    def _infos(self, illegal: Array, tables: Array | None = None) -> Infos:
        solo, present = self._solo, np.ones(self.num_envs, bool) if tables is None else tables
        infos = {
            "action_mask": solo.masks().view(np.int8) * present[:, None],
            "illegal": illegal & present,
            "score": solo.scores * present,
            "win_share": solo.win_shares * present,
        }
        infos |= {f"_{key}": present.copy() for key in infos}
        if (ended := solo.done & present).any():
            infos |= {"is_success": infos["win_share"] > 0, "_is_success": ended}
        return infos

    def _final(self, illegal: Array, finished: Array) -> Infos:
        last = np.full(self.num_envs, None)
        last[finished] = np.fromiter(self._solo.observe()[finished], object)
        final = {"final_obs": last, "final_info": self._infos(illegal, finished)}
        return final | {f"_{key}": finished.copy() for key in final}

    def action_masks(self) -> Array:
        return self._solo.masks()

    def render(self) -> tuple[Any, ...]:
        """One frame per table, as Gymnasium asks: mind the cost at thousands of tables."""
        return tuple(self._host.render(0, table) for table in range(self.num_envs))

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_solo"):  # Gymnasium also closes an env that could not be made
            self._solo.close()
