"""A learner in its league: it leaves snapshots of itself, and trains exploiters against itself."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from nimmt_agents.networks import Stored
from nimmt_env import load_agent
from nimmt_env.plumbing import require_extra, seed_key
from nimmt_training import recipe
from nimmt_training.arrays import Arrays, flatten, unflatten, without_prefix
from nimmt_training.config import POLICIES, Config
from nimmt_training.league import League


class Learner(Protocol):
    """What differs between torch and JAX."""

    model: Any  # the torch module, or None

    def running(self, tell: Callable[[str], None]) -> AbstractContextManager[None]:
        """Holds the updates. Entering it does not count as training time."""

    def update(self, config: Config, steps: int) -> tuple[int, dict[str, float]]:
        """One rollout and its training, by a scheduled config. Returns its steps and metrics."""

    def agent(self, weights: Arrays | None = None) -> Stored:
        """With the weights of another of its agents, or a copy of its own."""

    def reset(self, weights: Arrays | None = None) -> None:
        """Forget the optimiser's state, and take these weights of an agent."""

    def state(self) -> Arrays: ...
    def restore(self, arrays: Arrays) -> None: ...
    def close(self) -> None: ...


def passed(before: int, after: int, every: int | None) -> bool:
    return every is not None and after // every > before // every


def require_trainer(config: Config) -> None:
    if config.trainer == "jax":
        require_extra("jax", "jax", "optax", "tensorboard")
    else:
        require_extra("train", "torch", "sb3_contrib", "tensorboard", "threadpoolctl")


class LeagueTraining:
    """An exploiter borrows the learner, whose own state is put aside meanwhile."""

    def __init__(self, config: Config, resumed_at: int | None = None) -> None:
        """A new one has the weights of any `start`. A resumed one is yet to be restored."""
        require_trainer(config)
        self.config = config = config.resolved()
        self.steps = self._exploiter_steps = resumed_at or 0
        self.league = League(config)
        self._put_aside: Arrays = {}
        try:
            start = _start(config) if resumed_at is None else None
            self.learner = _learner(config, self.league, self.steps)
            if start:
                self.learner.reset(start.weights_for(config.rules))
        except BaseException:
            self.league.close()
            raise

    def update(self, progress_remaining: float = 1) -> dict[str, float]:
        """Returns the metrics. An unfinished exploiter is updated instead, which gives none."""
        if self.league.target:
            self._update_exploiter(progress_remaining)
            return {}
        config, before = recipe.scheduled(self.config, progress_remaining), self.steps
        steps, metrics = self.learner.update(config, before)
        self.steps += steps
        if "snapshots" in config.league and passed(before, self.steps, config.snapshot_every):
            self.league.add("snapshots", self.agent())
        if "exploiters" in config.league and passed(before, self.steps, config.exploiter_every):
            self._begin_exploiter(self.steps)
        return metrics

    def _begin_exploiter(self, steps: int) -> None:
        self._put_aside, self._exploiter_steps = self.learner.state(), steps
        self.league.target = self.learner.agent()
        self.learner.reset()

    def _update_exploiter(self, progress_remaining: float) -> None:
        config = recipe.scheduled(self.config, progress_remaining, slowed=2)
        self._exploiter_steps += self.learner.update(config, self._exploiter_steps)[0]
        if self._exploiter_steps >= self.steps + config.exploiter_steps:
            self.league.add("exploiters", self.learner.agent())
            self.league.target = None
            self.learner.restore(self._put_aside)

    def agent(self) -> Stored:
        target = self.league.target
        agent = self.learner.agent(target.weights if target else None)
        agent.training = self.config.training(self.steps)
        return agent

    def state(self) -> Arrays:
        arrays = self.learner.state()
        if self.league.target:
            arrays = self._put_aside | {f"exploiter_{name}": each for name, each in arrays.items()}
            arrays["exploiter/0/steps"] = np.array(self._exploiter_steps)
        for pool, members in self.league.pools.items():
            arrays |= flatten(pool, dict(enumerate(each.weights for each in members)))
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self.learner.restore(arrays)
        for pool, members in self.league.pools.items():
            members[:] = map(self.learner.agent, unflatten(pool, arrays).values())
        if "exploiter/0/steps" in arrays:
            self._begin_exploiter(int(arrays["exploiter/0/steps"]))
            self.learner.restore(without_prefix("exploiter_", arrays))

    def close(self) -> None:
        self.learner.close()
        self.league.close()


def _learner(config: Config, league: League, steps: int) -> Learner:
    """Neither trainer loads the other's extra. With `steps` in its seed, a resume deals anew."""
    seed = seed_key(config.seed, f"training from step {steps}") >> 32
    if config.trainer == "jax":
        from nimmt_training.jax.learner import JaxLearner

        return JaxLearner(config, league, seed)
    from nimmt_training.ppo.learner import TorchLearner

    return TorchLearner(config, league, seed)


def _start(config: Config) -> Stored | None:
    if not config.start:
        return None
    own = config.agent_code
    agent = load_agent(config.start, **own if config.start.endswith(".npz") else {})
    kind = agent.header["kind"] if isinstance(agent, Stored) else None
    if not isinstance(agent, Stored) or kind != ("module" if own else config.policy):
        remedy = f" To begin from it, set policy='{kind}'." * (kind in POLICIES[1:])
        raise ValueError(
            f"start must name the .npz of a network for policy='{config.to_dict()['policy']}', "
            f"which {config.start} is not.{remedy}"
        )
    if (width := getattr(agent, "width", config.width)) != config.width:
        raise ValueError(f"{config.start} has width {width}, not {config.width}: omit width.")
    return agent
