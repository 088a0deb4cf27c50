"""Each player's probability of winning a game to a target, and what the master plays for.

It is a softmax of the scores, which sharpens as the end nears. Its constants were fitted to
tables of 2, 4 and 8 champions.
"""

import numpy as np

from nimmt_env import Rules, Tables, View
from nimmt_env.plumbing import Array

WIN = 45.0  # what a whole win is worth, in bullheads of margin
_MARGIN = 0.4  # what is left of the margin's own worth, so that it plays on in a decided game
_SPREAD = 6.8  # of the softmax, in bullheads, with one round to go


def _rise(rules: Rules) -> float:
    """About how far the highest score rises in a round."""
    return max(3.6 * rules.players, 9)


def rounds_to_go(at: Tables | View, scores: Array, turn: Array) -> Array:
    """(N): about how many, if the game at `at` stood at these (N, players) scores and this turn.

    Here and below, scores may have more axes in front.
    """
    rules = at.rules
    left, short = 1 - turn / rules.hand_size, (rules.target or 0) - scores.max(axis=-1)
    more = np.logaddexp(0, 3 * (short / _rise(rules) - left + 0.4)) / 3
    more = np.maximum(more, left == 0) * (short > 0)
    allowed = np.inf if rules.last_round is None else rules.last_round - at.round - 1
    return left + np.maximum(np.minimum(more, allowed), 0)


def spread(rounds: Array) -> Array:
    """(N, 1): the lead that makes a win e times as likely, with so many rounds to go."""
    return _SPREAD * np.sqrt(rounds[..., None]) + 1e-3


def win_probs(scores: Array, rounds: Array) -> Array:
    """(N, players). With no rounds to go, they are the shares of the win."""
    odds = np.exp((scores.min(axis=-1, keepdims=True) - scores) / spread(rounds))
    return odds / odds.sum(axis=-1, keepdims=True)


def potential(tables: Tables) -> Array:
    """(tables, players, 2), in bullheads: what the master wants more of, and the plain margin."""
    margins, scores = tables.margins, tables.scores
    goal = -margins
    if tables.rules.target:
        rounds = rounds_to_go(tables, scores, tables.turn) * ~tables.done
        goal = WIN * win_probs(scores, rounds) - _MARGIN * margins
    return np.stack([goal, margins], axis=-1)
