"""Where the others' cards lie, and will be played, if they are as careful as the belief assumes.

It is worked out for a strict and a loose reading. The network learns which to trust, and when.
"""

from dataclasses import replace

import numpy as np

from nimmt_agents.bots.odds import MEAN_BULLHEADS, take_chance, unseen_count
from nimmt_agents.networks.master.belief_features import COSTS, DECK, BeliefFeatures
from nimmt_env import View
from nimmt_env.plumbing import Array

_TOPS = {"height": 100, "held_in_gap": 120, "played_in_gap": 120, "take_chance": 200, "risk": 160}
FORECAST = {f"{how}_{name}": top for how in ("strict", "loose") for name, top in _TOPS.items()}
_LOWER = np.tri(len(DECK), k=-1, dtype=np.float32)
_NO_BETTER = np.tri(COSTS, COSTS + 1, dtype=np.float32)


def forecast(view: View) -> dict[str, Array]:
    """The FORECAST features, each (N, cards)."""
    evidence, unseen, outlook = BeliefFeatures(view), view.unseen.T.view(np.uint8), view.outlook
    entries, others = np.arange(len(view))[:, None], view.rules.players - 1
    cards = view.hand * len(view) + entries
    ends = view.row_ends[entries, outlook.row] * ~outlook.too_low * len(view) + entries
    stake = np.maximum(outlook.row_bullheads, outlook.cost)
    stake = (stake + outlook.room * ~outlook.too_low * MEAN_BULLHEADS).astype(np.float32)
    readings = {
        "strict": (evidence.closer == 0).view(np.uint8) * np.uint8(31),
        "loose": np.uint8(63) >> evidence.closer,
    }
    features: dict[str, Array] = {}
    for how, weights in readings.items():
        held = _pooled((weights + np.uint8(1)) * unseen)
        below = _LOWER @ held, _LOWER @ _played(held, evidence.now, (view.hand > 0).sum(axis=1))
        in_gap = [np.maximum(each.take(cards) - each.take(ends), 0) for each in below]
        ahead = in_gap[1] * unseen_count(view)
        takes = take_chance(view, replace(outlook, gap=ahead, below=ahead))
        crowds = (50 * np.sqrt(others * each) for each in in_gap)
        found = 100 * below[0].take(cards), *crowds, 200 * takes, 20 * takes * stake
        features |= {f"{how}_{name}": each for name, each in zip(_TOPS, found, strict=True)}
    return features


def _pooled(weights: Array) -> Array:
    """From (others, deck, N) to (deck, N): each card's share of what the others hold."""
    totals = np.maximum(weights.sum(axis=1, dtype=np.uint16), 1) * np.float32(len(weights))
    return np.einsum("okn,on->kn", weights.astype(np.float32), 1 / totals)


def _played(held: Array, costs: Array, hand: Array) -> Array:
    """(deck, N): the probability of each card being the best of `hand` cards drawn from `held`."""
    bins = costs + COSTS * np.arange(len(hand))
    summed = np.bincount(bins.ravel(), held.ravel(), COSTS * len(hand))
    shares = summed.astype(np.float32).reshape(-1, COSTS)
    logs = np.log(shares @ _NO_BETTER + np.float32(1e-3))
    none_better = np.exp(logs * hand[:, None].astype(np.float32))
    best = (none_better[:, :-1] - none_better[:, 1:]) / (shares + np.float32(1e-6))
    return held * best.take(bins)
