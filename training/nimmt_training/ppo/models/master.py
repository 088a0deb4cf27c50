"""The master's network: the entity network, with a reward and two loss terms of its own."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nimmt_agents.networks import BeliefFeatures, Master, MasterGroups, Stored, potential
from nimmt_env import Tables, View
from nimmt_env.plumbing import Array
from nimmt_training.arrays import Arrays
from nimmt_training.ppo.batch import Batch
from nimmt_training.ppo.models.entity import EntityModel
from nimmt_training.recipe import MARGIN_COEF

_PHASE_ROW = [*MasterGroups.features["table"]].index("phase_row")
_BELIEF_COEF, _BELIEF_STRIDE = 0.05, 4  # so small a head needs only every fourth sample
_NEGATIVES = 11  # cards drawn from the deck, among which the belief must pick out one that is held


class _Forgetful(MasterGroups):
    """It misses one round in twelve, so that the master can also join a game late."""

    def observe(self, view: View) -> None:
        super().observe(view[(view.table + view.seat + 5 * view.round) % 12 > 0])


class MasterModel(EntityModel):
    observation, network = _Forgetful, Master

    def forward(self, obs: dict[str, Tensor]) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """Rows are scored only at a row choice, and the belief is only for training."""
        trunk, size = self.trunk(obs), len(obs["table"])
        cards, critic = trunk.head("card", "card_head")[:size], trunk.critic()[:size].float()
        rows = cards.new_zeros(size, self._config.rules.rows + 1, 2)  # the last is wait
        choosing = obs["table"][:, 0, _PHASE_ROW].nonzero()[:, 0]
        rows[choosing, :-1] = trunk.head("row", "row_head", choosing)
        logits, by_action = torch.cat([cards, rows], dim=1).float().unbind(dim=2)
        extras = {"margins": critic[:, 1:].expand_as(logits), "by_action": by_action}
        if self.training:
            some, next_seat = slice(0, size, _BELIEF_STRIDE), slice(1, 2)
            extras["belief"] = trunk.head("seat", "belief_head", some, next_seat)[:, 0].float()
        return logits, critic[:, 0], extras

    def potential(self, tables: Tables) -> Array:
        return potential(tables)[..., 0]

    def targets(self, view: View, hands: Array, rng: np.random.Generator) -> Arrays:
        """The belief features of a card that the next seat holds, and then of negatives."""
        entries, held = np.arange(len(view)), np.maximum((hands[:, 1] > 0).sum(axis=1), 1)
        cards = rng.integers(1, view.rules.cards + 1, (1 + _NEGATIVES, len(view)), np.uint8)
        cards[0] = hands[entries, 1, rng.integers(held)]
        features = BeliefFeatures(view, cards, others=1).numbered()[:, 0]
        return {"belief_features": features, "unseen": view.unseen[entries, cards].T}

    def auxiliary_loss(self, outputs: Any, batch: Batch) -> Tensor:
        """What the action added to the margin, as in a dueling network, and the belief."""
        by_action, extras = outputs.extras["by_action"], batch.extras
        usual = (batch.logits.exp() * by_action).sum(dim=1)
        added = by_action.gather(1, batch.action[:, None])[:, 0] - usual
        residual = extras["margin_returns"] - outputs.extras["margins"][:, 0].detach()

        features, unseen = (extras[k][::_BELIEF_STRIDE] for k in ("belief_features", "unseen"))
        logits = outputs.extras["belief"].gather(1, features.flatten(1).long()).view(features.shape)
        log_probs = logits.sum(dim=2).masked_fill(~unseen, -1e4).log_softmax(dim=1)
        belief_loss = -torch.mean(log_probs[:, 0] * unseen[:, 0])  # an empty hand teaches nothing
        return MARGIN_COEF * (added - residual).square().mean() + _BELIEF_COEF * belief_loss

    def export(self, weights: Arrays) -> Stored:
        return Master(weights, {"kind": "master", "temperature": self._config.temperature})
