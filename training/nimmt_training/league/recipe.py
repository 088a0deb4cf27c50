"""What the torch and the JAX trainer must agree on, beyond the config."""

import numpy as np

from nimmt_agents.neural.entity.network import ENTITIES
from nimmt_env.plumbing import Array

STATISTICS = "learning_rate", "value_loss", "explained_variance", "approx_kl", "entropy"
VALUE_WEIGHT, MARGIN_WEIGHT, MAX_GRADIENT, ADAM_EPSILON = 0.5, 0.1, 0.5, 1e-5
WARM_UP = 64  # batches over which the rate rises, when there are weights to spoil
NO_CHOICE = "These rules leave the learner no choice to make. Deal larger hands."


def is_head(name: str) -> bool:
    """Of the entity network's matrices, Adam trains these, and Muon the others."""
    return name.endswith("_head")


def gain(name: str, shape: tuple[int, int]) -> float:
    """Of a matrix's orthogonal start."""
    return 0.05 if is_head(name) else 1.2 * max(shape[1] / shape[0], 1) ** 0.5


def muon_scale(shape: tuple[int, ...]) -> float:
    """Brings Muon's steps to the usual size of Adam's, so that one rate serves both."""
    return 0.2 * max(shape) ** 0.5


def started() -> dict[str, Array]:
    """What a run never sees keeps a weight of 0, and so cannot upset the agent in other games."""
    return _without("score_", "variant_")


def heeded(needs_scores: bool) -> dict[str, Array]:
    """Masks for the gradients, since scores that do not matter would be only noise."""
    return {} if needs_scores else _without("score_")


def _without(*prefixes: str) -> dict[str, Array]:
    """By group, a (features, 1) mask for its matrix."""
    return {
        group: np.array([[not name.startswith(prefixes)] for name in features])
        for group, features in ENTITIES.features.items()
    }
