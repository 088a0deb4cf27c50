"""JaxMARL's calling convention: dicts by agent, and a reset within the step that ends a game."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_env.jax import chance
from nimmt_env.jax.checks import integers
from nimmt_env.jax.env import AutoReset, Env
from nimmt_env.jax.state import State, tree_where

ByAgent = dict[str, Array]
Step = tuple[ByAgent, State, ByAgent, ByAgent, dict[str, Array]]


@dataclass(frozen=True)
class Discrete:
    """JaxMARL's spaces sample from a key, which Gymnasium's do not."""

    n: int
    shape, dtype = (), jnp.int32

    def sample(self, key: Array) -> Array:
        return jax.random.randint(key, (), 0, self.n, self.dtype)

    def contains(self, action: Array) -> Array:
        return jnp.logical_and(action >= 0, action < self.n)


@dataclass(frozen=True)
class Box:
    shape: tuple[int, ...]
    low, high, dtype = 0.0, 1.0, jnp.float32

    def sample(self, key: Array) -> Array:
        return jax.random.uniform(key, self.shape, self.dtype)

    def contains(self, observation: Array) -> Array:
        return jnp.all((observation >= self.low) & (observation <= self.high))


class JaxMARL:
    """After a step that ends a game, `get_obs(state.final)` gives its last observations."""

    name = "Nimmt"

    def __init__(self, env: Env) -> None:
        self.env = AutoReset(env)
        self._plain = Env(**vars(env))
        self.num_agents = env.rules.players
        self.agents = [f"player_{seat}" for seat in range(self.num_agents)]
        self.agent_classes = {"players": self.agents}
        self.observation_spaces = dict.fromkeys(self.agents, Box(env.observation_space.shape))
        self.action_spaces = dict.fromkeys(self.agents, Discrete(int(env.action_space.n)))

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Discrete:
        return self.action_spaces[agent]

    def reset(self, key: Array) -> tuple[ByAgent, State]:
        state = self.env.reset(key)
        return self.get_obs(state), state

    def step(
        self, key: Array, state: State, actions: ByAgent, reset_state: State | None = None
    ) -> Step:
        """`key` deals any round that this step begins. A new game may be `reset_state` instead."""
        state = self.env.step(state.replace(key=chance.table_key(key)), self._joined(actions))
        if reset_state is not None:
            report = {name: getattr(state, name) for name in ("reward", "done", "illegal", "final")}
            state = tree_where(state.done, reset_state.replace(**report), state)
        return self._told(state)

    def step_env(self, key: Array, state: State, actions: ByAgent) -> Step:
        """A step without the reset."""
        state = self._plain.step(state.replace(key=chance.table_key(key)), self._joined(actions))
        return self._told(state.replace(final=state))

    def get_obs(self, state: State) -> ByAgent:
        return self._by_agent(self.env.observe(state))

    def get_avail_actions(self, state: State) -> ByAgent:
        return self._by_agent(self.env.legal(state))

    get_legal_moves = get_avail_actions

    def _told(self, state: State) -> Step:
        rewards, dones = self._by_agent(state.reward), [*self.agents, "__all__"]
        infos = {"illegal": state.illegal}
        return self.get_obs(state), state, rewards, dict.fromkeys(dones, state.done), infos

    def _by_agent(self, values: Array) -> ByAgent:
        return dict(zip(self.agents, values, strict=True))

    def _joined(self, actions: Mapping[str, Any]) -> Array:
        if not isinstance(actions, Mapping) or set(self.agents) - set(actions):
            raise ValueError(f"Give a dict with an action for each of {', '.join(self.agents)}.")
        return jnp.stack([integers("Actions", actions[agent]).squeeze() for agent in self.agents])
