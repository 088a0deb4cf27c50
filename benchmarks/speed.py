"""Speed, beside peers in the same run: `python benchmarks/speed.py [SECTION ...]`."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pyspiel
from pettingzoo.classic import rps_v2
from threadpoolctl import threadpool_limits
from timing import Work, print_table, random_play, rates, short

import nimmt_env

Row = tuple[object, ...]
PLOT = Path(__file__).parent.parent / "docs" / "images" / "throughput.png"


def goofspiel(observed: bool) -> Work:
    game, choose = pyspiel.load_game("goofspiel(players=4,num_cards=10)"), random.Random(0).choice

    def work() -> float:
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(choose(state.legal_actions()))
                continue
            for seat in range(4 * observed):
                state.observation_tensor(seat)
            state.apply_actions([choose(state.legal_actions(seat)) for seat in range(4)])
        return 10  # it plays the forced last turn by itself, which is counted in its favour

    return work


def views(tables: int, variant: str = "classic") -> list[nimmt_env.View]:
    """Seat 0's view at each turn of a round."""
    batch = nimmt_env.BatchEnv(tables, variant=variant, row_choice="cheapest", observation=None)
    batch.reset(seed=0)
    rng, seen = np.random.default_rng(0), []
    for _ in range(10):
        seen.append(batch.view(0))
        batch.step(batch.random_actions(rng))
    return seen


def playouts(threads: int = 1, policy: str = "random") -> Work:
    """Turns played out from every turn of a round, for every legal card."""
    rng, positions = np.random.default_rng(0), views(32)

    def work() -> float:
        for view in positions:
            nimmt_env.playouts(view, rng, 1024, policy=policy, backend="numba", threads=threads)
        return sum(len(view) * 1024 * (10 - turn) ** 2 for turn, view in enumerate(positions))

    return work


def parallel(env: Any) -> Work:
    choose = random.Random(0).choice
    env.reset(seed=0)

    def legal(observation: Any) -> Any:
        masked = isinstance(observation, dict)
        return observation["action_mask"].nonzero()[0].tolist() if masked else (0, 1, 2)

    def work() -> float:
        observations, steps = env.reset()[0], 0
        while env.agents:
            actions = {agent: choose(legal(observations[agent])) for agent in env.agents}
            observations, steps = env.step(actions)[0], steps + 1
        return steps

    return work


def single(env: Any) -> Work:
    choose = random.Random(0).choice
    env.reset(seed=0)

    def work() -> float:
        info, steps, over = env.reset()[1], 0, False
        while not over:
            legal = info["action_mask"].nonzero()[0].tolist() if info else (0, 1)
            *_, terminated, truncated, info = env.step(choose(legal))
            steps, over = steps + 1, terminated or truncated
        return steps

    return work


def peers() -> None:
    def batch(backend: str, tables: int, observed: bool, row_choice: str = "cheapest") -> Work:
        observation = "features" if observed else None
        return random_play(tables, backend=backend, observation=observation, row_choice=row_choice)

    bare, observed = ("Goofspiel", goofspiel(False)), ("Goofspiel, tensors", goofspiel(True))
    rps = "rps_v2", parallel(rps_v2.parallel_env())
    cart_pole = "CartPole-v1", single(gymnasium.make("CartPole-v1"))
    cases = [
        ("BatchEnv, numpy", batch("numpy", 16_000, False), bare),
        ("with observations", batch("numpy", 4000, True), observed),
        ("with the row choice", batch("numpy", 16_000, False, "agent"), bare),
        ("BatchEnv, numba", batch("numba", 16_000, False), bare),
        ("with observations", batch("numba", 4000, True), observed),
        ("with the row choice", batch("numba", 16_000, False, "agent"), bare),
        ("Random playouts, numba", playouts(), bare),
        ("One ParallelEnv, numba", parallel(nimmt_env.parallel_env(backend="numba")), rps),
        ("One ParallelEnv, numpy", parallel(nimmt_env.parallel_env(backend="numpy")), rps),
        ("One Gymnasium env", single(gymnasium.make("Nimmt-v0")), cart_pole),
    ]

    def rows() -> Iterator[Row]:
        for name, work, (peer, peer_work) in cases:
            ours, theirs = rates(work, peer_work)
            yield name, short(ours), f"{peer}: {short(theirs)}", f"{ours / theirs:.4g}x"

    print_table("Per CPU second", ["Work", "Ours", "Peer", "Ratio"], rows())


def threads() -> None:
    def large(count: int) -> Work:
        return random_play(100_000, backend="numba", observation=None, threads=count)

    def rows() -> Iterator[Row]:
        for name, make in (("Playouts", playouts), ("BatchEnv, 100,000 tables", large)):
            one, two = rates(make(1), make(2), clock=time.perf_counter)
            yield name, short(one), short(two), f"{two / one:.2f}x"

    print_table("Turns per second of wall time", ["Work", "One thread", "Two", "Ratio"], rows())


def agents() -> None:
    def deciding(name: str) -> Work:
        agent, rng = nimmt_env.load_agent(name), np.random.default_rng(0)
        tables = 50 if name.startswith("search") else 2000
        return lambda: sum(len(agent.act(view, rng)) for view in views(tables)[:9])

    names = "greedy", "heuristic", "champion", "master", "search", "search,policy=greedy"
    rows = ((f"`{name}`", f"{1e6 / rates(deciding(name))[0]:.1f}") for name in names)
    print_table("In a batch, forced moves left out", ["Agent", "Microseconds a move"], rows)


def compiling() -> None:
    script = (
        "import time, numpy, nimmt_env; rng = numpy.random.default_rng(); t = time.perf_counter()\n"
        "b = nimmt_env.BatchEnv(8); b.reset(); b.step(b.random_actions(rng))\n"
        "u = time.perf_counter(); nimmt_env.playouts(b.view(0), rng)\n"
        "print(f'{u - t:.1f} {time.perf_counter() - u:.1f}')"
    )
    with tempfile.TemporaryDirectory() as cache:
        command, env = [sys.executable, "-c", script], os.environ | {"NIMMT_CACHE_DIR": cache}
        rows = [
            (name, *subprocess.check_output(command, env=env, text=True).split())
            for name in ("Compiling", "From the disk cache")
        ]
    print_table("Seconds on first use", ["", "First step", "First playouts"], rows)


def plot() -> None:
    from nimmt_agents.evaluation.plots import Picture

    sizes, picture = [1, 10, 100, 1000, 4000, 16_000, 100_000], Picture(7, 4.2)
    axes = picture.subplots()
    for observed, style in ((False, "-"), (True, "--")):
        suffix = ", four observations" * observed
        for backend, colour in (("numba", "C0"), ("numpy", "C1")):
            options = {"observation": "features" if observed else None, "row_choice": "cheapest"}
            speeds = [
                rates(random_play(n, backend=backend, **options), seconds=0.03)[0] for n in sizes
            ]
            axes.loglog(
                sizes,
                speeds,
                colour + style,
                marker=".",
                label=backend.replace("numba", "compiled") + suffix,
            )
        peer = rates(goofspiel(observed))[0]
        axes.axhline(peer, color="grey", linestyle=style, label="Goofspiel" + suffix)
    axes.set(xlabel="Tables in the batch", ylabel="Table turns per CPU second")
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
    picture.savefig(PLOT)


if __name__ == "__main__":
    sections = {f.__name__: f for f in (peers, threads, agents, compiling, plot)}
    with threadpool_limits(1):
        for section in sys.argv[1:] or sections:
            sections[section]()
