"""Speed beside another commit, in one run: `python benchmarks/release.py [COMMIT [WORK ...]]`.

Each version runs in a process of its own, and the two take turns.
"""

import copy
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium
import numpy as np
from speed import parallel, playouts, views
from timing import Work, print_table, random_play

import nimmt_env
from nimmt_agents import evaluate

ROOT, SPELLS = Path(__file__).parent.parent, 15


def once(call: Callable[[], object]) -> Work:
    return lambda: (call(), 1)[1]


def one_table() -> Any:
    return views(1)[0].sample(np.random.default_rng(0))


def rollout(sampled: bool) -> Work:
    view, start, rng = views(1)[0], one_table(), np.random.default_rng(0)
    again = getattr(start, "copy", lambda: copy.deepcopy(start))

    def play() -> None:
        tables = view.sample(rng) if sampled else again()
        while not tables.done.all():
            tables.step(tables.random_actions(rng))

    return once(play)


def copying(table: bool) -> Work:
    """Where Tables have no `copy`, the way to copy a table is to copy its env."""
    env, tables = nimmt_env.parallel_env(), one_table()
    env.reset(seed=0)
    return once(tables.copy if table and hasattr(tables, "copy") else lambda: copy.deepcopy(env))


def single_agent(tables: int) -> Work:
    env: Any = gymnasium.make_vec("Nimmt-v0", tables)
    env.reset(seed=0)
    return once(lambda: [env.step(env.action_masks().argmax(axis=1)) for _ in range(12)])


def among_masters() -> Work:
    """The README's example."""
    env: Any = gymnasium.make("Nimmt-v0", opponents="master", target=66)
    env.reset(seed=0)

    def play() -> None:
        for _ in range(10):
            if env.step(int(env.unwrapped.action_masks().argmax()))[2]:
                env.reset()

    return once(play)


def arena(agent: Any, deals: int, **rules: Any) -> Work:
    return once(lambda: evaluate(agent, "greedy", deals, **rules))


def training(policy: str) -> Work:
    from nimmt_training import Config, train

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            train(folder, Config(policy=policy, steps=50_000, evaluate_deals=2))

    return once(run)


def replaying() -> Work:
    games = ROOT / "tests" / "golden" / "samples" / "games-v1.jsonl"
    return once(lambda: list(nimmt_env.read_transitions(games)))


CASES: dict[str, Callable[[], Work]] = {
    "BatchEnv, numpy": lambda: random_play(16_000, backend="numpy", observation=None),
    "BatchEnv, numpy, observed": lambda: random_play(4000, backend="numpy"),
    "BatchEnv, numba": lambda: random_play(16_000, backend="numba", observation=None),
    "BatchEnv, numba, observed": lambda: random_play(4000, backend="numba"),
    "BatchEnv, numba, cheapest row": lambda: random_play(
        16_000, backend="numba", observation=None, row_choice="cheapest"
    ),
    "BatchEnv, jumping_cow": lambda: random_play(
        4000, variant="jumping_cow", row_choice="cheapest"
    ),
    "ParallelEnv, numba": lambda: parallel(nimmt_env.parallel_env(backend="numba")),
    "ParallelEnv, numpy": lambda: parallel(nimmt_env.parallel_env(backend="numpy")),
    "VectorEnv, 1 table": lambda: single_agent(1),
    "VectorEnv, 1,024 tables": lambda: single_agent(1024),
    "One env among masters": among_masters,
    "Playouts": playouts,
    "Playouts, greedy": lambda: playouts(policy="greedy"),
    "Arena, greedy": lambda: arena("greedy", 500),
    "Arena, heuristic in buffalo": lambda: arena("heuristic", 10, variant="buffalo"),
    "Arena, champion": lambda: arena("champion", 500),
    "Arena, a function": lambda: arena(lambda seat: max(seat.hand), 200),
    "Reading records": replaying,
    "Training, mlp": lambda: training("mlp"),
    "Training, shared": lambda: training("shared"),
    "Copying an env": lambda: copying(table=False),
    "Copying one table": lambda: copying(table=True),
    "Playing out one table": lambda: rollout(sampled=False),
    "Sampling and playing out one table": lambda: rollout(sampled=True),
}


def serve() -> None:
    """For each case named on standard input, print its rate over one short spell."""
    works: dict[str, Work] = {}
    for name in map(str.strip, sys.stdin):
        if name not in works:
            works[name] = CASES[name]()
            works[name]()
        began, units = time.process_time(), 0.0
        while (spent := time.process_time() - began) < 0.15:
            units += works[name]()
        print(units / spent, flush=True)


@contextmanager
def installed(commit: str) -> Iterator[dict[str, str]]:
    """The environment in which Python imports that commit."""
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target"]
        subprocess.run([*install, target := Path(old, "installed"), old], check=True)
        yield {"PYTHONPATH": str(target)}


def rows(commit: str, names: list[str]) -> Iterator[tuple[str, str]]:
    with ExitStack() as stack:
        old = stack.enter_context(installed(commit))
        how: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        servers: list[Any] = []
        for path in ({}, old):
            settings = os.environ | path | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            server = subprocess.Popen([sys.executable, __file__, "--serve"], env=settings, **how)
            servers.append(stack.enter_context(server))

        def rate(server: Any, name: str) -> float:
            print(name, file=server.stdin, flush=True)
            return float(server.stdout.readline())

        for name in names:
            ratios = [rate(servers[0], name) / rate(servers[1], name) for _ in range(SPELLS)]
            yield name, f"{median(ratios):.3g}x"


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    else:
        commit, *chosen = sys.argv[1:] or ["aba49a1"]
        print_table(
            f"Speed relative to {commit}", ["Work", "Ratio"], rows(commit, chosen or [*CASES])
        )
