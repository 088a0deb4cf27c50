"""Symmetric Nash equilibria: mixtures against which no agent does better than their members."""

from itertools import combinations

import numpy as np
from scipy.optimize import root

from nimmt_agents.networks.agent import softmax
from nimmt_agents.populations.game import SymmetricGame
from nimmt_env.plumbing import Array

_RANDOM_STARTS = 300
_PRECISION = 1e6  # of the last logit equilibrium, with the payoffs scaled to a range of 1
_MOST_STEPS = 10_000
_TOLERANCE = 1e-8


def equilibria(game: SymmetricGame) -> list[Array]:
    """The limiting logit equilibrium, and then any others that Newton's method finds."""
    pure, rng = np.eye(game.size), np.random.default_rng(0)
    pairs = (sum(each) / 2 for each in combinations(pure, 2))
    shapes = np.geomspace(0.1, 2, _RANDOM_STARTS)
    found = [limiting_logit(game)]
    for start in (*pure, *pairs, *(rng.dirichlet([each] * game.size) for each in shapes)):
        mixture = nearby(game, np.asarray(start))
        if mixture is not None and not any(_one(game, mixture, each) for each in found):
            found.append(mixture)
    return [found[0], *sorted(found[1:], key=np.count_nonzero)]


def _one(game: SymmetricGame, a: Array, b: Array) -> bool:
    """They are the same, or two points of a continuum, as agents with equal payoffs make."""
    joined = np.array_equal(a > 0, b > 0) and _is_equilibrium(_scaled(game), 0.6 * a + 0.4 * b)
    return joined or abs(a - b).max() < 1e-3


def _is_equilibrium(game: SymmetricGame, mixture: Array) -> bool:
    fitness = game.fitness(mixture)
    return fitness.max() - fitness[mixture > 0].min() < _TOLERANCE


def nearby(game: SymmetricGame, start: Array) -> Array | None:
    """An equilibrium, if Newton's method gets to one from this mixture.

    Each agent has no weight or no shortfall, which is a root of the Fischer-Burmeister function.
    """
    game = _scaled(game)

    def residuals(point: Array) -> tuple[Array, Array]:
        mixture, value = point[:-1], point[-1]
        shortfall = value - game.fitness(mixture)
        norm = np.hypot(mixture, shortfall) + 1e-300
        by_weight, by_shortfall = 1 - mixture / norm, (1 - shortfall / norm)[:, None]
        slopes = np.diag(by_weight) - by_shortfall * game.jacobian(mixture)
        jacobian = np.vstack([np.hstack([slopes, by_shortfall]), [1] * game.size + [0]])
        return np.append(mixture + shortfall - norm, mixture.sum() - 1), jacobian

    guess = np.append(start, start @ game.fitness(start))
    mixture = root(residuals, guess, jac=True, method="lm", options={"maxiter": 60}).x[:-1]
    mixture = np.where(mixture > _TOLERANCE, mixture, 0)
    solved = abs(mixture.sum() - 1) < 1e-6 and _is_equilibrium(game, mixture)
    return mixture / mixture.sum() if solved else None


def limiting_logit(game: SymmetricGame) -> Array:
    """Follow the logit equilibria from equal weights as their noise dies away.

    This is the selection of McKelvey and Palfrey (1995). The path may turn back on itself, so it
    is traced by arc length. A point on it is the logits, and then the precision.
    """
    game, last = _scaled(game), np.eye(game.size + 1)[-1]

    def newton(point: Array, tangent: Array) -> tuple[Array, Array]:
        """The step back to the path, at right angles to `tangent`, and the new tangent."""
        mixture, precision = softmax(point[:-1]), point[-1]
        fitness, covariance = game.fitness(mixture), np.diag(mixture) - np.outer(mixture, mixture)
        slopes = np.eye(game.size) - precision * game.jacobian(mixture) @ covariance
        jacobian = np.vstack([np.column_stack([slopes, -fitness]), tangent])
        wanted = np.column_stack([np.append(precision * fitness - point[:-1], 0), last])
        step, onward = np.linalg.solve(jacobian, wanted).T
        return step, onward / np.linalg.norm(onward)

    point, length = np.zeros(game.size + 1), 0.5
    tangent = newton(point, last)[1]
    for _ in range(_MOST_STEPS):
        ahead = predicted = point + length * tangent
        for _ in range(4):
            step, onward = newton(ahead, tangent)
            ahead = ahead + step
            if converged := abs(step).max() < 1e-5:
                break
        mixtures = softmax(np.array([point, predicted, ahead])[:, :-1])
        smooth = onward @ tangent > 0.995 and np.ptp(mixtures, axis=0).max() < 0.1
        if not (smooth and converged):
            length /= 2
            continue
        point, tangent, length = ahead, onward, 2 * length
        if point[-1] > _PRECISION:
            exact = nearby(game, mixtures[2])
            return mixtures[2] if exact is None else exact
    raise ArithmeticError("The path of logit equilibria was lost. Play other games, by the seed.")


def _scaled(game: SymmetricGame) -> SymmetricGame:
    return game.with_payoffs(game.payoffs / (np.ptp(game.payoffs) or 1))
