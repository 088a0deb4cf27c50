"""From the network's belief logits to who holds which card."""

import numpy as np

from nimmt_agents.networks.agent import softmax
from nimmt_agents.networks.master.belief_features import BeliefFeatures, deck_of
from nimmt_env import Phase, View
from nimmt_env.plumbing import Array

_SWEEPS = 50  # of scaling each hand to its size, and each card to at most one holder


def card_probs(view: View, belief_logits: Array) -> Array:
    """(N, others, cards + 1) probabilities, from a logit for each seat and feature's value."""
    others = view.rules.players - 1
    known = np.zeros((len(view), others, view.rules.cards + 1), bool)
    np.put_along_axis(known, view.known_hands[:, 1:], True, axis=2)
    known[..., 0] = False
    free = view.unseen & ~known.any(axis=1)
    held = (view.hand > 0).sum(axis=1)[:, None] - known.sum(axis=2)
    hidden = (held * (view.phase != Phase.DRAFT)[:, None])[..., None]
    some_in_no_hand = free.sum(axis=1)[:, None, None] > hidden.sum(axis=1, keepdims=True)

    values = BeliefFeatures(view.columns, deck_of(view.rules), others).numbered()
    logits = np.take_along_axis(belief_logits[:, 1 : 1 + others, None], values, axis=3)
    probs = softmax(logits.sum(axis=3, dtype=float)) * free[:, None]
    for _ in range(_SWEEPS):
        probs *= hidden / np.maximum(probs.sum(axis=2, keepdims=True), 1e-300)
        probs /= np.maximum(probs.sum(axis=1, keepdims=True), some_in_no_hand + 1e-300)
    return probs + known
