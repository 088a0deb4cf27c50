"""Symmetric Nash equilibria: mixtures against which no agent does better than their members."""

from itertools import combinations

import numpy as np
from scipy.optimize import root

from nimmt_agents.networks.agent import softmax
from nimmt_agents.populations.game import SymmetricGame
from nimmt_env.plumbing import Array

_RANDOM_STARTS = 300
_PRECISION = 1e6  # of the last logit equilibrium, with the payoffs scaled to a range of 1
_BIFURCATION = 1e-4  # a step so short may cross another path, as an exact symmetry makes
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

    def newton(point: Array, tangent: Array) -> tuple[Array, Array, Array, float]:
        """The step to the path, and there its tangent, that in `_place`s, and its orientation."""
        mixture, precision = softmax(point[:-1]), point[-1]
        fitness, covariance = game.fitness(mixture), np.diag(mixture) - np.outer(mixture, mixture)
        to_place = np.diag(last / np.hypot(1, precision))
        to_place[:-1, :-1] = covariance
        slopes = np.eye(game.size) - precision * game.jacobian(mixture) @ covariance
        jacobian = np.vstack([np.column_stack([slopes, -fitness]), tangent @ to_place])
        wanted = np.column_stack([np.append(precision * fitness - point[:-1], 0), last])
        step, onward = np.linalg.solve(jacobian, wanted).T
        onward /= np.linalg.norm(to_place @ onward)
        return step, onward, to_place @ onward, np.linalg.slogdet(jacobian)[0]

    point, length = np.zeros(game.size + 1), 0.25
    _, onward, tangent, orientation = newton(point, last)
    for _ in range(_MOST_STEPS):
        ahead = point + length * onward
        predicted = place = _place(ahead)
        for _ in range(5):
            found = newton(ahead, tangent)
            before, place = place, _place(ahead := ahead + found[0])
            if converged := abs(place - before).max() < 1e-7:
                break
        smooth = found[2] @ tangent > 0.98 and abs(place - predicted).max() < 0.02
        if not (converged and smooth and (found[3] == orientation or length < _BIFURCATION)):
            length /= 2
            continue
        point, (_, onward, tangent, orientation), length = ahead, found, min(2 * length, 1)
        if point[-1] > _PRECISION:
            exact = nearby(game, place[:-1])
            return place[:-1] if exact is None else exact
    raise ValueError("The path of logit equilibria was lost. Play other games, by the seed.")


def _place(point: Array) -> Array:
    """What lengths are measured in: the mixture, and about the log of the precision."""
    return np.append(softmax(point[:-1]), np.arcsinh(point[-1]))


def _scaled(game: SymmetricGame) -> SymmetricGame:
    """What all agents get alike in a composition changes no equilibrium."""
    leads = game.payoffs - game.payoffs.mean(axis=0)
    return game.with_payoffs(leads / (np.ptp(leads) or 1))
