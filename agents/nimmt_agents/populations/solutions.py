"""A population's equilibria and alpha-rank, and how far resampling its games moves them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nimmt_agents.populations.alpha_rank import alpha_rank
from nimmt_agents.populations.equilibria import equilibria, limiting_logit, nearby
from nimmt_agents.populations.game import SymmetricGame
from nimmt_agents.populations.results import Equilibrium
from nimmt_env.plumbing import Array


def solutions(game: SymmetricGame, resampled: Array, names: Sequence[str]) -> dict[str, Any]:
    """Those fields of a Population. `resampled` has the payoffs of each resample."""
    games = [game.with_payoffs(each) for each in resampled]

    def weights(mixture: Array) -> dict[str, float]:
        return dict(zip(names, mixture.round(9).tolist(), strict=True))

    def ranges(mixtures: Sequence[Array]) -> dict[str, list[float]]:
        bounds = np.quantile(mixtures, [0.025, 0.975], axis=0).round(9)
        return dict(zip(names, bounds.T.tolist(), strict=True))

    def followed(mixture: Array) -> Equilibrium:
        moved = (nearby(each, mixture) for each in games)
        alike = [e for e in moved if e is not None and np.array_equal(e > 0, mixture > 0)]
        recurs = len(alike) / len(games)
        return Equilibrium(weights=weights(mixture), range=ranges([mixture, *alike]), recurs=recurs)

    return {
        "equilibria": tuple(map(followed, equilibria(game))),
        "nash_range": ranges([*map(limiting_logit, games)]),
        "alpha_rank": weights(alpha_rank(game)),
        "alpha_rank_range": ranges([*map(alpha_rank, games)]),
    }
