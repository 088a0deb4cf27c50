"""What the cards that the others chose say about the cards that they hold.

A careful player plays the card that lies closest above a row with room. So a card that would have
been closer than the one played is less likely to be in that hand. Past turns are read by the base
rules in every variant, since the history keeps no markers. Arrays have the entries last.
"""

from functools import cached_property

import numpy as np

from nimmt_agents.bots.odds import printed_on
from nimmt_env import Columns, Rules
from nimmt_env.plumbing import Array

FAR, COSTS = 40, 64  # distances are below FAR, and takes are from there up
# The features of one card in one hand, and how many values each has.
KINDS = {"closer": 6, "cheaper": 4, "tight": 4, "low": 6, "rank": 11, "number": 14, "bullheads": 8}
_FIRSTS = np.cumsum([0, *KINDS.values()])[:-1].astype(np.uint8)


def deck_of(rules: Rules) -> Array:
    return np.arange(rules.cards + 1, dtype=np.uint8)[:, None]


def cost_rank(distance: Array, cost: Array) -> Array:
    """A card's distance from its row, or FAR plus the bullheads that it takes."""
    taking = (cost > 0) * (FAR + cost)
    return np.minimum(np.maximum(np.minimum(distance, FAR - 1), taking), COSTS - 1)


def cost_of(cards: Array, ends: Array, takes: Array, cheapest: Array) -> Array:
    """(turns, k, N): the `cost_rank` of (k, N) or (turns, k, N) cards.

    `ends` and what the next card there `takes` are (turns, rows, N); `cheapest` is (turns, N).
    """
    marks = (ends.astype(np.uint16) << 8) - takes
    # The distance is its high byte, and wraps round if the card is too low.
    nearest = ((cards.astype(np.uint16) << 8)[..., None, :] - marks[:, None]).min(axis=2)
    distance = (nearest >> 8).astype(np.uint8)
    return cost_rank(
        distance, np.where(distance > 127, cheapest[:, None], nearest.astype(np.uint8))
    )


class BeliefFeatures:
    """About (k, N) `cards` in the hand of each of the next `others` seats."""

    def __init__(self, view: Columns, cards: Array, others: int = 9) -> None:
        history, turns, self._rules = view.history, view.rules.hand_size, view.rules
        self._cards, self._ends, heads = cards, history.row_ends, history.row_bullheads
        rows = self._ends, heads * (history.row_lengths >= view.rules.row_size), heads.min(axis=1)
        finished = np.arange(turns, dtype=np.uint8)[:, None, None] < view.turn
        self._played = history.played[:, 1 : 1 + others] * finished
        self._chosen = cost_of(self._played, *rows) * (self._played > 0)  # turns, others, N
        self._then = cost_of(cards, *rows)

    @cached_property
    def closer(self) -> Array:
        """(others, k, N): in how many turns a careful player would rather have played the card."""
        return self._turns_below(self._chosen)

    def _turns_below(self, limits: Array) -> Array:
        return (self._then[:, None] < limits[:, :, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)

    def numbered(self) -> Array:
        """(N, others, k, kinds): each feature as its place among the values of all the KINDS."""
        cards, played = self._cards, self._played[:, :, None]
        moved = played > 0
        under = (moved & (played < cards)).sum(axis=0, dtype=np.uint16)
        too_low = cards < self._ends.min(axis=1)[:, None, None]
        found = {
            "closer": self.closer,
            "cheaper": self._turns_below(self._chosen * (self._chosen > FAR)),
            "tight": self._turns_below(self._played.clip(max=1) * 5),
            "low": (moved & too_low).sum(axis=0, dtype=np.uint8),
            "rank": (10 * under + 5) // (moved.sum(axis=0, dtype=np.uint8) + 1),
            "number": cards // 8,
            "bullheads": printed_on(cards, self._rules),
        }
        capped = (found[kind].clip(max=values - 1) for kind, values in KINDS.items())
        return np.stack(np.broadcast_arrays(*capped), axis=-1).transpose(2, 0, 1, 3) + _FIRSTS
