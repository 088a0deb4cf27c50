"""The entity and the shared network as SB3 policies."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from nimmt_agents.networks import EntityAgent, EntityGroups, EntityPass, Reading, Stored
from nimmt_env import Rules, action_encoding, encoder
from nimmt_training.config import Config
from nimmt_training.ppo.models.entity import initial_parameters
from nimmt_training.ppo.models.packed import members_of
from nimmt_training.ppo.models.shared import SharedModel
from nimmt_training.ppo.tensors import arrays_of


class _Extractor(nn.Module):
    """Its `forward` gives the logits and the value themselves."""

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]


class _Entity(_Extractor):
    def __init__(self, width: int, rules: Rules) -> None:
        super().__init__()
        self.weights = nn.ParameterDict([*initial_parameters(EntityAgent, width).items()])
        self._rules = rules

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        pieces, groups = encoder("entities").decode(observations.cpu().numpy(), self._rules), {}
        for group, features in EntityGroups.features.items():
            values = [torch.as_tensor(pieces[f"{group}_{name}"]) for name in features]
            groups[group] = torch.stack(values, -1).reshape(len(observations), -1, len(features))
        members = members_of(groups, torch.float32)
        heads = EntityPass(dict(self.weights), members, EntityGroups.features).heads(self._rules)
        return heads.logits, heads.value[:, None]


class _Shared(_Extractor, SharedModel):
    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        self.dtype = torch.float32
        logits, values = super().forward(obs)
        return logits, values[:, None]


class _WholePolicy(MaskableActorCriticPolicy):
    own: dict[str, Any]  # its policy_kwargs

    def _extractor(self) -> nn.Module:
        raise NotImplementedError

    def _build(self, lr_schedule: Schedule) -> None:
        parts: dict[str, Any] = {"action_net": nn.Identity(), "value_net": nn.Identity()}
        for name, module in {"mlp_extractor": self._extractor(), **parts}.items():
            setattr(self, name, module)
        settings: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self.own


class EntityPolicy(_WholePolicy):
    """For MaskablePPO on the CPU, on raw observations of `observation="entities"`.

    `policy_kwargs` gives the env's `rules`, unless they are the base game's, and may set `width`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        rules: Rules | None = None,
        **keywords: Any,
    ) -> None:
        if "use_sde" in keywords:
            raise TypeError("EntityPolicy needs action masks: use sb3_contrib's MaskablePPO.")
        self.rules = rules = rules or Rules()
        self.own = {"width": width, "rules": rules}
        fitting = encoder("entities").space(rules), action_encoding("slot").space(rules)
        if (observation_space, action_space) != fitting:
            raise ValueError(
                "EntityPolicy needs an env with observation='entities' and the default slot "
                "actions, and that env's rules, as in policy_kwargs={'rules': env.rules}."
            )
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _extractor(self) -> nn.Module:
        return _Entity(**self.own)

    def agent(self) -> Stored:
        """SB3 does not train the margins, so it has no `values`."""
        weights = arrays_of(self.get_submodule("mlp_extractor.weights").state_dict())
        return EntityAgent(weights, {"kind": "entity", "margins": False})


class SharedPolicy(_WholePolicy):
    """For MaskablePPO on an env with `observation=Reading()`. One model plays 2-10 players.

    `policy_kwargs` may set `width`, and `read_opponents=False` to go with `Reading(False)`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        read_opponents: bool = True,
        **keywords: Any,
    ) -> None:
        fitting = Reading().space(Rules()), action_encoding("slot").space(Rules())
        if (observation_space, action_space) != fitting:
            raise ValueError(
                "SharedPolicy needs an env with observation=nimmt_training.Reading() and the "
                "default slot actions."
            )
        self.own = {"width": width, "read_opponents": read_opponents}
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _extractor(self) -> nn.Module:
        return _Shared(None, None, Config(policy="shared", **self.own))

    def agent(self) -> Stored:
        model: Any = self.mlp_extractor
        return model.export(arrays_of(model.state_dict()))


# So that no zip stores a private path.
EntityPolicy.__module__ = SharedPolicy.__module__ = "nimmt_training"
