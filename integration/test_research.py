"""OpenSpiel's own solvers on our game, and learning from a data set. They take minutes."""

import pyspiel

import clone_champion
from nimmt_agents import evaluate
from nimmt_env.openspiel import boards, exploitability, load_game, to_agent
from support.spiel import searcher


def test_cfr_plus_solves_the_tiny_board():
    game = pyspiel.load_game("python_nimmt_turns(players=2,cards=7,rows=2,row_size=2,hand_size=2)")
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(25):
        solver.evaluate_and_update_policy()
    solved = pyspiel.exploitability(game, solver.average_policy())
    assert game.rules == boards()["tiny"]
    assert solved < 0.01
    assert abs(exploitability(to_agent(solver.average_policy(), game)).value - solved) < 1e-9


def test_is_mcts_beats_random_on_the_full_game():
    result = evaluate(to_agent(searcher(load_game(), 60)), "random", 15, rotate=False)
    assert result.margin + result.margin_ci < 0


def test_a_clone_of_the_champion_beats_greedy(tmp_path):
    result = clone_champion.main(2000, 500, tmp_path)
    assert result.margin + result.margin_ci < -1
