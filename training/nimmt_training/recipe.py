"""What the torch and the JAX trainer must agree on, beyond the config."""

from copy import copy
from typing import Any

import numpy as np

from nimmt_env.plumbing import Array
from nimmt_training.config import Config

VF_COEF, MARGIN_COEF, MAX_GRAD_NORM, ADAM_EPSILON = 0.5, 0.1, 0.5, 1e-5
NO_CHOICE = "These rules leave the learner no choice to make. Deal larger hands."
_WARM_UP = 64  # batches over which the rate rises, when there are weights to spoil
_RARE = (
    *("score_", "variant_", "win_", "to_target", "rounds_", "met", "earlier_"),
    *("game_", "saves", "turn_cost", "turn_gain"),
)


def scheduled(config: Config, progress_remaining: float, slowed: float = 1) -> Any:
    """A copy with the `learning_rate` and `entropy` of one update, which may be out of bounds."""
    left = min(1, 2 * progress_remaining)  # they fall over the second half
    rate, entropy = {
        "linear": (left, left),
        "sqrt": (1 - (1 - left) ** 0.5, 1 + left),  # fast at first, to leave time for fine steps
        "constant": (1, 1),
    }[str(config.schedule)]
    now: Any = copy(config)
    vars(now).update(learning_rate=now.learning_rate * rate / slowed, entropy=now.entropy * entropy)
    return now


def warm_up(config: Config, steps: Any) -> Any:
    """The share of the rate that applies after so many steps. It may be above 1."""
    return steps / (_WARM_UP * config.batch_size) if config.start else 1


def is_head(name: str) -> bool:
    """Of the entity network's matrices, Adam trains these, and Muon the others."""
    return name.endswith("_head")


def muon_scale(shape: tuple[int, ...]) -> float:
    """Brings Muon's steps to the usual size of Adam's, so that one rate serves both."""
    return 0.2 * max(shape) ** 0.5


def initial_weights(network: Any, width: int, rng: np.random.Generator) -> dict[str, Array]:
    """Orthogonal. Features that a run may never see start at 0, so that they stay harmless."""
    weights, common = {}, _without(network.encoder.features, *_RARE)
    for name, shape in network.shapes(width).items():
        left, _, right = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
        gain = 0.05 if is_head(name) else 1.2 * max(shape[1] / shape[0], 1) ** 0.5
        weights[name] = (left @ right * gain * common.get(name, 1)).astype(np.float32)
    return weights


def grad_masks(features: Any, config: Config) -> dict[str, Array]:
    """For the entity network. Scores that do not matter would be only noise."""
    return {} if config.needs_scores else _without(features, "score_")


def _without(features: Any, *prefixes: str) -> dict[str, Array]:
    """By group, a (features, 1) mask for its matrix."""
    return {
        group: np.array([[not name.startswith(prefixes)] for name in names])
        for group, names in features.items()
    }
