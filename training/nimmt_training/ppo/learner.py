"""One update of any torch module: collect a rollout, then descend its loss in minibatches."""

import reprlib
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import signature
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from nimmt_agents.networks import Stored
from nimmt_training import recipe, user_code
from nimmt_training.arrays import Arrays, flatten, unflatten
from nimmt_training.config import Config
from nimmt_training.league import League
from nimmt_training.ppo.batch import Batch, minibatches
from nimmt_training.ppo.loss import distillation_loss, margin_loss, ppo_loss
from nimmt_training.ppo.policy import Policy
from nimmt_training.ppo.rollout import Collector
from nimmt_training.ppo.tensors import arrays_of, seeded, tensors_of
from nimmt_training.ppo.workers import RolloutWorkers, worker_count


class TorchLearner:
    def __init__(self, config: Config, league: League, seed: int) -> None:
        code = user_code.load(config.code)
        self.policy, self._rng = Policy(config, seed, code), np.random.default_rng(seed)
        self._loss_code = code.get("loss") or user_code.Code(ppo_loss)
        self._loss_name = f"The loss {user_code.name_of(config.loss)} of {self.policy.name}"
        workers = worker_count(config)
        self._threads = max(config.threads // 2, 1) if workers else config.threads
        self._collector = (RolloutWorkers if workers else Collector)(self.policy, league, seed)
        self.model = self.policy.model
        self.reset()
        _warn(self.policy)

    def update(self, config: Any, steps: int) -> tuple[int, dict[str, float]]:
        taught = bool(config.teacher) and steps < config.teacher_steps
        with seeded(int(self._rng.integers(2**63)), self.policy.device):  # for dropout and the like
            batches = self._collector.batches(taught)
            metrics = self._ppo_update(batches, config, steps)
        self._require_finite()
        advantage = torch.cat([each.advantage for each in batches])
        returns = torch.cat([each.returns for each in batches])
        unexplained = advantage.var(correction=0) / (returns.var(correction=0) + 1e-12)
        metrics["explained_variance"] = 1 - float(unexplained)
        metrics = {f"train/{name}": value for name, value in metrics.items()}
        if len(episodes := self._collector.episodes):
            reward, length = episodes.mean(axis=0).tolist()
            metrics |= {"rollout/ep_rew_mean": reward, "rollout/ep_len_mean": length}
        return sum(int((each.mask.sum(dim=1) > 1).sum()) for each in batches), metrics

    def _ppo_update(self, batches: list[Batch], config: Any, steps: int) -> dict[str, float]:
        model, history, seen = self.model.train(), defaultdict(list), steps
        for _ in range(config.epochs):
            for parts in minibatches(batches, config.batch_size, self._rng):
                model.zero_grad()
                metrics = self._backward(parts, config, steps)
                norm = torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.MAX_GRAD_NORM)
                if norm.isnan() or not metrics["loss"].isfinite():  # an overflow clips them to 0
                    what = "has a gradient that is" if metrics["loss"].isfinite() else "is"
                    raise user_code.NotFinite(f"{self._loss_name} {what} NaN or infinite.")
                seen += sum(map(len, parts))
                rate = config.learning_rate * min(recipe.warm_up(config, seen), 1)
                for optimizer in self._optimizers.values():
                    for group in optimizer.param_groups:
                        group["lr"] = rate
                    optimizer.step()
                for name, value in (metrics | {"grad_norm": norm}).items():
                    history[name].append(value)
        means = {name: float(torch.stack(values).mean()) for name, values in history.items()}
        return means | {"learning_rate": rate}

    def _backward(self, parts: list[Batch], config: Config, steps: int) -> dict[str, Tensor]:
        """The gradient of one minibatch, which has a part for each variant, and its metrics."""
        means: dict[str, Any] = defaultdict(float)
        for part in parts:
            loss, metrics = self._loss(part, config, steps)
            share = len(part) / sum(map(len, parts))
            with self._loss_code.running(self._loss_name):
                (share * loss).backward()
            for name, value in (metrics | {"loss": loss}).items():
                means[name] += share * torch.as_tensor(value).detach().float().mean()
        return means

    def _loss(self, batch: Batch, config: Config, steps: int) -> tuple[Tensor, dict[str, Any]]:
        outputs = self.policy(batch)
        with self._loss_code.running(self._loss_name):
            loss = self._loss_code.value(outputs, batch, config)
        if not (isinstance(loss, Tensor) and loss.ndim == 0 and loss.requires_grad):
            raise ValueError(
                f"{self._loss_name} must return a scalar tensor that has a gradient, such as a "
                f"mean over the batch, but returned {reprlib.repr(loss)}."
            )
        if "approx_kl" not in outputs.metrics:
            ppo_loss(outputs, batch, config)  # for its metrics
        if "margins" in outputs.extras:
            loss = loss + margin_loss(outputs, batch)
        if "teacher" in batch.extras:
            loss = loss + distillation_loss(outputs, batch, config, steps)
        if auxiliary_loss := self.policy.hook("auxiliary_loss"):
            loss = loss + auxiliary_loss(outputs, batch)
        return loss, outputs.metrics

    def _require_finite(self) -> None:
        """A buffer may hold an infinity, as an attention mask does."""
        spoilt = any(each.isnan().any() for each in self.model.buffers())
        if spoilt or not all(each.isfinite().all() for each in self.model.parameters()):
            raise user_code.NotFinite(f"The weights of {self.policy.name} became NaN or infinite.")

    @contextmanager
    def running(self, tell: Callable[[str], None]) -> Iterator[None]:
        if self.policy.device.type != "cpu":
            tell(f"Learning on the device {self.policy.device}.")
        before = torch.get_num_threads()
        torch.set_num_threads(self._threads)
        try:
            with threadpool_limits(1, "blas"):  # numpy's threads would only compete with torch's
                yield
        finally:
            torch.set_num_threads(before)

    def agent(self, weights: Arrays | None = None) -> Stored:
        return self.policy.agent(weights)

    def reset(self, weights: Arrays | None = None) -> None:
        if weights:
            self.policy.load(weights)
        if make := self.policy.hook("optimizers"):
            self._optimizers = make()
        else:
            parameters = self.model.parameters()
            self._optimizers = {"adam": torch.optim.Adam(parameters, eps=recipe.ADAM_EPSILON)}
        self._collector.restart()

    def state(self) -> Arrays:
        self._require_finite()
        arrays = flatten("policy", {0: arrays_of(self.model.state_dict())})
        for name, optimizer in self._optimizers.items():
            moments = optimizer.state_dict()["state"]
            arrays |= flatten(name, {index: arrays_of(each) for index, each in moments.items()})
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self.reset(unflatten("policy", arrays)[0])
        for name, optimizer in self._optimizers.items():
            state = {index: tensors_of(each) for index, each in unflatten(name, arrays).items()}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})

    def close(self) -> None:
        if isinstance(self._collector, RolloutWorkers):
            self._collector.close()


def _warn(policy: Policy) -> None:
    config = policy.config
    if config.needs_scores and not getattr(policy.encoder, "sees_scores", True):
        warnings.warn(
            f"{type(policy.encoder).__name__} does not show the scores, so a model on it cannot "
            "learn to play for a target or a win. Use policy='entity'.",
            stacklevel=2,
        )
    if config.width != 64 and "config" not in signature(type(policy.model)).parameters:
        warnings.warn(
            f"width={config.width} has no effect on the {policy.name}, which takes no config. "
            "Give it its own sizes in policy_kwargs.",
            stacklevel=2,
        )
    for layer in policy.model.modules():
        kind = type(layer).__name__
        if "BatchNorm" in kind or ("Dropout" in kind and vars(layer).get("p")):
            warnings.warn(
                f"The {kind} of {policy.name} acts otherwise in learning than in play, which "
                "distorts PPO's ratio. Prefer LayerNorm, and no dropout.",
                stacklevel=2,
            )
