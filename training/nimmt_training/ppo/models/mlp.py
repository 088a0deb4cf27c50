"""Two ReLU layers for the policy, and two for the value."""

from typing import Any

from torch import Tensor, nn

from nimmt_agents.networks import MlpAgent, Stored
from nimmt_training.arrays import Arrays


def orthogonal(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class MlpModel(nn.Module):
    """Its layers have the names of those in SB3's MlpPolicy, so that the weights carry over."""

    def __init__(self, observation_space: Any, action_space: Any, config: Any) -> None:
        super().__init__()
        self._config, width, (inputs,) = config, config.width, observation_space.shape

        def hidden() -> nn.Module:
            return nn.Sequential(
                orthogonal(inputs, width), nn.ReLU(), orthogonal(width, width), nn.ReLU()
            )

        self.mlp_extractor = nn.ModuleDict({"policy_net": hidden(), "value_net": hidden()})
        self.action_net = orthogonal(width, int(action_space.n), 0.01)
        self.value_net = orthogonal(width, 1, 1)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        actor, critic = (hidden(obs) for hidden in self.mlp_extractor.values())
        return self.action_net(actor), self.value_net(critic)[:, 0]

    def export(self, weights: Arrays) -> Stored:
        """The agent has no critic. Weights that are an agent's already stay as they are."""
        layers = "mlp_extractor.policy_net.0", "mlp_extractor.policy_net.2", "action_net"
        actor = {
            f"{depth}.{part}": weights.get(f"{depth}.{part}", weights.get(f"{layer}.{part}"))
            for depth, layer in enumerate(layers)
            for part in ("weight", "bias")
        }
        config = self._config
        header = MlpAgent.describe(config.rules, config.observation, config.actions, "relu")
        return MlpAgent(actor, header)  # type: ignore[arg-type]
