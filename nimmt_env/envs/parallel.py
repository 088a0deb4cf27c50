"""The PettingZoo ParallelEnv: one table, with every player moving at once."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space
from pettingzoo import ParallelEnv

from nimmt_env.encodings.rewards import penalty
from nimmt_env.envs.core import RENDER_MODES, EnvCore, EnvMixin
from nimmt_env.play.moves import Move, action_number
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array, one_of, unknown

ByAgent = dict[str, Any]


class NimmtParallelEnv(EnvMixin, ParallelEnv):
    """A row choice is an extra step, in which the other players' one legal action is wait."""

    metadata = {  # noqa: RUF012
        "name": "nimmt_v0",
        "render_modes": RENDER_MODES,
        "render_fps": 1,
        "is_parallelizable": True,
    }

    def __init__(self, *, mask_in: str = "observation", **options: Any) -> None:
        self._mask_in_info = one_of("mask_in", mask_in, ("observation", "info")) == "info"
        self._core = core = EnvCore(1, ["mask_in"], None, **options)
        self.rules, self.render_mode = core.rules, core.render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(core.rules.players)]
        self.agents: list[str] = []
        self._masks = b""

        space: Space[Any] = core.observations.space
        if not self._mask_in_info:
            space = Dict(
                observation=space, action_mask=Box(0, 1, (core.checker.actions.size,), np.int8)
            )
        self.observation_spaces = {agent: deepcopy(space) for agent in self.possible_agents}
        self.action_spaces: dict[str, Discrete] = {
            agent: Discrete(core.checker.actions.size) for agent in self.possible_agents
        }
        box = core.observations.space
        low, high = (np.tile(bound.ravel(), core.rules.players) for bound in (box.low, box.high))
        self.state_space = Box(low, high, dtype=low.dtype.type)

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[self._known(agent)]

    def action_space(self, agent: str) -> Discrete:
        return self.action_spaces[self._known(agent)]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._core.dealer.reset(seed, options)
        self.agents = self.possible_agents[:]
        return self._report()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        agents = self.agents
        if not agents:
            raise RuntimeError("No game is in progress: call reset() first.")
        core = self._core
        moves, legal = self._gather(actions)
        illegal = None
        if legal:
            scored, finished = core.engine.apply(np.ndarray((len(moves), 1), "B", bytes(moves)))
        else:
            scored, finished, illegal = core.play(np.array([moves]))
        if core.reward is penalty:  # for one table, a list is quicker than an array
            rewards = [0 - bullheads for bullheads in scored.tolist()[0]]
        else:
            rewards = core.rewards(scored, finished).tolist()[0]
        observations, infos = self._report(illegal)
        over = finished.item()
        if over:
            self.agents = []
        rewarded = dict(zip(agents, rewards, strict=False))
        ended, cut_short = dict.fromkeys(agents, over), dict.fromkeys(agents, False)
        return observations, rewarded, ended, cut_short, infos

    def _gather(self, actions: Mapping[str, Any]) -> tuple[list[int], bool]:
        """The actions by seat, and whether the last masks show them to be legal slots."""
        if type(actions) is not dict and not isinstance(actions, Mapping):
            raise TypeError(f"Actions must be a dict by agent name, but got {actions!r}.")
        if not actions.keys() <= self.action_spaces.keys():
            for agent in actions:
                self._known(agent)
        moves, legal, masks = [], not self._core.checker.by_card, self._masks
        size, wait = self._core.engine.game.actions, self._core.engine.game.wait
        for seat, deciding in enumerate(self._core.engine.state.deciding.tobytes()):
            move = actions.get(agent := self.agents[seat]) if deciding else wait
            if type(move) is not int or not 0 <= move < size:
                move = action_number(move, agent)
                legal = legal and 0 <= move < size
            legal = legal and masks[seat * size + move] == 1
            moves.append(move)
        return moves, legal

    def _report(self, illegal: Array | None = None) -> tuple[ByAgent, ByAgent]:
        core, players = self._core, self.rules.players
        seen, masks = core.observations.of(players)[0], core.checker.masks()[0].view(np.int8)
        self._masks = masks.tobytes()
        replaced = [False] * players if illegal is None else illegal.tolist()[0]
        scores = core.engine.state.scores.tolist()
        observations: ByAgent = {}
        infos: ByAgent = {}
        for seat, agent in enumerate(self.possible_agents):
            infos[agent] = {"illegal": replaced[seat], "score": scores[seat][0]}
            if self._mask_in_info:
                observations[agent], infos[agent]["action_mask"] = seen[seat], masks[seat]
            else:
                observations[agent] = {"observation": seen[seat], "action_mask": masks[seat]}
        if self.render_mode == "human":
            self.render()
        return observations, infos

    def _known(self, agent: str) -> str:
        if agent not in self.possible_agents:
            raise ValueError(unknown("agent", agent, self.possible_agents))
        return agent

    def _seat(self, agent: str) -> int:
        return self.possible_agents.index(self._known(agent))

    def _check(self, agent: str, action: Any) -> None:
        """Raise now whatever `step` would raise about this action."""
        seat = self._seat(agent)
        if self._core.engine.state.deciding[seat, 0]:
            self._core.checker.check(np.array([[action_number(action, agent)]]), seat)

    def state(self) -> Array:
        """Every player's observation, from seat 0, in one flat array."""
        self._core.dealer.require_reset()
        return self._core.observations.of(self.rules.players).ravel()

    def view(self, agent: str) -> View:
        """All that `agent` may know, with a batch axis of one."""
        return self._core.view(self._seat(agent))

    def decode_action(self, action: int, agent: str) -> Move:
        """What `action` would mean for `agent` now."""
        return self._core.decode_action(action, self._seat(agent), 0)

    def render(self) -> Any:
        return self._core.render()
