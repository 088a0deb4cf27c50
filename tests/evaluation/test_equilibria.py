"""The solvers, on games with known answers. tests/openspiel compares them with OpenSpiel's."""

from itertools import product

import numpy as np
import pytest

from nimmt_agents.populations.alpha_rank import SIZE, alpha_rank, log_fixation
from nimmt_agents.populations.equilibria import equilibria
from nimmt_agents.populations.game import SymmetricGame, compositions, replicator_dynamics


def game_of(payoff, agents, players):
    others = compositions(agents, players - 1)
    return SymmetricGame(np.array([[payoff(i, o) for o in others] for i in range(agents)]), players)


def matrix(*rows):
    return SymmetricGame(np.array(rows, float), 2)


KNOWN = {
    "rock, paper, scissors": (matrix([0, -1, 1], [1, 0, -1], [-1, 1, 0]), [[1 / 3] * 3]),
    "with stakes": (matrix([0, -1, 2], [1, 0, -3], [-2, 3, 0]), [[1 / 2, 1 / 3, 1 / 6]]),
    "prisoner's dilemma": (matrix([3, 0], [5, 1]), [[0, 1]]),
    "hawk and dove": (matrix([-2, 2], [0, 1]), [[1 / 3, 2 / 3]]),
    "stag hunt: the safe one first": (matrix([4, 0], [3, 3]), [[0, 1], [1, 0], [0.75, 0.25]]),
    "twins": (matrix([0, 0, 1], [0, 0, 1], [-1, -1, 0]), [[0.5, 0.5, 0], [1, 0, 0], [0, 1, 0]]),
    # Volunteering costs 1 and is worth 8, so each of four shirks with probability (1/8)^(1/3).
    "volunteer's dilemma": (game_of(lambda i, o: 8 * (0 in o) if i else 7, 2, 4), [[0.5, 0.5]]),
    "unanimity": (
        game_of(lambda i, o: (1, 4)[i] * (o == (i, i)), 2, 3),
        [[0, 1], [1, 0], [2 / 3, 1 / 3]],
    ),
    "alone": (game_of(lambda i, o: (1, 3, 2)[i], 3, 1), [[0, 1, 0]]),
}


@pytest.mark.parametrize(("game", "answers"), KNOWN.values(), ids=KNOWN)
def test_every_equilibrium_is_found(game, answers):
    np.testing.assert_allclose(equilibria(game), answers, atol=1e-6)


@pytest.mark.parametrize(("agents", "players"), [(12, 2), (5, 3), (4, 4), (3, 6)])
def test_in_a_random_game_no_agent_gains_on_any_that_is_found(agents, players, rng):
    table = {(i, o): rng.normal() for i in range(agents) for o in compositions(agents, players - 1)}
    for mixture in equilibria(game_of(lambda *key: table[key], agents, players)):
        fitness = np.zeros(agents)
        for own, *others in product(range(agents), repeat=players):
            fitness[own] += mixture[others].prod() * table[own, tuple(sorted(others))]
        assert mixture.min() >= 0 and mixture.sum() == pytest.approx(1)
        assert fitness.max() - mixture @ fitness < 1e-6


def test_the_logit_path_is_followed_round_a_sharp_fold():
    team = [[-32.66, -34.94, -27.8, -44.82], [-34.94, -27.8, -44.82, -41.88]]
    game = SymmetricGame(np.array(team), 4)
    assert 0 < -np.diff(game.fitness(np.array([0.824, 0.176]))) < 0.01  # all but an equilibrium
    assert equilibria(game)[0].tolist() == [1, 0]


def test_fixation_is_that_of_the_birth_and_death_chain(rng):
    game = SymmetricGame(rng.normal(size=(2, 4)), 4)

    def fitness(own, mutants):
        seats = rng.hypergeometric(mutants - own, SIZE - 1 - mutants + own, 3, 40_000)
        return game.payoffs[own, seats].mean()

    chain = np.zeros((SIZE + 1, SIZE + 1))
    chain[0, 0] = chain[SIZE, SIZE] = 1
    for mutants in range(1, SIZE):
        up = 1 / (1 + np.exp(-0.2 * (fitness(1, mutants) - fitness(0, mutants))))
        chain[mutants, [mutants - 1, mutants + 1]] = 1 - up, up
    taken_over = np.linalg.matrix_power(chain, 2**20)[1, SIZE]
    assert np.exp(log_fixation(game, 0.2)[0, 1]) == pytest.approx(taken_over, rel=0.03)


def test_alpha_rank_follows_a_cycle_and_prefers_the_deeper_of_two_basins():
    np.testing.assert_allclose(alpha_rank(KNOWN["with stakes"][0]), [1 / 3] * 3)
    np.testing.assert_allclose(alpha_rank(KNOWN["unanimity"][0]), [0, 1], atol=1e-9)


def test_the_replicator_dynamics_of_a_constant_lead_are_logistic():
    times = np.linspace(0, 3, 7)
    path = replicator_dynamics(matrix([2, 2], [0, 0]), times)
    np.testing.assert_allclose(path[:, 0], 1 / (1 + np.exp(-2 * times)), atol=1e-6)
