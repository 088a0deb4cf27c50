"""From what the network makes of each clue to who holds which card."""

import numpy as np
from scipy.special import softmax

from nimmt_agents.neural.master.clues import Clues
from nimmt_env import View
from nimmt_env.plumbing import Array

_SWEEPS = 50  # of scaling each hand to its size, and each card to at most one holder


def holdings(view: View, suspicions: Array) -> Array:
    """(N, others, cards + 1) chances, from the network's (N, seats, clues) `suspicions`."""
    clues, others = Clues(view).numbered(), suspicions[:, 1 : view.rules.players, None]
    logits = np.take_along_axis(others, clues, axis=3).sum(axis=3, dtype=float)
    chances = softmax(logits, axis=2) * view.unseen[:, None]
    held = (view.hand > 0).sum(axis=1)[:, None, None]
    some_in_no_hand = view.unseen_count[:, None, None] > held * (view.rules.players - 1)
    for _ in range(_SWEEPS):
        chances *= held / np.maximum(chances.sum(axis=2, keepdims=True), 1e-300)
        chances /= np.maximum(chances.sum(axis=1, keepdims=True), some_in_no_hand + 1e-300)
    return chances
