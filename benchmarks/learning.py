"""What training achieves: `python benchmarks/learning.py [SECTION ...]`."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from timing import SEED, print_table

from nimmt_agents import evaluate
from nimmt_agents.evaluation.report import figures
from nimmt_training import Config, export, train
from nimmt_training.runs.config import read_settings


def stock() -> None:
    model = MaskablePPO("MlpPolicy", gymnasium.make("nimmt_env:Nimmt-v0"), seed=0)

    def rows() -> Iterator[list[str]]:
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(3):
                model.learn(48 * 2048, reset_num_timesteps=False)
                export(model, agent := Path(folder, "agent.npz"))
                yield [f"{model.num_timesteps:,}", figures(evaluate(agent, seed=SEED))[0]]

    print_table("Stock MaskablePPO against three greedy", ["Steps", "Bullheads"], rows())


def reading() -> None:
    """The champion's league at tables of four, from scratch, with and without reading."""
    short = {"start": None, "steps": 6_000_000, "table_sizes": [4], "tables": 2048, "threads": 1}
    base = Config().updated(read_settings("champion") | short)
    fields = "random", "highest", "greedy", "heuristic", "selfplay", "zigzag", "runs"
    with tempfile.TemporaryDirectory() as folder:
        agents = [
            train(Path(folder, str(reads)), base.updated({"read_opponents": reads}))
            for reads in (False, True)
        ]
        rows = (
            [f"`{field}`", *(figures(evaluate(agent, field, 5000, SEED))[1] for agent in agents)]
            for field in fields
        )
        print_table("Margin after equal runs", ["Against three of", "Blind", "Reading"], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    sections = {f.__name__: f for f in (stock, reading)}
    for section in sys.argv[1:] or sections:
        sections[section]()
