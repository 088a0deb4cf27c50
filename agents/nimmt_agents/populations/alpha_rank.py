"""Alpha-rank (Omidshafiei et al., 2019) with a single population, at tables of any size."""

import numpy as np
from scipy.special import comb, logsumexp, softmax

from nimmt_agents.populations.game import SymmetricGame
from nimmt_env.plumbing import Array

SIZE, ALPHA = 50, 100.0  # of the population; and the strength of selection, per bullhead


def alpha_rank(game: SymmetricGame, alpha: float = ALPHA) -> Array:
    """The share of the time for which each agent makes up the whole population."""
    return _stationary(log_fixation(game, alpha))


def log_fixation(game: SymmetricGame, alpha: float) -> Array:
    """[resident, mutant]: the log of the probability that one mutant takes the population over."""
    others, agents = game.players - 1, np.arange(game.size)
    # [agent, rival, k]: its payoff where k of the other seats hold its like, and the rest the rival
    payoffs = np.zeros((game.size, game.size, game.players))
    for own, rival in np.ndindex(game.size, game.size):
        lines = np.flatnonzero(game.counts[:, [*{own, rival}]].sum(axis=1) == others)
        payoffs[own, rival, game.counts[lines, own]] = game.payoffs[own, lines]
    fellows, seated = np.arange(SIZE - 1)[:, None], np.arange(game.players)
    hypergeometric = comb(fellows, seated) * comb(SIZE - 1 - fellows, others - seated)
    fitness = payoffs @ (hypergeometric / comb(SIZE - 1, others)).T  # by the number of its fellows
    lead = fitness.swapaxes(0, 1) - fitness[..., ::-1]  # of the mutants, by their number
    logs = -np.logaddexp(0, logsumexp(-alpha * lead.cumsum(axis=2), axis=2))
    logs[agents, agents] = -np.inf
    return logs


def _stationary(log_rates: Array) -> Array:
    """By Grassmann, Taksar and Heyman's elimination. Many of the rates would underflow."""
    rates, logs = log_rates.copy(), np.zeros(len(log_rates))
    for last in range(len(rates) - 1, 0, -1):
        rates[:last, last] -= np.logaddexp.reduce(rates[last, :last])
        through = rates[:last, last, None] + rates[last, :last]
        rates[:last, :last] = np.logaddexp(rates[:last, :last], through)
    for state in range(1, len(rates)):
        logs[state] = np.logaddexp.reduce(logs[:state] + rates[:state, state])
    return softmax(logs)
