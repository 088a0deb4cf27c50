"""A wide family of simple styles such as people play, with random parameters for every seat."""

import numpy as np

from nimmt_agents.bots.odds import risk
from nimmt_env import Phase, View, bullheads
from nimmt_env.plumbing import Array

# What a style may care about. With each: how often it does, and how often it then wants less.
_TRAITS = np.array(
    [
        (0.40, 0.50),  # the card's number
        (0.12, 0.30),  # its distance from the middle of the deck
        (0.12, 0.35),  # its bullheads
        (0.30, 0.92),  # unseen cards in its gap
        (0.30, 0.92),  # its gap in card numbers
        (0.25, 0.20),  # the room in its row
        (0.15, 0.90),  # the bullheads in its row
        (0.15, 0.60),  # being too low
        (0.12, 0.95),  # being the fifth card
        (0.25, 1.00),  # its risk by card counting
    ]
)


class Styles:
    """Each seat plays the card with the least weighted sum of traits, with some noise.

    Most first avoid a take. Some change their mind in mid-round, and some choose rows oddly.
    A variant's own decisions are routine.
    """

    def __init__(self, alike: Array, players: int, rng: np.random.Generator) -> None:
        """At the tables marked in `alike`, all seats share one style."""
        own = np.arange(len(alike) * players).reshape(-1, players)
        self._style = np.where(alike[:, None], own[:, :1], own)
        size = own.size

        def sometimes(chance: float) -> Array:
            return rng.random(size) < chance

        cares = rng.random((2, size, len(_TRAITS))) < _TRAITS[:, 0]
        signs = np.where(rng.random(cares.shape) < _TRAITS[:, 1], 1, -1)
        self._weights = (cares * signs * rng.lognormal(0, 1.3, cares.shape)).astype(np.float32)
        self._weights[..., 0] += rng.choice([-0.01, 0.01], size)  # ties go low or high
        self._switch = np.where(sometimes(0.2), rng.integers(2, 8, size), 99)
        self._caution = sometimes(0.8) * np.where(sometimes(0.7), 100, rng.lognormal(-1, 1, size))
        self._counts_cost = sometimes(0.75)  # or only whether a card takes at all
        self._dumps = sometimes(0.15) * rng.integers(1, 4, size)  # a row this cheap is no take
        self._noise = sometimes(0.3) * rng.lognormal(-2, 1, size)
        self._blunders = sometimes(0.2) * rng.random(size) ** 2
        self._row_rule = rng.choice(5, size, p=[0.7, 0.1, 0.1, 0.06, 0.04])

    def act(self, view: View, rng: np.random.Generator) -> Array:
        style, outlook, hand = self._style[view.table, view.seat], view.outlook, view.hand.T
        fits, room = ~outlook.too_low.T, outlook.room.T
        end = np.take_along_axis(view.row_ends.T, np.maximum(outlook.row.T, 0), axis=0)
        traits = (
            (hand, 104),
            (abs(hand - 52), 52),
            (bullheads(hand), 5),
            (outlook.gap.T, 20),
            (np.where(fits, hand - end, 30), 30),
            (room * fits, 4),
            (outlook.row_bullheads.T, 10),
            (~fits, 1),
            (fits & (room == 1), 1),
            (risk(view, outlook, 1.5).T, 2),
        )
        weights = self._weights[(view.turn >= self._switch[style]).astype(int), style].T
        cost = outlook.cost.T * (fits | (self._dumps[style] < outlook.cost.T))
        keys = self._caution[style] * np.where(self._counts_cost[style], cost, 3 * (cost > 0))
        for (values, scale), weight in zip(traits, weights, strict=True):
            keys += values.astype(np.float32) * (weight / scale)
        noise = np.where(rng.random(len(view)) < self._blunders[style], 1e6, self._noise[style])
        keys += noise * 3 * rng.random(keys.shape, np.float32)
        actions = view.routine_actions(np.where(hand > 0, keys, np.inf).argmin(axis=0), rng)
        if (choosing := view.phase == Phase.ROW).any():
            rows = _choose_rows(view[choosing], self._row_rule[style[choosing]], rng)
            actions[choosing] = view.rules.actions["row"].start + rows
        return actions


def _choose_rows(view: View, rule: Array, rng: np.random.Generator) -> Array:
    heads, ends = view.row_bullheads, view.row_ends / 105
    rules = heads, heads - ends, heads + ends, view.row_lengths, rng.random(heads.shape)
    open_rows = view.legal[:, view.rules.actions["row"]]
    return np.where(open_rows, np.choose(rule[:, None], rules), np.inf).argmin(axis=1)
