"""The master's network: the entity network, with a reward and three loss terms of its own."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from nimmt_agents.networks import (
    BeliefFeatures,
    EntityPass,
    Master,
    MasterGroups,
    Stored,
    potential,
)
from nimmt_env import Rules, Tables, View
from nimmt_env.plumbing import Array
from nimmt_training.arrays import Arrays
from nimmt_training.ppo.batch import Batch
from nimmt_training.ppo.models.entity import EntityModel
from nimmt_training.recipe import MARGIN_COEF

_NAMING_A_ROW = [[*MasterGroups.features["table"]].index(f"phase_{k}") for k in ("row", "special")]
_SELF_PLAY_COEF, _SELF_PLAY_WEIGHT = 0.05, 8
_MAX_PRIOR = 3  # so that a league without self-play teaches it to expect none
_BELIEF_COEF, _BELIEF_STRIDE = 0.05, 4  # so small a head needs only every fourth sample
_NEGATIVES = 11  # cards drawn from the deck, among which the belief must pick out one that is held


class _Forgetful(MasterGroups):
    """It misses one round in twelve, so that the master can also join a game late."""

    def observe(self, view: View) -> None:
        super().observe(view[(view.table + view.seat + 5 * view.round) % 12 > 0])


class _Pass(EntityPass):
    """Rows are scored only where one may be named."""

    choosing: Tensor

    def by_action(self, group: str) -> Any:
        if group != "row":
            return super().by_action(group)
        some = self.head(group, "row_head", self.choosing)
        rows = some.new_zeros(self.size, *some.shape[1:])
        return rows.index_copy(0, self.choosing, some)


class MasterModel(EntityModel):
    observation, network = _Forgetful, Master
    forced_moves = True  # so that it has values at the last card too

    def forward(
        self, obs: dict[str, Tensor], rules: Rules | None = None
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """The belief is only for training."""
        trunk, size = self.trunk(obs, _Pass), len(obs["table"])
        trunk.choosing = obs["table"][:, 0, _NAMING_A_ROW].any(dim=1).nonzero()[:, 0]
        heads = *trunk.heads(rules or self._config.rules), trunk.table_head("self_play_head")
        logits, value, margin, by_action, self_play = (each[:size].float() for each in heads)
        extras = {
            "margins": margin[:, None].expand_as(logits),
            "by_action": by_action,
            "self_play_values": self_play[:, 0],
            "self_play_margins": self_play[:, 1:2].expand_as(logits),
            "self_play_logit": self_play[:, 2],
        }
        if self.training:
            some, next_seat = slice(0, size, _BELIEF_STRIDE), slice(1, 2)
            extras["belief"] = trunk.head("seat", "belief_head", some, next_seat)[:, 0].float()
        return logits, value, extras

    def potential(self, tables: Tables) -> Array:
        return potential(tables)[..., 0]

    def targets(self, view: View, hands: Array, rng: np.random.Generator) -> Arrays:
        """The belief features of a card that the next seat holds, and then of negatives."""
        entries, hand = np.arange(len(view)), hands[:, 1 % view.rules.players]
        cards = rng.integers(1, view.rules.cards + 1, (1 + _NEGATIVES, len(view)), np.uint8)
        cards[0] = hand[entries, rng.integers(np.maximum((hand > 0).sum(axis=1), 1))]
        features = BeliefFeatures(view.columns, cards, others=1).numbered()[:, 0]
        hidden = view.unseen[entries, cards].T & ("draft" not in view.rules.actions)
        return {"belief_features": features, "unseen": hidden}

    def auxiliary_loss(self, outputs: Any, batch: Batch) -> Tensor:
        outputs.metrics["self_play_loss"] = self_play_loss = _self_play_loss(outputs, batch)
        return (
            MARGIN_COEF * _dueling_loss(outputs, batch)
            + _BELIEF_COEF * _belief_loss(outputs, batch)
            + _SELF_PLAY_COEF * self_play_loss
        )

    def export(self, weights: Arrays) -> Stored:
        return Master(weights, {"kind": "master", "temperature": self._config.temperature})


def _dueling_loss(outputs: Any, batch: Batch) -> Tensor:
    """What each action adds to the margin is learnt apart, from what the critic did not foresee.

    Self-play weighs most: weak opponents let a mistake pass, and a review must not.
    """
    by_action, played = outputs.extras["by_action"], batch.extras["played"]
    made, usual = by_action.gather(1, played[:, None]), batch.logits.exp() * by_action
    residual = batch.extras["played_returns"] - outputs.extras["margins"][:, 0].detach()
    errors = (made[:, 0] - usual.sum(dim=1) - residual).square()
    return torch.where(batch.self_play, _SELF_PLAY_WEIGHT * errors, errors).mean()


def _self_play_loss(outputs: Any, batch: Batch) -> Tensor:
    """The league's odds of self-play at each table size are given, so it learns the evidence."""
    seats = batch.obs["seat"][:, :, 0].sum(dim=1).long()
    counts = 1 + torch.bincount(2 * seats + batch.self_play, minlength=2 * int(seats.max()) + 2)
    prior = (counts[1::2] / counts[::2]).log().clamp(-_MAX_PRIOR, _MAX_PRIOR)[seats]
    logits = outputs.extras["self_play_logit"] + prior
    return binary_cross_entropy_with_logits(logits, batch.self_play.float())


def _belief_loss(outputs: Any, batch: Batch) -> Tensor:
    features, unseen = (batch.extras[k][::_BELIEF_STRIDE] for k in ("belief_features", "unseen"))
    logits = outputs.extras["belief"].gather(1, features.flatten(1).long()).view(features.shape)
    log_probs = logits.sum(dim=2).masked_fill(~unseen, -1e4).log_softmax(dim=1)
    return -torch.mean(log_probs[:, 0] * unseen[:, 0])  # a hand with no hidden card teaches nothing
