"""`heuristic`: a card-counting estimate of risk, with sensible play in every variant."""

import numpy as np

from nimmt_agents.conferring import confer
from nimmt_agents.odds import risk, unseen_count
from nimmt_env import Phase, View
from nimmt_env.agent import routine_actions
from nimmt_env.masks import Array
from nimmt_env.view import Outlook

# In bullheads, but for PULL. Fitted against `greedy` and `random` at tables of 2 to 8.
W = dict(pull=2.0, gap=0.02, high=0.0, edge=0.0, low=0.0, room=0.0, flip=1.0, draft=0.7)


class Heuristic:
    """Plays the card with the least risk now, less the trouble that keeping it would bring."""

    def act(self, view: View, rng: np.random.Generator) -> Array:
        size, first_extra = view.rules.hand_size, view.rules.hand_size + view.rules.rows + 1
        costs = np.where(view.hand > 0, _cost(view, view.outlook), np.inf)
        slots = costs.argmin(axis=1)
        if view.rules.variant == "flip":
            saved_for_later = W["flip"] * (size - 1 - view.turn[:, None]) / size
            flipped = _cost(view, view.flipped_outlook, view.outlook) + saved_for_later
            flipped[view.flipped_hand == 0] = np.inf
            better = flipped.min(axis=1) < costs.min(axis=1)
            slots = np.where(better, first_extra + flipped.argmin(axis=1), slots)
        actions = routine_actions(view, rng, slots)
        if (drafting := view.phase == Phase.DRAFT).any():
            actions[drafting] = first_extra + _draft(view[drafting])
        if (conferring := (view.phase == Phase.CONFER) | (view.phase == Phase.SPECIAL)).any():
            actions[conferring] = confer(view[conferring], rng)
        return actions


def _cost(view: View, outlook: Outlook, printed: Outlook | None = None) -> Array:
    height = (printed or outlook).below.astype(np.float32) / unseen_count(view)
    keeping = W["high"] * height + W["edge"] * abs(height - 0.5) + W["low"] * outlook.too_low
    return (
        risk(view, outlook, W["pull"])
        + W["gap"] * outlook.gap
        + W["room"] * outlook.room * ~outlook.too_low
        - keeping
    )


def _draft(view: View) -> Array:
    """The free card nearest to a favourite height in the deck, counted from card 1."""
    pool = view.extras["pool"]
    distance = abs(np.arange(1, pool.shape[1] + 1) - W["draft"] * view.rules.deck)
    return np.where(pool, distance, np.inf).argmin(axis=1)
