"""Train a recurrent torch policy against `greedy`, then rank it in the arena.

python examples/recurrent_policy.py [--updates N] [--deals N]
"""

import gymnasium
import numpy as np
import torch
import typer
from torch import Tensor, nn

import nimmt_env
from nimmt_agents import Tournament, from_model, tournament

TABLES, WIDTH = 256, 32


class Policy(nn.Module):
    """Scores each card from its own ten features, in the light of a memory of the table."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.remember, self.advise = nn.GRUCell(features, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.read, self.score = nn.Linear(10, WIDTH), nn.Linear(WIDTH, 1)
        self.rest = nn.Linear(features + WIDTH, 6)  # four rows, wait, and the value

    def forward(self, obs: Tensor, mask: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, the value and the next memory."""
        memory = self.remember(obs, memory)
        cards = self.read(obs[:, :100].view(-1, 10, 10).mT) + self.advise(memory)[:, None]
        rest = self.rest(torch.cat([obs, memory], dim=1))
        logits = torch.cat([10 * self.score(cards.relu())[..., 0], rest[:, :-1]], dim=1)
        return logits.masked_fill(~mask, -1e9), rest[:, -1], memory


def train(updates: int) -> Policy:
    """Actor-critic, on one whole game at every table for each update."""
    torch.manual_seed(0)
    env = gymnasium.make_vec("Nimmt-v0", TABLES, opponents="greedy", illegal="raise")
    policy = Policy(nimmt_env.encoder("features").space(nimmt_env.Rules()).shape[0])
    optimiser = torch.optim.Adam(policy.parameters(), 3e-3)
    for update in range(updates):
        obs, info = env.reset(seed=1000 + update)
        memory, live, steps = torch.zeros(TABLES, WIDTH), torch.ones(TABLES, dtype=torch.bool), []
        while live.any():
            mask = torch.as_tensor(info["action_mask"]).bool()
            logits, value, memory = policy(torch.as_tensor(obs), mask, memory)
            choice = torch.distributions.Categorical(logits=logits)
            action = choice.sample()
            obs, reward, ended, _, info = env.step(action.numpy())
            steps.append((choice.log_prob(action), value, torch.as_tensor(reward / 5), live))
            live = live & ~torch.as_tensor(ended)

        loss, advantage, next_value = torch.zeros(()), torch.zeros(TABLES), torch.zeros(TABLES)
        for log_prob, value, scaled_reward, live in reversed(steps):
            advantage = (scaled_reward + next_value - value.detach() + 0.6 * advantage) * live
            error = (value - value.detach() - advantage) * live
            loss = loss + (0.5 * error**2 - log_prob * advantage).mean()
            next_value = value.detach() * live
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return policy


def main(updates: int = 400, deals: int = 1000) -> Tournament:
    policy = train(updates)

    @torch.no_grad()
    def recurrent(obs: np.ndarray, mask: np.ndarray, memory: np.ndarray) -> tuple[Tensor, Tensor]:
        logits, _, after = policy(*map(torch.as_tensor, (obs, mask, memory)))
        return logits, after

    ranked = tournament([from_model(recurrent, memory=WIDTH), "greedy", "random"], deals)
    for result in ranked.ranking:
        print(f"{result.agent:10} margin {result.margin:+.2f} ± {result.margin_ci:.2f}")
    return ranked


if __name__ == "__main__":
    typer.run(main)
