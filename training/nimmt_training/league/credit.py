"""Sharing out the rewards of a game among the choices that led to them."""

from typing import NamedTuple

import numpy as np

from nimmt_env.plumbing import Array
from nimmt_training.arrays import Arrays


class Step(NamedTuple):
    """Rewards, values and returns are pairs: the run's reward, and the margin within the round."""

    who: tuple[Array, ...]  # the tables and seats of the samples
    samples: Arrays
    rewards: Array  # tables, players, 2
    round_ended: Array  # tables


def credit(steps: list[Step], unfinished: Array, gamma: float, gae_lambda: float) -> None:
    """Add generalised advantages and returns, backwards along each seat's own choices.

    Where the game goes on, a seat's last choice only lends its value to those before it.
    """
    owed, ahead, advantage = memory = np.zeros((3, *steps[0].rewards.shape), np.float32)
    cut, discount = np.repeat(unfinished[:, None], owed.shape[1], 1), np.array([gamma, 1], "f4")
    for who, samples, rewards, round_ended in reversed(steps):
        memory[:, round_ended, :, 1] = 0
        owed += rewards
        if samples:
            later = discount * (ahead[who] + gae_lambda * advantage[who])
            gain = (owed[who] + later - samples["values"]) * ~cut[who][:, None]
            samples |= {"advantages": gain[:, 0], "returns": gain + samples["values"]}
            owed[who], ahead[who], advantage[who], cut[who] = 0, samples["values"], gain, False
