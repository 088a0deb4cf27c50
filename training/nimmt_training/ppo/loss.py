"""PPO's loss, and the terms that a run adds to any loss."""

import torch
from torch import Tensor

from nimmt_training.config import Config
from nimmt_training.ppo.batch import Batch
from nimmt_training.ppo.policy import Outputs
from nimmt_training.recipe import MARGIN_COEF, VF_COEF

_LAST_TEACHER_COEF = 0.01  # it begins at 1


def ppo_loss(outputs: Outputs, batch: Batch, config: Config) -> Tensor:
    """The clipped policy loss, plus half the value loss, less the entropy bonus."""
    log_probs, advantage = outputs.logits.log_softmax(dim=1), batch.advantage
    if config.normalize_advantage:
        advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
    log_ratio = log_probs.gather(1, batch.action[:, None])[:, 0] - batch.log_prob
    ratio = log_ratio.clamp(max=20).exp()
    clipped = ratio.clamp(1 - config.clip_range, 1 + config.clip_range)
    policy_loss = -torch.minimum(advantage * ratio, advantage * clipped).mean()
    value_loss = (outputs.values - batch.returns).square().mean()
    entropy_loss = (log_probs.exp() * log_probs).sum(dim=1).mean()
    outputs.metrics.update(
        policy_gradient_loss=policy_loss,
        value_loss=value_loss,
        entropy_loss=entropy_loss,
        approx_kl=(ratio - 1 - log_ratio).mean(),
        clip_fraction=(ratio != clipped).float().mean(),
    )
    return policy_loss + VF_COEF * value_loss + config.entropy * entropy_loss


def margin_loss(outputs: Outputs, batch: Batch) -> Tensor:
    expected = outputs.extras["margins"].gather(1, batch.action[:, None])[:, 0]
    return MARGIN_COEF * (expected - batch.extras["margin_returns"]).square().mean()


def distillation_loss(outputs: Outputs, batch: Batch, config: Config, steps: int) -> Tensor:
    cross_entropy = -(batch.extras["teacher"] * outputs.logits.log_softmax(dim=1)).sum(dim=1)
    return _LAST_TEACHER_COEF ** (steps / config.teacher_steps) * cross_entropy.mean()
