"""The PettingZoo AEC form: players commit in seat order, and the table moves after the last."""

from copy import deepcopy
from typing import Any

from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from nimmt_env.envs.parallel import NimmtParallelEnv
from nimmt_env.play.moves import Move
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array


class NimmtAECEnv(parallel_to_aec_wrapper):
    """Refuses a bad action at the turn of the agent that sends it, so that it can try again."""

    env: NimmtParallelEnv

    def __init__(self, **options: Any) -> None:
        super().__init__(NimmtParallelEnv(**options))
        self.rules, self.state_space = self.env.rules, self.env.state_space
        self.agents: list[str] = []

    def step(self, action: Any) -> None:
        if not self.agents:
            raise RuntimeError("No game is in progress: call reset() first.")
        if not self.terminations[self.agent_selection]:
            self.env._check(self.agent_selection, action)
        elif action is not None:
            raise ValueError("The game is over: step each remaining agent with None.")
        super().step(action)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self.env._host.dealer.require_reset()
        return super().agent_iter(max_iter)

    def observe(self, agent: str) -> Any:
        self.env._host.dealer.require_reset()
        return deepcopy(super().observe(self.env._known(agent)))

    def last(self, observe: bool = True) -> Any:
        self.env._host.dealer.require_reset()
        return super().last(observe)

    def view(self, agent: str) -> View:
        return self.env.view(agent)

    def decode_observation(self, observation: Any) -> dict[str, Array]:
        return self.env.decode_observation(observation)

    def decode_action(self, action: int, agent: str) -> Move:
        return self.env.decode_action(action, agent)

    def _repr_png_(self) -> bytes | None:
        return self.env._repr_png_()
