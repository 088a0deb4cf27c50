"""From the network's belief logits to who holds which card."""

import numpy as np

from nimmt_agents.networks.agent import softmax
from nimmt_agents.networks.master.belief_features import BeliefFeatures
from nimmt_env import View
from nimmt_env.plumbing import Array

_SWEEPS = 50  # of scaling each hand to its size, and each card to at most one holder


def card_probs(view: View, belief_logits: Array) -> Array:
    """(N, others, cards + 1) probabilities, from a logit for each seat and feature's value."""
    values, others = BeliefFeatures(view).numbered(), belief_logits[:, 1 : view.rules.players, None]
    logits = np.take_along_axis(others, values, axis=3).sum(axis=3, dtype=float)
    probs = softmax(logits) * view.unseen[:, None]
    held = (view.hand > 0).sum(axis=1)[:, None, None]
    some_in_no_hand = view.unseen_count[:, None, None] > held * (view.rules.players - 1)
    for _ in range(_SWEEPS):
        probs *= held / np.maximum(probs.sum(axis=2, keepdims=True), 1e-300)
        probs /= np.maximum(probs.sum(axis=1, keepdims=True), some_in_no_hand + 1e-300)
    return probs
