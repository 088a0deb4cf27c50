"""Where the others' cards lie, and will be played, if they are as careful as the belief assumes.

It is worked out for a strict and a loose reading. The network learns which to trust, and when.
This is compiled by `View.compute`, so arrays have the entries last.
"""

from math import comb

import numpy as np

from nimmt_agents.bots.odds import mean_bullheads
from nimmt_agents.networks.master.belief_features import COSTS, BeliefFeatures, cost_rank, deck_of
from nimmt_env import Columns, Landing
from nimmt_env.plumbing import Array

_TOPS = {
    "card": {
        "height": 100,
        **dict.fromkeys(("held_in_gap", "played_in_gap", "held_after", "played_after"), 120),
        "take_chance": 200,
        "risk": 160,
    },
    "row": {"held": 120, "played": 120},
    "table": {"held_too_low": 120, "played_too_low": 120},
}
FORECAST = {
    group: {f"{how}_{name}": top for name, top in tops.items() for how in ("strict", "loose")}
    for group, tops in _TOPS.items()
}
_TOO_LOW, _ABOVE_ALL = 255, 255  # as a lane, which is otherwise a row; as a card


def forecast(view: Columns) -> dict[str, Array]:
    """By group, (members, FORECAST, N) bytes. The cards are those in hand, and then any flipped."""
    rules, nothing = view.rules, 0 * view.turn
    deck = deck_of(rules) + nothing
    lanes, ranks, held = _held(view, deck)
    shares = np.concatenate([held, _played(view, held, ranks)], axis=1).transpose(1, 0, 2)

    def within(cards: Array, lane: Array) -> Array:
        """(k, 4, N): the shares of the lower cards that land in the same row, or in none."""
        return _dot(((deck < cards[:, None]) & (lanes == lane[:, None]))[:, None], shares)

    def of_cards(cards: Array) -> Array:
        landing = view.landing(cards)
        lane, fits = _lane(landing), ~landing.too_low
        height = _dot((deck < cards[:, None])[:, None], shares[:2])
        in_gap, own = within(cards, lane), lane[:, None] == every_lane
        after = np.maximum(_dot(own[:, None], by_lane.transpose(1, 0, 2)) - in_gap, 0)
        takes = _take_chance(in_gap[:, 2:], (landing.room * fits)[:, None], rules.seats - 1)
        heads = (own[:, 1:] * view.row_bullheads).max(axis=1)
        stake = np.maximum(heads, landing.cost) + landing.room * fits * mean_heads
        found = 100 * height, crowd(in_gap), crowd(after), 200 * takes, 20 * takes * stake[:, None]
        return _bytes("card", np.concatenate(found, axis=1))

    def crowd(share: Array) -> Array:
        return 50 * np.sqrt((rules.seats - 1) * share)

    mean_heads = np.float32(mean_bullheads(rules))
    every_lane = np.array([_TOO_LOW, *range(rules.rows)], np.uint8)[:, None] + nothing
    by_lane = view.by_line(within, 0 * every_lane + _ABOVE_ALL, every_lane)
    cards = np.concatenate([view.hand, view.flipped_hand]) if "flip" in rules.actions else view.hand
    of_lanes = _bytes("row", crowd(by_lane))
    of_hand = view.by_line(lambda cards: of_cards(cards) * (cards > 0)[:, None], cards)
    return {"card": of_hand, "row": of_lanes[1:], "table": of_lanes[:1]}


def _dot(weights: Array, values: Array) -> Array:
    """Along the axis before the entries."""
    return (weights * values).sum(axis=-2)


def _bytes(group: str, values: Array) -> Array:
    tops = np.array([*FORECAST[group].values()], np.float32)[:, None]
    return np.minimum(values + 0.5, tops).astype(np.uint8)


def _lane(landing: Landing) -> Array:
    return np.where(landing.too_low, np.uint8(_TOO_LOW), landing.row.view(np.uint8))


def _held(view: Columns, deck: Array) -> tuple[Array, Array, Array]:
    """By card: its lane, its `cost_rank`, and by reading its share of what the others hold."""
    others = view.rules.seats - 1
    totals = np.zeros((2, others, 1), np.uint16) + 0 * view.turn

    def weights(closer: Array, possible: Array) -> Array:
        readings = (closer == 0) * np.uint8(31), np.uint8(63) >> closer
        return ((np.stack(readings) + 1) * possible).transpose(1, 0, 2, 3)

    def facts(cards: Array) -> tuple[Array, ...]:
        if "draft" in view.rules.actions:
            possible = (view.known_hands[1:] == cards[:, None, None]).any(axis=2) & (cards > 0)[
                :, None
            ]
            closer = np.zeros_like(possible, np.uint8)
        else:
            possible = (view.unseen_below(cards + 1) > view.unseen_below(cards))[:, None]
            closer = BeliefFeatures(view, cards).closer.transpose(1, 0, 2)
        totals[...] += weights(closer, possible).sum(axis=0, dtype=np.uint16)
        landing = view.landing(cards)
        distance = np.maximum(cards, landing.row_end) - np.minimum(cards, landing.row_end)
        return _lane(landing), cost_rank(distance, landing.cost), closer, possible

    lanes, ranks, *evidence = view.by_line(facts, deck)
    scales = 1 / (np.maximum(totals, 1).astype(np.float32) * others)
    held = view.by_line(lambda _, *each: _dot(weights(*each), scales), deck, *evidence)
    return lanes, ranks, held


def _played(view: Columns, held: Array, ranks: Array) -> Array:
    """The probability of each card being the best in a hand that is drawn from `held`."""
    by_reading, hand = held.transpose(1, 0, 2), (view.hand > 0)[:, None, None]

    def no_better(rank: Array) -> Array:
        return _dot((ranks + 1 >= rank[:, None])[:, None], by_reading) + 1e-3

    def best(_: Array, upper: Array, lower: Array) -> Array:
        """The chance that a hand's best has this rank, over the rank's share."""
        power, found = np.ones_like(upper), np.zeros_like(upper)
        for holds in hand:  # (upper**n - lower**n) / (upper - lower), by Horner's rule
            found, power = np.where(holds, found * lower + power, found), power * upper
        return found

    def of_cards(rank: Array, held: Array) -> Array:
        return held * _dot((rank[:, None] == every[:-1])[:, None], by_rank)

    every = np.arange(1, COSTS + 2, dtype=np.uint8)[:, None] + 0 * view.turn  # each rank, from 1
    tails = view.by_line(no_better, every)
    by_rank = view.by_line(best, every[:-1], tails[:-1], tails[1:]).transpose(1, 0, 2)
    return view.by_line(of_cards, (ranks + 1) * (held[:, 0] > 0), held)


def _take_chance(share: Array, needed: Array, others: int) -> Array:
    """That exactly `needed` of the others play one of some cards, each with this probability."""
    share, found = np.minimum(share, 0.999), np.zeros_like(share)
    for ahead in range(others + 1):
        found += (needed == ahead) * np.float32(comb(others, ahead))
    for other in range(others):
        found *= np.where(other < needed, share + 1e-6, 1 - share)
    return found
