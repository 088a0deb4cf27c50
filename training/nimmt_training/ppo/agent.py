"""A user's own torch module as an agent. Its file holds the weights, and none of the code."""

import os
from copy import deepcopy
from typing import Any

import numpy as np

from nimmt_agents.networks import Memory, Model, Recurrent, Stored, Training
from nimmt_env import Rules, Tables, View
from nimmt_env.plumbing import Array
from nimmt_training.arrays import Arrays

PREFIX = "model/"  # of its arrays' names, which no name in a state dict can begin with


class ModuleAgent(Stored, Model):
    version = 5

    def __init__(self, policy: Any, weights: Arrays) -> None:
        header = {"kind": "module", "config": policy.config.to_dict()}
        Stored.__init__(self, {PREFIX + name: each for name, each in weights.items()}, header)
        Model.__init__(self, self._scores, deepcopy(policy.encoder), policy.config.actions, False)
        self._policy, self.name, self.model = (
            policy,
            header["config"]["policy"],
            policy.model.eval(),
        )
        self.stateless = not (policy.memory_shape or hasattr(self.encoder, "observe"))
        self._checked = {policy.config.rules}

    def _scores(self, obs: Any, mask: Array, memory: Array | None = None) -> Any:
        found = self._policy.infer(obs, mask, memory)
        return found["logits"] if memory is None else (found["logits"], found["memory"])

    def check(self, rules: Rules) -> None:
        super().check(rules)
        if rules not in self._checked:
            self._policy.check(rules)
            self._checked.add(rules)

    def observe(self, view: View) -> None:
        if hasattr(self.encoder, "observe"):
            self.encoder.observe(view)

    def fingerprint(self) -> Array:
        """Its log-probabilities in a few fixed positions, by which changed code is noticed."""
        policy = self._policy
        tables = Tables.deal(4, 0, rules=policy.config.rules, backend="numpy")
        memory = np.zeros((4, *policy.memory_shape), np.float32) if policy.memory_shape else None
        observing, found = deepcopy(policy.encoder), []
        for _ in range(min(4, tables.rules.hand_size)):
            mask = policy.actions.mask(view := tables.view(0))
            outputs = policy.infer(policy.encode(observing, view), mask, memory)
            memory = outputs.get("memory")
            found += outputs["logits"][mask].tolist()
            tables.step(tables.legal.argmax(axis=2))
        return np.array(found)

    def save(self, path: str | os.PathLike[str], training: Training | None = None) -> None:
        if np.allclose(
            found := self.fingerprint(), self.fingerprint()
        ):  # or it has noise of its own
            self.header["fingerprint"] = found.round(5).tolist()
        super().save(path, training)


class RecurrentModuleAgent(ModuleAgent, Recurrent):
    def __init__(self, policy: Any, weights: Arrays) -> None:
        super().__init__(policy, weights)
        self.memory = Memory(policy.memory_shape)

    def observe(self, view: View) -> None:
        super().observe(view)
        Recurrent.observe(self, view)


def module_agent(policy: Any, weights: Arrays) -> ModuleAgent:
    return (RecurrentModuleAgent if policy.memory_shape else ModuleAgent)(policy, weights)
