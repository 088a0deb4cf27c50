"""A user's own modules, encoder, loss and callback. Tests name this file, or import from it."""

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

import nimmt_training


class Net(nn.Module):
    def __init__(self, observation_space, action_space, hidden=16):
        super().__init__()
        size = spaces.flatdim(observation_space)
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(size, hidden), nn.Tanh())
        self.actor, self.critic = nn.Linear(hidden, action_space.n), nn.Linear(hidden, 1)
        self.register_buffer("header", torch.tensor(-np.inf))  # as an attention mask holds

    def heads(self, hidden):
        return self.actor(hidden), self.critic(hidden)[:, 0]

    def forward(self, obs):
        return self.heads(self.body(obs))


class Recurrent(Net):
    memory_shape = (2, 16)

    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.cell = nn.LSTMCell(16, 16)

    def forward(self, obs, memory):
        hidden, cell = self.cell(self.body(obs), memory.unbind(dim=1))
        return *self.heads(hidden), torch.stack([hidden, cell], dim=1)


class Hand:
    """Doubles, in two dimensions."""

    def space(self, rules):
        return spaces.Box(0, 1, (2, rules.hand_size))

    def encode(self, view):
        return np.stack([view.hand / 104, view.outlook.cost / 30], axis=1)


def squared(outputs, batch, config):
    outputs.metrics["size"] = size = outputs.logits[batch.mask].square().mean()
    return nimmt_training.ppo_loss(outputs, batch, config) + size


def stop(update):
    update.stop()
