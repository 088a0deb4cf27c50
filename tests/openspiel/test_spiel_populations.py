"""A population's solutions, and a pool's exploitability, against OpenSpiel's."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability, policy_aggregator
from open_spiel.python.algorithms.projected_replicator_dynamics import (
    projected_replicator_dynamics,
)
from open_spiel.python.egt import alpharank

from nimmt_agents import population
from nimmt_agents.populations.alpha_rank import SIZE, alpha_rank
from nimmt_agents.populations.equilibria import limiting_logit
from nimmt_agents.populations.game import SymmetricGame, compositions
from nimmt_env import openspiel


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("alpha", [0.01, 0.2])
def test_alpha_rank_of_pairwise_payoffs(players, alpha, rng):
    """At a larger table, each seat gets its mean against the others."""
    matrix, others = rng.normal(size=(4, 4)), np.array(compositions(4, players - 1))
    theirs = alpharank.compute([matrix], SIZE, alpha, use_local_selection_model=False)[2]
    ours = alpha_rank(SymmetricGame(matrix[:, others].mean(axis=2), players), alpha)
    np.testing.assert_allclose(ours, theirs, atol=1e-8)


def test_the_equilibrium_of_a_zero_sum_game_is_that_of_cfr(rng):
    matrix = (half := rng.normal(size=(5, 5))) - half.T
    game = pyspiel.convert_to_turn_based(pyspiel.create_matrix_game(matrix, -matrix))
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(3000):
        solver.evaluate_and_update_policy()
    theirs = solver.average_policy().action_probabilities(game.new_initial_state())
    ours = limiting_logit(SymmetricGame(matrix, 2))
    assert np.count_nonzero(ours) > 1
    np.testing.assert_allclose(ours, [theirs[each] for each in range(5)], atol=0.003)


def test_the_equilibria_of_a_real_table_hold_in_the_tensor_game():
    found = population(["greedy", "highest", "random"], 500, 0)
    tensors = [np.ascontiguousarray(-found.tensor().swapaxes(0, seat)) for seat in range(4)]
    game = pyspiel.convert_to_turn_based(pyspiel.create_tensor_game(tensors))
    assert len(found.equilibria) == 3
    for each in found.equilibria:
        states = pyspiel.UniformRandomPolicy(game).policy_table()
        policy = pyspiel.TabularPolicy({s: [*enumerate(each["weights"].values())] for s in states})
        assert pyspiel.nash_conv(game, policy) < 1e-6
    theirs = projected_replicator_dynamics(
        tensors, None, 2000, 0.01, average_over_last_n_strategies=1
    )
    np.testing.assert_allclose(theirs[0], [*found.nash.values()], atol=0.01)


def test_a_pools_exploitability_is_that_of_the_aggregated_policy():
    board, pool = {"cards": 5, "rows": 1}, {"lowest": 0.5, "highest": 0.3, "random": 0.2}
    game = openspiel.load_game(openspiel.boards()["tiny"], **board)
    policies = [openspiel.to_policy(each, game) for each in pool]
    aggregator = policy_aggregator.PolicyAggregator(game)
    mixed = aggregator.aggregate([0, 1], [policies] * 2, [[*pool.values()]] * 2)
    found = openspiel.exploitability(pool, **board)
    assert found.value == pytest.approx(exploitability.nash_conv(game, mixed) / 2)
    assert found.agent == "{lowest=0.5, highest=0.3, random=0.2}"
