"""The entity network as an SB3 policy."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from nimmt_agents.neural.entity.agent import EntityAgent
from nimmt_agents.neural.entity.network import ENTITIES, Members, judge, shapes
from nimmt_env import Rules, action_encoding
from nimmt_training.league import recipe
from nimmt_training.sb3.whole_policy import WholeNetwork, WholePolicy
from nimmt_training.tensors import arrays_of


def orthogonal(
    sizes: dict[str, tuple[int, int]], generator: torch.Generator | None
) -> nn.ParameterDict:
    weights = nn.ParameterDict()
    for name, shape in sizes.items():
        weights[name] = nn.init.orthogonal_(torch.empty(shape), recipe.gain(name, shape), generator)
    return weights


def fresh_weights(width: int, generator: torch.Generator | None = None) -> nn.ParameterDict:
    weights = orthogonal(shapes(width), generator)
    for group, started in recipe.started().items():
        weights[group].data.masked_fill_(torch.as_tensor(~started), 0)
    return weights


class _Network(WholeNetwork):
    def __init__(self, width: int, rules: Rules) -> None:
        super().__init__()
        self.weights, self._rules = fresh_weights(width), rules
        self.latent_dim_pi = len(ENTITIES.subjects(rules))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        pieces, groups = ENTITIES.decode(observations.cpu().numpy(), self._rules), {}
        for group, features in ENTITIES.features.items():
            values = [torch.as_tensor(pieces[f"{group}_{name}"]) for name in features]
            stacked = torch.stack(values, dim=-1).reshape(len(observations), -1, len(features))
            groups[group] = Members(torch, stacked.float())
        logits, _, value = judge(torch, dict(self.weights), groups, self._rules, torch.relu)
        return logits, value[:, None]


class EntityPolicy(WholePolicy):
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
        self.width, self.rules = width, rules or Rules()
        fitting = ENTITIES.space(self.rules), action_encoding("slot").space(self.rules)
        if (observation_space, action_space) != fitting:
            raise ValueError(
                "EntityPolicy needs an env with observation='entities' and the default slot "
                "actions, and that env's rules, as in policy_kwargs={'rules': env.rules}."
            )
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _network(self) -> WholeNetwork:
        return _Network(self.width, self.rules)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"width": self.width, "rules": self.rules}


def freeze_entity(policy: Any) -> EntityAgent:
    """SB3 does not train the margins, so the agent has no `values`."""
    header = {"kind": "entity", "margins": False}
    return EntityAgent(arrays_of(policy.mlp_extractor.weights), header)
