"""Clone `champion` from a data set of its decisions, then play the clone against `greedy`.

python examples/clone_champion.py [--games N] [--deals N] [--folder PATH]
"""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
import typer
from torch import Tensor, nn

from nimmt_agents import Result, evaluate, from_model, write_dataset

WIDTH, BATCH, EPOCHS = 64, 512, 3


class Clone(nn.Module):
    """Scores each card from its own ten features, in the light of the whole table."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.table = nn.Sequential(nn.Linear(features, WIDTH), nn.ReLU())
        self.read, self.advise = nn.Linear(10, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.score, self.rest = nn.Linear(WIDTH, 1), nn.Linear(WIDTH, 5)  # four rows, and wait

    def forward(self, obs: Tensor, mask: Tensor) -> Tensor:
        table = self.table(obs)
        cards = self.read(obs[:, :100].view(-1, 10, 10).mT) + self.advise(table)[:, None]
        logits = torch.cat([10 * self.score(cards.relu())[..., 0], self.rest(table)], dim=1)
        return logits.masked_fill(~mask, -1e9)


def read(shard: Path) -> list[Tensor]:
    """The observations, masks and actions of one shard. This needs nothing but pyarrow."""
    table = pq.read_table(shard, columns=["observation", "mask", "action"])
    return [torch.as_tensor(np.stack(column.to_numpy())) for column in table.columns]


def train(shards: list[Path]) -> Clone:
    """One shard at a time, so that a data set of any size will do."""
    torch.manual_seed(0)
    clone = Clone(read(shards[0])[0].shape[1])
    optimiser = torch.optim.Adam(clone.parameters(), 3e-3)
    for shard in shards * EPOCHS:
        obs, mask, action = read(shard)
        for rows in torch.randperm(len(obs)).split(BATCH):
            loss = nn.functional.cross_entropy(clone(obs[rows], mask[rows]), action[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return clone


def main(games: int = 10_000, deals: int = 5000, folder: Path = Path("champion-data")) -> Result:
    write_dataset(folder, "champion", games, progress=True)
    network = train(sorted(folder.glob("*.parquet")))

    @torch.no_grad()
    def clone(obs: np.ndarray, mask: np.ndarray) -> Tensor:
        return network(torch.as_tensor(obs), torch.as_tensor(mask))

    result = evaluate(from_model(clone), "greedy", deals)
    print(f"The clone's margin against greedy: {result.margin:+.2f} ± {result.margin_ci:.2f}")
    return result


if __name__ == "__main__":
    typer.run(main)
