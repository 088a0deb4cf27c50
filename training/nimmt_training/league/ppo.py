"""One update of proximal policy optimisation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nimmt_training.arrays import Arrays
from nimmt_training.league.games import log_chances
from nimmt_training.league.recipe import MARGIN_WEIGHT, MAX_GRADIENT, STATISTICS, VALUE_WEIGHT
from nimmt_training.league.trainee import Trainable, Trainee
from nimmt_training.runs.config import Config


class Losses(NamedTuple):
    total: Tensor
    value_loss: Tensor
    divergence: Tensor
    entropy: Tensor


def improve(
    trainee: Trainable,
    samples: Arrays,
    config: Config,
    loss_of: Callable[[Arrays], Losses],
    rate: Callable[[int], float],
    rng: np.random.Generator,
) -> tuple[int, dict[str, float]]:
    """Returns how many samples were used, and STATISTICS. `rate` takes the number seen so far."""
    total = len(samples["actions"])
    size, figures = min(config.batch_size, total), []
    used = total - total % size  # whole batches, since each length compiles kernels of its own
    for _ in range(config.epochs):
        for chosen in rng.permutation(total)[:used].reshape(-1, size):
            batch = {name: each.take(chosen, axis=0) for name, each in samples.items()}
            loss, *measured = loss_of(batch)
            figures.append([figure.item() for figure in measured])
            _descend(trainee, loss, rate(len(figures) * size))
    value_loss, divergence, spread = np.mean(figures, axis=0).tolist()
    returns = samples["returns"][:, 0].astype(float)
    explained = 1 - float(samples["advantages"].var(dtype=float) / (returns.var() + 1e-12))
    found = rate(used), value_loss, explained, divergence, spread
    return used, dict(zip(STATISTICS, found, strict=True))


def clipped_gain(change: Tensor, advantages: Tensor, clip: float) -> tuple[Tensor, Tensor]:
    """From how the moves' log chances have changed: PPO's gain, and the divergence, of each."""
    ratio = change.clamp(max=20).exp()
    gain = torch.minimum(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip))
    return gain, ratio - 1 - change


def plain_loss(trainee: Trainee, clip: float, bonus: float, batch: Arrays) -> Losses:
    logits, values, margins = trainee.judge(batch)
    actions, before, returns, advantages = (
        torch.as_tensor(batch[name]) for name in ("actions", "log_chance", "returns", "advantages")
    )
    chances, actions = log_chances(logits, batch["legal"]), actions[:, None]
    advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
    gain, divergence = clipped_gain(chances.gather(1, actions)[:, 0] - before, advantages, clip)
    entropy = -(chances.exp() * chances).sum(dim=1).mean()
    value_loss = (values - returns[:, 0]).square().mean()
    loss = VALUE_WEIGHT * value_loss - gain.mean() - bonus * entropy
    if margins is not None:
        loss += MARGIN_WEIGHT * (margins.gather(1, actions)[:, 0] - returns[:, 1]).square().mean()
    return Losses(loss, value_loss, divergence.mean(), entropy)


def _descend(trainee: Trainable, loss: Tensor, rate: float) -> None:
    trainee.module.zero_grad()
    loss.backward()
    length = torch.nn.utils.clip_grad_norm_(trainee.module.parameters(), MAX_GRADIENT, foreach=True)
    for optimiser in trainee.optimisers.values() if length.isfinite() else ():
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
