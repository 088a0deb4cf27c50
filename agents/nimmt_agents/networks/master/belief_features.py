"""What the cards that the others chose say about the cards that they hold.

A careful player plays the card that lies closest above a row with room. So a card that would have
been closer than the one played is less likely to be in that hand. Arrays have the entries last.
"""

from functools import cached_property

import numpy as np

from nimmt_agents.bots.odds import printed_on
from nimmt_env import View
from nimmt_env.plumbing import Array

DECK = np.arange(105, dtype=np.uint8)[:, None]
FAR, COSTS = 40, 64  # distances are below FAR, and takes are from there up
# The features of one card in one hand, and how many values each has.
KINDS = {"closer": 6, "cheaper": 4, "tight": 4, "low": 6, "rank": 11, "number": 14, "bullheads": 8}
_FIRSTS = np.cumsum([0, *KINDS.values()])[:-1].astype(np.uint8)


def cost_of(cards: Array, ends: Array, takes: Array, cheapest: Array) -> Array:
    """(turns, k, N): a card's distance above its row, or FAR plus the bullheads that it takes.

    `ends` and what the next card there `takes` are (turns, rows, N); `cheapest` is (turns, N).
    """
    marks = ((ends.astype(np.uint16) << 8) - takes.astype(np.uint16))[:, :, None]
    raised = cards.astype(np.uint16) << 8
    nearest = raised - marks[:, 0]  # the distance is its high byte, and wraps round if too low
    for row in range(1, marks.shape[1]):
        np.minimum(nearest, raised - marks[:, row], out=nearest)
    distance = (nearest >> 8).astype(np.uint8)
    too_low = distance > len(DECK)
    cost = nearest.astype(np.uint8) * ~too_low + cheapest[:, None].astype(np.uint8) * too_low
    taking = (cost > 0) * (FAR + cost)
    return _at_most(np.maximum(_at_most(distance, FAR - 1), taking), COSTS - 1)


def _at_most(values: Array, top: int) -> Array:
    """numpy vectorises the minimum of two arrays, but not of an array and a number."""
    return np.minimum(values, np.full(values.shape[-2:], top, values.dtype))


class BeliefFeatures:
    """About (k, N) `cards`, or the whole deck, in the hand of each of the next `others` seats."""

    def __init__(self, view: View, cards: Array = DECK, others: int = 9) -> None:
        history, turns = view.history, int(view.turn.max(initial=0))

        def by_turn(past: Array, now: Array) -> Array:
            return np.concatenate([past.transpose(1, 2, 0)[:turns], now.T[None]])

        self._cards, self._ends = cards, by_turn(history.row_ends, view.row_ends)
        heads = by_turn(history.row_bullheads, view.row_bullheads)
        full = by_turn(history.row_lengths, view.row_lengths) == view.rules.row_size
        rows = self._ends, heads * full, heads.min(axis=1)
        finished = np.arange(turns)[:, None, None] < view.turn
        played = history.played.transpose(1, 2, 0)[:turns, 1 : 1 + others]
        self._played = (played * finished).astype(np.uint8)
        chosen = cost_of(self._played, *(each[:-1] for each in rows))
        self._chosen = chosen * (self._played > 0)  # turns, others, N
        of_cards = cost_of(cards, *rows)
        self._then, self.now = of_cards[:-1], of_cards[-1]

    @cached_property
    def closer(self) -> Array:
        """(others, k, N): in how many turns a careful player would rather have played the card."""
        return self._turns_below(self._chosen)

    def _turns_below(self, limits: Array) -> Array:
        counts = np.zeros((limits.shape[1], *self.now.shape), np.uint8)
        for then, limit in zip(self._then, limits, strict=True):
            counts += (then < limit[:, None]).view(np.uint8)
        return counts

    def numbered(self) -> Array:
        """(N, others, k, kinds): each feature as its place among the values of all the KINDS."""
        cards, played = self._cards, self._played[:, :, None]
        moved = played > 0
        under = (moved & (played < cards)).sum(axis=0, dtype=np.uint8)
        too_low = cards < self._ends[:-1].min(axis=1)[:, None, None]
        found = {
            "closer": self.closer,
            "cheaper": self._turns_below(self._chosen * (self._chosen > FAR)),
            "tight": self._turns_below(self._played.clip(max=1) * 5),
            "low": (moved & too_low).sum(axis=0, dtype=np.uint8),
            "rank": (10 * under + 5) // (moved.sum(axis=0, dtype=np.uint8) + 1),
            "number": cards // 8,
            "bullheads": printed_on(cards),
        }
        capped = (found[kind].clip(max=values - 1) for kind, values in KINDS.items())
        return np.stack(np.broadcast_arrays(*capped), axis=-1).transpose(2, 0, 1, 3) + _FIRSTS
