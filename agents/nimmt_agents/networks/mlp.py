"""A plain MLP, which is also what SB3's MlpPolicy exports to."""

from math import prod
from typing import Any

from nimmt_agents.networks.members import relu
from nimmt_agents.networks.normalised import Normalised, Statistics
from nimmt_agents.networks.stored import Stored, linear
from nimmt_env import Rules, action_encoding, encoder
from nimmt_env.plumbing import Array


def _tanh(values: Any) -> Any:
    return values.tanh() if hasattr(values, "tanh") else values.__array_namespace__().tanh(values)


_ACTIVATIONS = {"tanh": _tanh, "relu": relu}


class MlpAgent(Stored):
    """Layers `0`, `1`, ... on a named observation, which the header's statistics may normalise."""

    stateless = True
    rules: Rules

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.encoder, self.actions = encoder(header["observation"]), header["actions"]
        self.rules = Rules.from_dict(header["rules"])
        self._activation = _ACTIVATIONS[header["activation"]]
        if "statistics" in header:
            self.encoder = Normalised(self.encoder, Statistics(**header["statistics"]))
            self.version = 2

    @classmethod
    def describe(
        cls, rules: Rules, observation: str, actions: str, activation: str
    ) -> dict[str, Any]:
        encodings = {"observation": observation, "actions": actions}
        return {"kind": "mlp", "rules": rules.to_dict(), "activation": activation, **encodings}

    def check(self, rules: Rules) -> None:
        if not self._fits(rules):
            differing = [k for k, value in vars(rules).items() if value != getattr(self.rules, k)]
            wanted = ", ".join(f"{key}={getattr(self.rules, key)!r}" for key in differing)
            wanted = wanted or f"an earlier form of {rules.variant}"
            raise ValueError(
                f"This model was trained with {wanted}, and its observation does not fit these "
                "rules. Play it under its own rules, or train another."
            )
        super().check(rules)

    def _fits(self, rules: Rules) -> bool:
        """A house rule may be absent, or edited since, so the weights' own sizes count too."""
        observing = encoder(str(self.header["observation"]))
        if self.rules.loaded and observing.layout(rules) != observing.layout(self.rules):
            return False
        if not self.rules.is_house_rule:
            return True
        first, last = self.weights["0.weight"], self.weights[f"{len(self.weights) // 2 - 1}.weight"]
        sizes = prod(observing.space(rules).shape), action_encoding(self.actions).space(rules).n
        return sizes == (first.shape[1], len(last))

    def scores(self, observations: Array) -> Array:
        hidden = len(self.weights) // 2 - 1
        for depth in range(hidden):
            observations = self._activation(linear(self.weights, str(depth), observations))
        return linear(self.weights, str(hidden), observations)
