"""The yardsticks. Their behaviour is frozen, and all take the first cheapest row."""

import numpy as np

from nimmt_env import Phase, View
from nimmt_env.engine.branchless import Array
from nimmt_env.play.agent import random_legal, routine_actions, waiting
from nimmt_env.play.general import greedy_slots


class Random:
    """Any legal card. In the variants it also flips, drafts and uses specials at random."""

    def act(self, view: View, rng: np.random.Generator) -> Array:
        cheapest = view.rules.hand_size + view.cheapest_row
        choosing = (view.phase == Phase.ROW) & ~waiting(view)
        return np.where(choosing, cheapest, random_legal(view, rng))


class Lowest:
    def act(self, view: View, rng: np.random.Generator) -> Array:
        return routine_actions(view, rng, np.zeros(len(view), np.int64))


class Highest:
    def act(self, view: View, rng: np.random.Generator) -> Array:
        return routine_actions(view, rng, (view.hand > 0).sum(axis=1) - 1)


class Greedy:
    """The card that costs the least if placed at once.

    On a tie, that with the fewest unseen cards between its row's end and itself; then the lowest.
    """

    def act(self, view: View, rng: np.random.Generator) -> Array:
        return routine_actions(view, rng, greedy_slots(view))
