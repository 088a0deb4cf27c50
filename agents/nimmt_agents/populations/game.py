"""A symmetric game in normal form, whose strategies are agents."""

from copy import copy
from itertools import combinations_with_replacement
from math import factorial

import numpy as np

from nimmt_env.plumbing import Array


def compositions(agents: int, seats: int) -> list[tuple[int, ...]]:
    """Every way to fill the seats, if their order does not matter."""
    return [*combinations_with_replacement(range(agents), seats)]


class SymmetricGame:
    """`payoffs` is (agents, compositions of the other seats), and here higher is better."""

    def __init__(self, payoffs: Array, players: int) -> None:
        self.payoffs, self.players, self.size = payoffs, players, len(payoffs)
        self._others = np.array(compositions(self.size, players - 1), int)  # compositions, seats
        self._seated = np.eye(self.size, dtype=int)[self._others]
        self.counts = self._seated.sum(axis=1)  # compositions, agents
        factorials = np.array([*map(factorial, range(players))])
        self._orders = factorials[-1] / factorials[self.counts].prod(axis=1)

    def with_payoffs(self, payoffs: Array) -> "SymmetricGame":
        game = copy(self)
        game.payoffs = payoffs
        return game

    def probs(self, mixture: Array) -> Array:
        """Of each composition, if every other seat is drawn from the mixture."""
        return self._orders * mixture[self._others].prod(axis=1)

    def fitness(self, mixture: Array) -> Array:
        """Each agent's expected payoff against the mixture."""
        return self.payoffs @ self.probs(mixture)

    def jacobian(self, mixture: Array) -> Array:
        """(agents, agents): of the fitness, by each weight."""
        own_seat = np.eye(self.players - 1, dtype=bool)
        rest = np.where(own_seat, 1, mixture[self._others][:, None]).prod(axis=2)
        return (self.payoffs * self._orders) @ (rest[:, None] @ self._seated)[:, 0]


def replicator_dynamics(game: SymmetricGame, times: Array) -> Array:
    """(times, agents): from equal weights, each grows by its fitness above the mean."""
    from scipy.integrate import solve_ivp
    from scipy.special import softmax

    def growth(_: float, logits: Array) -> Array:
        return game.fitness(softmax(logits))

    path = solve_ivp(growth, times[[0, -1]], np.zeros(game.size), t_eval=times, rtol=1e-8)
    return softmax(path.y.T, axis=1)
