"""The yardsticks. Their behaviour is frozen, and all take the first cheapest row."""

import numpy as np

from nimmt_agents.bots.namespace import namespace
from nimmt_env import Phase, View
from nimmt_env.plumbing import Array


class Random:
    """Any legal card. In the variants it also flips, drafts and uses specials at random."""

    stateless = traceable = True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        cheapest = view.rules.actions["row"].start + view.cheapest_row
        choosing = (view.phase == Phase.ROW) & view.deciding
        return namespace(view).where(choosing, cheapest, view.random_actions(rng))

    def policy(self, view: View) -> Array:
        probs = view.legal / view.legal.sum(axis=1, keepdims=True)
        choosing = (view.phase == Phase.ROW) & view.deciding
        cheapest = view.rules.actions["row"].start + view.cheapest_row[choosing]
        probs[choosing] = np.eye(probs.shape[1])[cheapest]
        return probs


class Lowest:
    stateless = traceable = True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        return view.routine_actions(np.zeros(len(view), np.int64), rng)


class Highest:
    stateless = traceable = True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        return view.routine_actions((view.hand > 0).sum(axis=1) - 1, rng)


class Greedy:
    """The card that costs the least if placed at once.

    On a tie, that with the fewest unseen cards between its row's end and itself; then the lowest.
    """

    stateless = traceable = greedy = True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        return view.routine_actions(view.greedy_slot, rng)
