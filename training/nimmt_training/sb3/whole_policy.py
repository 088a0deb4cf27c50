"""An SB3 policy around one network that gives the logits and the value itself."""

from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn


class WholeNetwork(nn.Module):
    """Its `forward` returns the logits and the value."""

    latent_dim_pi: int
    latent_dim_vf = 1

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]


class WholePolicy(MaskableActorCriticPolicy):
    def _network(self) -> WholeNetwork:
        raise NotImplementedError

    def _build(self, lr_schedule: Schedule) -> None:
        parts: dict[str, Any] = {"action_net": nn.Identity(), "value_net": nn.Identity()}
        for name, module in {"mlp_extractor": self._network(), **parts}.items():
            setattr(self, name, module)
        settings: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)
