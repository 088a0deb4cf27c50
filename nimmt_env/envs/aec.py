"""The PettingZoo AEC form: players commit in seat order, and the table moves after the last."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from gymnasium.spaces import Discrete, Space
from pettingzoo import AECEnv

from nimmt_env.envs.core import EnvMixin
from nimmt_env.envs.parallel import ByAgent, NimmtParallelEnv
from nimmt_env.play.moves import Move
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array


class NimmtAECEnv(EnvMixin, AECEnv):
    """Refuses a bad action at the turn of the agent that sends it, so that it can try again.

    It is no `parallel_to_aec`, since wrappers end a game by writing into the dicts of `unwrapped`.
    """

    metadata = NimmtParallelEnv.metadata

    def __init__(self, **options: Any) -> None:
        self.env = env = NimmtParallelEnv(**options)
        self._core, self.rules, self.render_mode = env._core, env.rules, env.render_mode
        self.metadata, self.possible_agents = dict(self.metadata), env.possible_agents
        self.observation_spaces, self.action_spaces = env.observation_spaces, env.action_spaces
        self.state_space = env.state_space
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Space[Any]:
        return self.env.observation_space(agent)

    def action_space(self, agent: str) -> Discrete:
        return self.env.action_space(agent)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        self._observations, self.infos = self.env.reset(seed, options)
        self.agents, self.agent_selection = self.possible_agents[:], self.possible_agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._committed: ByAgent = {}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise RuntimeError("No game is in progress: call reset() first.")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise ValueError("The game is over: step each remaining agent with None.")
            return self._was_dead_step(None)
        self.env._check(agent, action)
        self._committed[agent], self._cumulative_rewards[agent] = action, 0.0
        following = (self.agents.index(agent) + 1) % len(self.agents)
        if following:
            self._clear_rewards()
        else:
            self._observations, *by_agent = self.env.step(self._committed)
            self.rewards, self.terminations, self.truncations, self.infos = by_agent
            self._accumulate_rewards()
        self.agent_selection = self.agents[following]

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._core.dealer.require_reset()
        return super().agent_iter(max_iter)

    def observe(self, agent: str) -> Any:
        self._core.dealer.require_reset()
        return deepcopy(self._observations[self.env._known(agent)])

    def last(self, observe: bool = True) -> Any:
        self._core.dealer.require_reset()
        return super().last(observe)

    def state(self) -> Array:
        return self.env.state()

    def view(self, agent: str) -> View:
        return self.env.view(agent)

    def decode_action(self, action: int, agent: str) -> Move:
        return self.env.decode_action(action, agent)

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()
