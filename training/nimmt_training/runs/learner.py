"""The learner of a run, whichever its policy, and the weights that it may start from."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, Protocol

from nimmt_agents.neural.stored import Stored
from nimmt_env import load_agent
from nimmt_training.arrays import Arrays
from nimmt_training.runs.config import LEAGUE_POLICIES, Config, is_unset

_EXTRAS = {
    "torch": ("train", ("torch", "sb3_contrib", "tensorboard", "threadpoolctl")),
    "jax": ("jax", ("jax", "optax", "tensorboard")),
}
_ENTITY_RATE, _FINE_TUNING_RATE = 4e-3, 2e-4
_WIN_SCALE = 4.0  # gives a win about the spread of a round's scaled bullheads


class Learner(Protocol):
    config: Config

    @property
    def steps(self) -> int: ...
    @property
    def statistics(self) -> dict[str, float]: ...
    def running(self, tell: Callable[[str], None]) -> AbstractContextManager[None]:
        """Holds the updates. Entering it does not count as training time."""

    def update(self, pace: float) -> None:
        """A run can be saved only between two of these. One may add no steps."""

    def agent(self) -> Stored: ...
    def sb3_model(self) -> Any:
        """None, if SB3 has no policy for it, or it was trained without torch."""

    def state(self) -> Arrays: ...
    def restore(self, arrays: Arrays) -> None: ...
    def close(self) -> None: ...


def require_extra(config: Config) -> None:
    extra, modules = _EXTRAS[config.trainer]
    if not all(map(find_spec, modules)):
        raise ValueError(
            f"Training needs this project's `{extra}` extra: pip install '.[{extra}]'."
        )


def learner_at(config: Config, steps: int) -> Any:
    """With fresh weights, for a checkpoint to replace. Neither trainer loads the other's extra."""
    require_extra(config)
    if config.trainer == "jax":
        from nimmt_training.jax.learner import JaxLearner

        return JaxLearner(config, steps)
    from nimmt_training.entity.trainee import EntityTrainee
    from nimmt_training.league.learner import LeagueLearner
    from nimmt_training.master.learner import MasterLearner
    from nimmt_training.sb3.learner import MlpLearner
    from nimmt_training.shared.trainee import SharedTrainee

    if config.policy == "mlp":
        return MlpLearner(config, steps)
    if config.policy == "master":
        return MasterLearner(config, steps)
    kinds: dict[str, Any] = {"shared": SharedTrainee, "entity": EntityTrainee}
    return LeagueLearner(kinds[config.policy], config, steps)


def new_learner(config: Config) -> Learner:
    """Its config has the settings that follow from the others, where those were left unset."""
    usual: dict[str, Any] = {}
    if config.policy == "entity":
        usual["learning_rate"] = _ENTITY_RATE
        usual |= {"reward_scale": _WIN_SCALE} if config.reward == "win" else {}
    if start := config.start and _start(config):
        usual |= {"width": start.width, "learning_rate": _FINE_TUNING_RATE}
    unset = {name: value for name, value in usual.items() if is_unset(getattr(config, name))}
    learner = learner_at(replace(config, **unset), 0)
    if start:
        learner.adopt(start)
    return learner


def _start(config: Config) -> Any:
    agent: Any = load_agent(str(config.start))
    kind = agent.header["kind"] if isinstance(agent, Stored) else None
    if kind != config.policy:
        remedy = f" To begin from it, set policy='{kind}'." * (kind in LEAGUE_POLICIES)
        raise ValueError(
            f"start must name the .npz of a network for policy='{config.policy}', which "
            f"{config.start} is not.{remedy}"
        )
    if not is_unset(config.width) and config.width != agent.width:
        raise ValueError(f"{config.start} has width {agent.width}, not {config.width}: omit width.")
    return agent
