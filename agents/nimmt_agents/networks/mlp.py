"""A plain MLP, which is also what SB3's MlpPolicy exports to."""

from dataclasses import asdict
from typing import Any

from nimmt_agents.networks.members import relu
from nimmt_agents.networks.normalised import Normalised, Statistics
from nimmt_agents.networks.stored import Stored, linear
from nimmt_env import Rules, encoder
from nimmt_env.plumbing import Array

_ACTIVATIONS: dict[str, Any] = {"tanh": lambda x: x.__array_namespace__().tanh(x), "relu": relu}


class MlpAgent(Stored):
    """Layers `0`, `1`, ... on a named observation, which the header's statistics may normalise."""

    stateless = True

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.encoder, self.actions = encoder(header["observation"]), header["actions"]
        self.rules = Rules(**header["rules"])
        self._activation = _ACTIVATIONS[header["activation"]]
        if "statistics" in header:
            self.encoder = Normalised(self.encoder, Statistics(**header["statistics"]))
            self.version = 2

    @classmethod
    def describe(
        cls, rules: Rules, observation: str, actions: str, activation: str
    ) -> dict[str, Any]:
        encodings = {"observation": observation, "actions": actions}
        return {"kind": "mlp", "rules": asdict(rules), "activation": activation, **encodings}

    def check(self, rules: Rules) -> None:
        layout = encoder(str(self.header["observation"])).layout
        if layout(rules) != layout(self.rules):
            differing = [k for k, value in asdict(rules).items() if value != getattr(self.rules, k)]
            wanted = ", ".join(f"{key}={getattr(self.rules, key)!r}" for key in differing)
            raise ValueError(
                f"This model was trained with {wanted}, and its observation does not fit these "
                "rules. Play it under its own rules, or train another."
            )
        super().check(rules)

    def scores(self, observations: Array) -> Array:
        hidden = len(self.weights) // 2 - 1
        for depth in range(hidden):
            observations = self._activation(linear(self.weights, str(depth), observations))
        return linear(self.weights, str(hidden), observations)
