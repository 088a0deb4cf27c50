"""What stock SB3 achieves: `python benchmarks/learning.py`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from timing import SEED, print_table

from nimmt_agents import evaluate
from nimmt_agents.evaluation.report import figures
from nimmt_training import export


def stock() -> None:
    model = MaskablePPO("MlpPolicy", gymnasium.make("nimmt_env:Nimmt-v0"), seed=0)

    def rows() -> Iterator[list[str]]:
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(3):
                model.learn(48 * 2048, reset_num_timesteps=False)
                export(model, agent := Path(folder, "agent.npz"))
                yield [f"{model.num_timesteps:,}", figures(evaluate(agent, seed=SEED))[0]]

    print_table("Stock MaskablePPO against three greedy", ["Steps", "Bullheads"], rows())


if __name__ == "__main__":
    torch.set_num_threads(1)
    stock()
