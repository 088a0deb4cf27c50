"""The Gymnasium env: one player at one table, against opponents."""

from typing import Any

import gymnasium
import numpy as np

from nimmt_env.envs.host import RENDER_MODES
from nimmt_env.envs.solo import Opponents, SoloBatch
from nimmt_env.play.moves import Move, action_number
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array, whole


class NimmtEnv(gymnasium.Env[Array, Any]):
    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(self, *, opponents: Opponents = "greedy", **options: Any) -> None:
        self._solo = SoloBatch(1, opponents, **options)
        self._host = host = self._solo._host
        self.rules, self.render_mode = host.rules, host.render_mode
        self.observation_space = host.observations.space
        self.action_space = gymnasium.spaces.Discrete(host.referee.actions.size)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        seed = None if seed is None else whole("seed", seed, 0)
        self._solo.reset(seed, options)
        super().reset(seed=seed)
        return self._report(illegal=False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._solo.done[0]:
            raise RuntimeError("No game is in progress: call reset() first.")
        reward, finished, illegal = self._solo.step(np.array([action_number(action, "the agent")]))
        observation, info = self._report(illegal.item())
        if finished[0]:
            info["is_success"] = bool(info["win_share"] > 0)
        return observation, reward.item(), finished.item(), False, info

    def _report(self, illegal: bool) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._solo.observe()[0], {
            "action_mask": self.action_masks().view(np.int8),
            "illegal": illegal,
            "score": self._solo.scores.item(),
            "win_share": self._solo.win_shares.item(),
        }

    def action_masks(self) -> Array:
        return self._solo.masks()[0]

    def view(self) -> View:
        """All that the agent may know, with a batch axis of one."""
        return self._host.view(0)

    def decode_observation(self, observation: Array) -> dict[str, Array]:
        """The named pieces of an observation, in cards and counts."""
        return self._host.decode_observation(observation)

    def decode_action(self, action: int) -> Move:
        """What `action` would mean now."""
        return self._host.decode_action(action, 0, 0)

    def render(self) -> Any:
        return self._host.render(seat=0)

    def close(self) -> None:
        self._solo.close()

    def _repr_png_(self) -> bytes | None:
        return self._host.png(seat=0)
