"""`heuristic`: a card-counting estimate of risk, with sensible play in every variant."""

import numpy as np

from nimmt_agents.bots.conferring import confer
from nimmt_agents.bots.namespace import namespace
from nimmt_agents.bots.odds import risk, unseen_count
from nimmt_env import Outlook, Phase, View
from nimmt_env.plumbing import Array

# Fitted against `greedy` and `random`, at tables of 2, 4 and 8. It is a yardstick: leave them be.
_PULL = 2.5  # how much others prefer a card that fits closely
_PER_GAP_CARD, _HIGH, _EXTREME = 0.03, 1.0, 0.75  # in bullheads
_FLIP = 3.0  # what an unused flip is worth as the round begins
_FAVOURITE = 0.4  # the height in the deck that it drafts around


class Heuristic:
    """Plays the card with the least risk now, less the trouble that keeping it would bring."""

    stateless = traceable = True

    def act(self, view: View, rng: np.random.Generator) -> Array:
        xp, size, numbered = namespace(view), view.rules.hand_size, view.rules.actions
        costs = xp.where(view.hand > 0, _cost(view, view.outlook), np.inf)
        slots = costs.argmin(axis=1)
        if "flip" in numbered:
            saved_for_later = _FLIP * (size - 1 - view.turn[:, None]) / size
            flipped = _cost(view, view.flipped_outlook, view.outlook) + saved_for_later
            flipped = xp.where(view.flipped_hand > 0, flipped, np.inf)
            better = flipped.min(axis=1) < costs.min(axis=1)
            slots = xp.where(better, numbered["flip"].start + flipped.argmin(axis=1), slots)
        actions = view.routine_actions(slots, rng)
        if "draft" in numbered:
            drafting = view.deciding & (view.phase == Phase.DRAFT)
            actions = xp.where(drafting, numbered["draft"].start + _draft(view), actions)
        if "go_on" in numbered:
            conferring = view.deciding & np.isin(view.phase, (Phase.CONFER, Phase.SPECIAL))
            if conferring.any():
                actions[conferring] = confer(view[conferring], rng)
        return actions


def _cost(view: View, outlook: Outlook, printed: Outlook | None = None) -> Array:
    height = (printed or outlook).below.astype(np.float32) / unseen_count(view)
    keeping = _HIGH * height + _EXTREME * abs(height - 0.5)
    return risk(view, outlook, _PULL) + _PER_GAP_CARD * outlook.gap - keeping


def _draft(view: View) -> Array:
    """The free card nearest to a favourite height in the deck, counted from card 1."""
    pool = view.extras["pool"]
    distance = abs(np.arange(1, pool.shape[1] + 1) - _FAVOURITE * view.rules.deck)
    return namespace(view).where(pool, distance, np.inf).argmin(axis=1)
