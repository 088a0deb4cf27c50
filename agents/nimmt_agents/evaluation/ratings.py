"""Plackett-Luce ratings from the finishing orders of games, fitted by choix."""

import numpy as np

from nimmt_env.plumbing import Array

_RESAMPLES = 200
_PRIOR = 0.1  # a small fraction of a win and a loss each, so that no rating is infinite


def rate(
    seated: Array, scores: Array, agents: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Ratings with a mean of 0, and the half-widths of their 95% bootstrap intervals.

    `seated` and `scores` are (games, players). The model has no ties, so lots break them.
    """
    import choix

    order = np.lexsort((rng.random(scores.shape), scores))
    finishes = np.take_along_axis(seated, order, axis=1).tolist()
    games, alpha = len(finishes), _PRIOR / agents
    ratings = choix.ilsr_rankings(agents, finishes, alpha, max_iter=10_000, tol=1e-7)
    # A long run is resampled in part, and the spread is scaled to its length. From the full fit,
    # one step of the algorithm reaches a resample's fit closely enough.
    size = min(games, max(1000, 50 * agents))
    resampled = [
        choix.lsr_rankings(agents, [finishes[game] for game in drawn], alpha, ratings)
        for drawn in rng.integers(games, size=(_RESAMPLES, size)).tolist()
    ]
    return ratings, 1.972 * np.std(resampled, axis=0, ddof=1) * np.sqrt(size / games)
