"""Card counting: the chance that a card takes its row, given who else is about to play."""

from math import comb

import numpy as np

from nimmt_agents.bots.namespace import namespace
from nimmt_env import Outlook, Rules, View
from nimmt_env.plumbing import Array

MEAN_BULLHEADS = 171 / 104
_STANDARD = Rules()


def printed_on(cards: Array, rules: Rules = _STANDARD) -> Array:
    """The bullheads as bytes, without the checks that JAX could not trace."""
    return cards.__array_namespace__().asarray(rules.card_bullheads).take(cards)


def mean_bullheads(rules: Rules) -> float:
    """Of a card. Under the standard values it is that of the whole deck, on any board."""
    return sum(rules.bullheads[: rules.deck]) / rules.deck if rules.bullheads else MEAN_BULLHEADS


def unseen_count(view: View) -> Array:
    """(N, 1), and at least 1 so that it can divide."""
    return namespace(view).maximum(view.unseen_count, 1)[:, None].astype(np.float32)


def take_chance(view: View, outlook: Outlook, pull: float = 1.0) -> Array:
    """(N, cards): the chance that each card takes a row.

    It does so when exactly as many others land in its gap as the row has room for or, if it is too
    low, when no lower card is played. Others play an unseen card at random, except that one that
    would precede ours in a row with room is `pull` times as attractive.
    """
    xp, others = namespace(view), view.rules.seats - 1
    ahead = xp.where(outlook.too_low, outlook.below, outlook.gap).astype(np.float32)
    needed = xp.minimum(outlook.room * ~outlook.too_low, others + 1)
    weight = ahead * xp.where(needed > 0, np.float32(pull), np.float32(1))
    each = xp.minimum(
        weight / xp.maximum(unseen_count(view) - ahead + weight, 1), np.float32(0.999)
    )
    ways = xp.array([comb(others, k) for k in range(others + 2)], np.float32).take(needed.T).T
    needed = needed.astype(np.float32)
    return ways * xp.exp(
        needed * xp.log(each + np.float32(1e-6)) + (others - needed) * xp.log1p(-each)
    )


def risk(view: View, outlook: Outlook, pull: float = 1.0) -> Array:
    """(N, cards): the bullheads that each card can expect to take this turn."""
    joining = (outlook.room * ~outlook.too_low).astype(np.float32) * mean_bullheads(view.rules)
    stake = namespace(view).maximum(outlook.row_bullheads, outlook.cost).astype(np.float32)
    return take_chance(view, outlook, pull) * (stake + joining)
