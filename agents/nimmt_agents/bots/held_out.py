"""Simple styles that no league may train against, kept to measure how agents meet strangers.

Each turns on something that the league's family of styles cannot express. All are frozen.
"""

import numpy as np

from nimmt_agents.bots.namespace import namespace
from nimmt_env import View
from nimmt_env.plumbing import Array


def _cheapest_then(view: View, rng: np.random.Generator, preference: Array) -> Array:
    keys = namespace(view).where(view.hand > 0, 1000 * view.outlook.cost + preference, np.inf)
    return view.routine_actions(keys.argmin(axis=1), rng)


class Median:
    """The middle card of the hand."""

    stateless = traceable = True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        return view.routine_actions((view.hand > 0).sum(axis=1) // 2, rng)


class Zigzag:
    """Of the cards that cost the least, the highest and the lowest by turns."""

    stateless = traceable = True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        return _cheapest_then(view, rng, view.hand * (view.turn[:, None] % 2 * 2 - 1))


class Echo:
    """Of the cards that cost the least, the nearest to the mean of the last turn's cards."""

    stateless = traceable = True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        last = view.history.played[np.arange(len(view)), view.turn - 1].mean(axis=1)
        return _cheapest_then(view, rng, abs(view.hand - last[:, None]))


class Runs:
    """Of the cards that cost the least, the one that its next card in hand follows most closely."""

    stateless = traceable = True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        xp = namespace(view)
        step = xp.diff(view.hand, axis=1, append=0)
        return _cheapest_then(view, rng, xp.where(step > 0, step, 200))


HELD_OUT = {"median": Median, "zigzag": Zigzag, "echo": Echo, "runs": Runs}
