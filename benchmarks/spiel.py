"""OpenSpiel's figures: `python benchmarks/spiel.py [SECTION ...]`."""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts
from open_spiel.python.games import block_dominoes  # noqa: F401  # which registers it
from timing import SEED, Work, print_table, rates, short

from nimmt_agents import evaluate
from nimmt_env import Rules, openspiel

Row = tuple[object, ...]


def random_play(name: str) -> Work:
    """Players' decisions. The deal takes its time, but neither it nor a wait is counted."""
    game, rng = pyspiel.load_game(name), random.Random(0)
    seats, wait = range(game.num_players()), Rules().actions["wait"].start

    def work() -> float:
        state, moves = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                outcomes, probs = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(rng.choices(outcomes, probs)[0])
            elif state.is_simultaneous_node():
                state.apply_actions(actions := [rng.choice(state.legal_actions(s)) for s in seats])
                moves += len(actions) - actions.count(wait)
            else:
                state.apply_action(rng.choice(state.legal_actions()))
                moves += 1
        return moves

    return work


def cloning(name: str) -> Work:
    state = pyspiel.load_game(name).new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    return lambda: len([state.clone() for _ in range(100)])


def speed() -> Iterator[Row]:
    names = "python_block_dominoes", "python_nimmt", "python_nimmt_turns"
    moves, clones = (rates(*map(work, names)) for work in (random_play, cloning))
    for name, moved, cloned in zip(names, moves, clones, strict=True):
        yield name, short(moved), f"{moved / moves[0]:.2f}x", f"{cloned / clones[0]:.0f}x"


def cfr() -> Iterator[Row]:
    game, began = openspiel.load_game(openspiel.boards()["tiny"]), time.process_time()
    solver = pyspiel.CFRPlusSolver(game)
    for iterations in range(1, 41):
        solver.evaluate_and_update_policy()
        if iterations % 10 == 0:
            gain = pyspiel.exploitability(game, solver.average_policy())
            yield iterations, f"{gain:.4f}", f"{time.process_time() - began:.0f}"


def search() -> Iterator[Row]:
    game, rng = openspiel.load_game(), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 10, 100, random_state=rng)
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, rng.rand))
    result = evaluate(openspiel.to_agent(bot), "random", 50, SEED, rotate=False)
    yield "random", f"{result.margin:+.2f} ± {result.margin_ci:.2f}"


def learned() -> Iterator[Row]:
    for board, rules in openspiel.boards().items():
        for agent in ("random", "greedy", "heuristic"):
            began, exact = time.process_time(), openspiel.exploitability(agent, board)
            seconds = f"{time.process_time() - began:.0f}"
            with tempfile.TemporaryDirectory() as run:
                flags = [f"--set={name}={value}" for name, value in vars(rules).items() if value]
                command = Path(sys.executable).with_name("nimmt-train"), "--exploit", agent, *flags
                training = "--minutes", "1", "--set", "threads=1", "--run", run
                subprocess.run([*command, *training], check=True, capture_output=True)
                found = evaluate(Path(run, "agent.npz"), agent, 200_000, SEED, rules=rules)
            size = f"{exact.deals:,} / {exact.information_states:,} / {exact.nodes:,}"
            gain = f"{-found.margin:.3f} ± {found.margin_ci:.3f}"
            share = f"{-found.margin / exact.value:.0%}"
            yield board, size, agent, seconds, f"{exact.value:.4f}", gain, share


SECTIONS = {
    "speed": (speed, "Game", "Moves a second", "Ratio", "Clones"),
    "cfr": (cfr, "Iterations", "Exploitability", "Seconds"),
    "search": (search, "IS-MCTS against", "Margin"),
    "learned": (learned, "Board", "Size", "Agent", "Seconds", "Exact", "Learned", "Share"),
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        rows, *columns = SECTIONS[section]
        print_table(section, columns, rows())  # type: ignore[operator, arg-type]
