"""The Gymnasium env: one player at one table, against opponents."""

from typing import Any

import gymnasium
import numpy as np

from nimmt_env.engine.state import Phase
from nimmt_env.envs.core import RENDER_MODES
from nimmt_env.envs.opposition import Opponents
from nimmt_env.envs.solo import SeatZero, SoloBatch
from nimmt_env.envs.specs import PlainSpec
from nimmt_env.play.moves import action_number
from nimmt_env.plumbing import Array, whole


class NimmtEnv(SeatZero, PlainSpec, gymnasium.Env[Array, Any]):
    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(self, *, opponents: Opponents = "greedy", **options: Any) -> None:
        self._solo = solo = SoloBatch(1, opponents, **options)
        self._core, self.rules, self.render_mode = solo._core, solo.rules, solo.render_mode
        self._opposition = solo._opposition
        self.observation_space, self.action_space = solo.observation_space, solo.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        seed = None if seed is None else whole("seed", seed, 0)
        self._solo.reset(seed, options)
        self._np_random = self.np_random  # where Gymnasium's checker looks
        return self._report(illegal=False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._core.engine.state.phase.item() == Phase.OVER:
            raise RuntimeError("No game is in progress: call reset() first.")
        reward, finished, illegal = self._solo.step(np.array([action_number(action, "the agent")]))
        observation, info = self._report(illegal.item())
        return observation, reward.item(), finished.item(), False, info

    def _report(self, illegal: bool) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        core, state = self._core, self._core.engine.state
        share = self._solo.win_shares.item() if state.phase.item() == Phase.OVER else 0.0
        return core.observations.of(1)[0, 0], {
            "action_mask": core.checker.masks()[0, 0].view(np.int8),
            "illegal": illegal,
            "score": state.scores.item(0),
            "win_share": share,
            "is_success": share > 0,
        }

    def action_masks(self) -> Array:
        return self._solo.masks()[0]

    def render(self) -> Any:
        return self._core.render(seat=0)

    def close(self) -> None:
        self._solo.close()
