"""Card counting: the chance that a card takes its row, given who else is about to play."""

from math import comb

import numpy as np

from nimmt_env import Outlook, View
from nimmt_env.plumbing import Array

MEAN_BULLHEADS = 171 / 104


def unseen_count(view: View) -> Array:
    """(N, 1), and at least 1 so that it can divide."""
    return np.maximum(view.unseen_count, 1)[:, None].astype(np.float32)


def take_chance(view: View, outlook: Outlook, pull: float = 1.0) -> Array:
    """(N, cards): the chance that each card takes a row.

    It does so when exactly as many others land in its gap as the row has room for or, if it is too
    low, when no lower card is played. Others play an unseen card at random, except that one that
    would precede ours in a row with room is `pull` times as attractive.
    """
    others = view.rules.seats - 1
    ahead = np.where(outlook.too_low, outlook.below, outlook.gap).astype(np.float32)
    needed = np.minimum(outlook.room * ~outlook.too_low, others + 1)
    weight = ahead * np.where(needed > 0, np.float32(pull), np.float32(1))
    each = np.minimum(
        weight / np.maximum(unseen_count(view) - ahead + weight, 1), np.float32(0.999)
    )
    ways = np.array([comb(others, k) for k in range(others + 2)], np.float32).take(needed.T).T
    needed = needed.astype(np.float32)
    return ways * np.exp(
        needed * np.log(each + np.float32(1e-6)) + (others - needed) * np.log1p(-each)
    )


def risk(view: View, outlook: Outlook, pull: float = 1.0) -> Array:
    """(N, cards): the bullheads that each card can expect to take this turn."""
    joining = (outlook.room * ~outlook.too_low).astype(np.float32) * MEAN_BULLHEADS
    stake = np.maximum(outlook.row_bullheads, outlook.cost).astype(np.float32) + joining
    return take_chance(view, outlook, pull) * stake
