"""A user's own torch module as an agent. Its file holds the weights, and none of the code."""

import os
from copy import deepcopy
from typing import Any

import numpy as np

from nimmt_agents.networks import Memory, Model, Recurrent, Stored
from nimmt_env import Rules, View
from nimmt_env.plumbing import Array
from nimmt_training.arrays import Arrays

PREFIX = "model/"  # of its arrays' names, which no name in a state dict can begin with


class ModuleAgent(Stored, Model):
    version = 5

    def __init__(self, policy: Any, weights: Arrays) -> None:
        header = {"kind": "module", "config": policy.config.to_dict()}
        Stored.__init__(self, {PREFIX + name: each for name, each in weights.items()}, header)
        Model.__init__(self, self._scores, deepcopy(policy.encoder), policy.config.actions, False)
        self._policy, self.model, self.name = policy, policy.model.eval(), policy.config.policy
        self.stateless = not (policy.memory_shape or hasattr(self.encoder, "observe"))
        self._checked = {policy.config.rules}

    def _scores(self, seen: tuple[Any, Rules], mask: Array, memory: Array | None = None) -> Any:
        obs, rules = seen
        found = self._policy.infer(obs, mask, memory, rules=rules)
        return found["logits"] if memory is None else (found["logits"], found["memory"])

    def rules_for(self, rules: Rules) -> Rules:
        return self._policy.rules_for(rules)

    def check(self, rules: Rules) -> None:
        super().check(rules)
        if rules not in self._checked:
            self._policy.check(rules)
            self._checked.add(rules)

    def inputs(self, view: View) -> tuple[Any, Array]:
        obs = self._policy.encode(self.encoder, view)
        return (obs, view.rules), self._policy.actions.mask(view)

    def observe(self, view: View) -> None:
        if hasattr(self.encoder, "observe"):
            with self._policy.observing():
                self.encoder.observe(view)

    def save(self, path: str | os.PathLike[str]) -> None:
        if np.allclose(found := self._policy.fingerprint(), self._policy.fingerprint()):
            self.header["fingerprint"] = found.round(5).tolist()  # or it has noise of its own
        super().save(path)


class RecurrentModuleAgent(ModuleAgent, Recurrent):
    def __init__(self, policy: Any, weights: Arrays) -> None:
        super().__init__(policy, weights)
        self.memory = Memory(policy.memory_shape)

    def observe(self, view: View) -> None:
        super().observe(view)
        Recurrent.observe(self, view)


def module_agent(policy: Any, weights: Arrays) -> ModuleAgent:
    return (RecurrentModuleAgent if policy.memory_shape else ModuleAgent)(policy, weights)
