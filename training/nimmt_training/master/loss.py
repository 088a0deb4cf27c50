"""What the master's network is trained to do."""

import torch
from torch import Tensor

from nimmt_agents.neural.master.network import Mind
from nimmt_training.arrays import Arrays
from nimmt_training.league.games import log_chances
from nimmt_training.league.ppo import Losses, clipped_gain
from nimmt_training.tensors import tensors_of

_VALUE, _MARGIN, _BELIEF = 0.5, 0.1, 0.05  # their weights, beside the policy's 1


def losses(mind: Mind, batch: Arrays, clip: float, bonus: float, heed: float) -> Losses:
    """Credits keep their units, so at its best a logit is a move's worth over the entropy `bonus`.

    `heed` is the weight of the teacher's lesson, if the batch has one.
    """
    given, size = tensors_of(batch), len(batch["actions"])
    logits, margins, values = (each[:size].float() for each in mind.verdict())
    logs, pairs = log_chances(logits, batch["legal"]), given["actions"]
    change = logs.gather(1, pairs) - given["log_chances"]
    gain, divergence = clipped_gain(change, given["credits"], clip)
    entropy = -(logs.exp() * logs).sum(dim=1).mean()
    value_loss, own_margin = (values - given["returns"]).square().mean(dim=0)
    first, second = margins.gather(1, pairs).T
    by_move = (first - second - given["margin_contrast"]).square().mean()
    belief = _surprise(mind.suspicions()[:size, 1].float(), given["clues"], given["unseen"])
    total = _VALUE * value_loss + _MARGIN * (own_margin + by_move) + _BELIEF * belief
    total -= gain.sum(dim=1).mean() + bonus * entropy
    if "lesson" in given:
        total -= heed * (given["lesson"] * logs).sum(dim=1).mean()
    return Losses(total, value_loss, divergence[:, 0].mean(), entropy)


def _surprise(suspicions: Tensor, clues: Tensor, unseen: Tensor) -> Tensor:
    """At which of the unseen cards is the held one. That is the first, unless the hand is empty."""
    logits = suspicions.gather(1, clues.flatten(1).long()).view(clues.shape).sum(dim=2)
    logs = logits.masked_fill(~unseen, -1e4).log_softmax(dim=1)
    return -torch.mean(logs[:, 0] * unseen[:, 0])
