"""A wide family of simple styles such as people play, with random parameters for every seat."""

from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from nimmt_agents.bots.namespace import namespace
from nimmt_agents.bots.odds import printed_on, risk
from nimmt_env import Phase, View
from nimmt_env.plumbing import Array, seed_key, whole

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


class Style(NamedTuple):
    """Each seat plays the card with the least weighted sum of traits, with some noise.

    Most first avoid a take. Some change their mind in mid-round, and some choose rows oddly.
    Every field has a line for each style.
    """

    weights: Array  # 2, traits: before the turn `switch`, and from then on
    switch: Array
    caution: Array
    counts_cost: Array  # or only whether a card takes at all
    dumps: Array  # a row this cheap is no take
    noise: Array
    blunders: Array
    row_rule: Array

    @classmethod
    def draw(cls, size: int, rng: np.random.Generator) -> Self:
        def sometimes(probability: float) -> Array:
            return rng.random(size) < probability

        cares = rng.random((2, size, len(_TRAITS))) < _TRAITS[:, 0]
        signs = np.where(rng.random(cares.shape) < _TRAITS[:, 1], 1, -1)
        weights = (cares * signs * rng.lognormal(0, 1.3, cares.shape)).astype(np.float32)
        weights[..., 0] += rng.choice([-0.01, 0.01], size)  # ties go low or high
        return cls(
            weights=weights.swapaxes(0, 1),
            switch=np.where(sometimes(0.2), rng.integers(2, 8, size), 99),
            caution=sometimes(0.8) * np.where(sometimes(0.7), 100, rng.lognormal(-1, 1, size)),
            counts_cost=sometimes(0.75),
            dumps=sometimes(0.15) * rng.integers(1, 4, size),
            noise=sometimes(0.3) * rng.lognormal(-2, 1, size),
            blunders=sometimes(0.2) * rng.random(size) ** 2,
            row_rule=rng.choice(5, size, p=[0.7, 0.1, 0.1, 0.06, 0.04]),
        )

    def at(self, styles: Any) -> "Style":
        return Style(*(field[styles] for field in self))

    # These take a numpy or a JAX View with an entry for each style, and random draws from 0 to 1.

    def slots(self, view: Any, draws: Any, by_slot: Any) -> Any:
        xp, outlook, hand = namespace(view), view.outlook, view.hand.T
        fits, room = ~outlook.too_low.T, outlook.room.T
        end = xp.take_along_axis(view.row_ends.T, xp.maximum(outlook.row.T, 0), axis=0)
        traits = (
            (hand, 104),
            (abs(hand - 52), 52),
            (printed_on(hand, view.rules), 5),
            (outlook.gap.T, 20),
            (xp.where(fits, hand - end, 30), 30),
            (room * fits, 4),
            (outlook.row_bullheads.T, 10),
            (~fits, 1),
            (fits & (room == 1), 1),
            (risk(view, outlook, 1.5).T, 2),
        )
        weights = xp.where(view.turn < self.switch, self.weights[:, 0].T, self.weights[:, 1].T)
        cost = outlook.cost.T * (fits | (self.dumps < outlook.cost.T))
        keys = self.caution * xp.where(self.counts_cost, cost, 3 * (cost > 0))
        for (values, scale), weight in zip(traits, weights, strict=True):
            keys += values.astype(np.float32) * (weight / scale)
        keys += xp.where(draws < self.blunders, 1e6, self.noise) * 3 * by_slot
        return xp.where(hand > 0, keys, np.inf).argmin(axis=0)

    def row_actions(self, view: Any, by_row: Any) -> Any:
        xp, numbered = namespace(view), view.rules.actions["row"]
        heads, ends = view.row_bullheads, view.row_ends / 105
        rules = heads, heads - ends, heads + ends, view.row_lengths, by_row
        keys = xp.choose(self.row_rule[:, None], rules, mode="clip")
        open_rows = view.legal[:, numbered.start : numbered.stop]
        return numbered.start + xp.where(open_rows, keys, np.inf).argmin(axis=1)


class Styles:
    """A Style for every table, game and seat, which follows from `seed`.

    At the `alike` share of the games, all its seats share one. A variant's own moves are routine.
    """

    stateless = True

    def __init__(self, seed: int = 0, alike: float = 0.75) -> None:
        if isinstance(alike, bool) or not isinstance(alike, int | float) or not 0 <= alike <= 1:
            raise ValueError(f"alike must be a share from 0 to 1, but got {alike!r}.")
        self.alike, self._key = alike, np.uint64(seed_key(whole("seed", seed, 0), "styles"))

    @staticmethod
    @cache
    def family() -> Style:
        """All the styles that it draws from."""
        return Style.draw(2**15, np.random.default_rng(0))

    def act(self, view: View, rng: np.random.Generator) -> Array:
        game = _hash(_hash(self._key, view.table), view.game)
        seat = view.seat * (game / 2.0**64 >= self.alike)
        styles = self.family().at(_hash(game, seat) % len(self.family().switch))
        draws = rng.random(len(view)), rng.random(view.hand.T.shape, np.float32)
        actions = view.routine_actions(styles.slots(view, *draws), rng)
        if (choosing := view.phase == Phase.ROW).any():
            part = view[choosing]
            by_row = rng.random(part.row_ends.shape)
            actions[choosing] = styles.at(choosing).row_actions(part, by_row)
        return actions


def _hash(key: Any, numbers: Array) -> Array:
    mixed = (key + numbers.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9) ^ mixed >> np.uint64(29)
