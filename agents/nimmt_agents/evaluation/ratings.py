"""Plackett-Luce ratings from the finishing orders of games, fitted by choix."""

import numpy as np

from nimmt_env.plumbing import Array

_RESAMPLES = 200
_PRIOR = 0.1  # a small fraction of a win and a loss each, so that no rating is infinite


def rate(
    seated: Array, scores: Array, agents: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Ratings with a mean of 0, and the half-widths of their 95% intervals.

    `seated` and `scores` are (games, players). The model has no ties, so they are broken at random.
    """
    import choix

    order = np.lexsort((rng.random(scores.shape), scores))
    finishes = (ranked := np.take_along_axis(seated, order, axis=1)).tolist()
    games, alpha = len(finishes), _PRIOR / agents
    ratings = choix.ilsr_rankings(agents, finishes, alpha, max_iter=10_000, tol=1e-7)
    # A long run is resampled in part, and the spread is scaled to its length. From the full fit,
    # one step of the algorithm reaches a resample's fit closely enough.
    size = min(games, max(1000, 50 * agents))
    resampled = [
        choix.lsr_rankings(agents, [finishes[game] for game in drawn], alpha, ratings)
        for drawn in rng.integers(games, size=(_RESAMPLES, size)).tolist()
    ]
    errors = np.std(resampled, axis=0, ddof=1) * np.sqrt(size / games)
    return ratings, 1.972 * np.maximum(errors, _least_errors(ranked, agents))


def _least_errors(ranked: Array, agents: int) -> Array:
    """A bootstrap cannot draw the upsets that the games lack, so it fails near a sweep.

    Log odds that rest on k upsets have a standard error of at least 1 / sqrt(k). Those outside the
    largest group whose members have all beaten each other, by some chain, have no bound at all.
    """
    from scipy.sparse.csgraph import connected_components

    ahead = np.zeros((agents, agents))
    np.add.at(ahead, tuple(ranked[:, seats] for seats in np.triu_indices(ranked.shape[1], 1)), 1)
    np.fill_diagonal(ahead, 0)
    groups = connected_components(ahead, connection="strong")[1]
    sizes = np.bincount(groups)[groups]
    bounded = (sizes == sizes.max()) & ((sizes == sizes.max()).sum() == sizes.max())
    upsets = np.minimum(ahead.sum(axis=0), ahead.sum(axis=1)).clip(1)
    return np.where(bounded, (1 - 1 / agents) / np.sqrt(upsets), np.inf)
