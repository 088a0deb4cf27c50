"""The features of each card, row and seat, and of the table. The layout is fixed.

Each group has the same features under all rules. Those named `score_` are all that is told of the
scores and of when the game ends.
"""

from functools import cache
from math import comb
from typing import Any

import numpy as np

from nimmt_env.encodings.entities.counting import (
    Features,
    by_member,
    count,
    least,
    looked_up,
    most,
    share,
)
from nimmt_env.encodings.entities.habits import habits
from nimmt_env.encodings.entities.inputs import Cards, Inputs
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase
from nimmt_env.plumbing import Array

_NEAR = 66  # bullheads from the target, within which its nearness is told


def features(xp: Any, inputs: Inputs, rules: Rules) -> dict[str, Features]:
    turns = xp.arange(len(inputs.played), dtype=xp.int16)[:, None, None]
    last = xp.max(inputs.played * (turns == inputs.turn - 1), axis=0)  # other seats, N
    value, *more = (xp.concat(pair) for pair in zip(inputs.hand, inputs.offered, strict=True))
    offered = (xp.arange(len(value)) >= rules.hand_size)[:, None] & (value > 0)

    def of_cards(value: Array, offered: Array, *more: Array) -> Features:
        return _cards(xp, inputs, rules, last, Cards(value, *more), offered)

    groups = {
        "card": by_member(of_cards, value, offered, *more),
        "row": _rows(xp, inputs, rules),
        "seat": _seats(xp, inputs, rules, last),
        "table": {name: (v[None], top) for name, (v, top) in _table(xp, inputs, rules).items()},
    }
    for group, spare in inputs.spare.items():
        groups[group] |= {f"variant_{index}": (spare[index], 100) for index in range(len(spare))}
    return groups


@cache
def _binomial(others: int) -> Array:
    """In 200ths, by k and percent: the chance that exactly k of the others do a thing."""
    each = np.arange(101) / 100
    probs = [
        comb(others, k) * each**k * (1 - each) ** max(others - k, 0) for k in range(others + 2)
    ]
    return np.rint(200 * np.array(probs)).astype(np.uint8)


def _cards(
    xp: Any, inputs: Inputs, rules: Rules, last: Array, card: Cards, offered: Array
) -> Features:
    value, others, unseen = card.value, rules.seats - 1, inputs.unseen
    lands = (card.row >= 0) & ~card.too_low
    row = (xp.arange(rules.rows, dtype=xp.int16)[:, None, None] == card.row) & lands
    end = card.end * lands
    low, high = xp.minimum(end, value), xp.maximum(end, value)

    # A card takes if just as many others come before it as its row has room for.
    room, before = card.room * lands, card.gap + card.below * card.too_low
    odds = looked_up(xp, _binomial(others), room, share(xp, before, unseen, 100))
    stake, height = xp.maximum(card.at_stake, card.cost), share(xp, card.below, unseen, 100)

    own = Cards(*(field[:, None] for field in inputs.hand))  # against each card
    lower, higher = (own.value > 0) & (own.value < value), own.value > value
    known, last = inputs.known[:, :, None], last[:, None]
    known_in_gap = xp.any((known > low) & (known < high), axis=1)
    next_end = least(xp, inputs.below_ends[:, None] - card.below, inputs.ends[:, None] > value, 40)
    to_top = unseen - card.below
    return {
        "present": (value > 0, 1),
        "offered": (offered, 1),
        "number": (share(xp, value, rules.deck, 104), 104),
        "odd": (value & 1, 1),
        "bullheads": (card.bullheads, 7),
        "too_low": (card.too_low, 1),
        "cost": (card.cost, 12),
        **{f"room_{spaces}": (lands & (room == spaces), 1) for spaces in range(4)},
        "room": (room, 9),
        "at_stake": (card.at_stake, 15),
        "on_cheapest": (xp.any(row & inputs.cheapest[:, None], axis=0), 1),
        "on_marked": (xp.any(row & inputs.marked[:, None], axis=0), 1),
        "gap": (card.gap, 50),
        "small_gap": (card.gap, 6),
        "crowd": (share(xp, card.gap, unseen, 20 * others), 100),
        "take_chance": (odds, 200),
        "risk": (odds * (stake + room * 3 // 2) // 10, 160),
        "height": (height, 100),
        "edge": (abs(height - 50), 50),
        "few_below": (card.below, 10),
        "to_next_row": (xp.minimum(next_end, to_top), 40),
        "to_next_own": (xp.minimum(least(xp, own.below - card.below, higher, 25), to_top), 25),
        "from_own": (xp.minimum(least(xp, card.below - own.below, lower, 25), card.below), 25),
        "own_ahead": (count(xp, lower & (own.row == card.row) & (own.too_low == card.too_low)), 4),
        "own_below": (count(xp, lower), 9),
        "above_last": (share(xp, count(xp, (last > 0) & (last < value)), others, 10), 10),
        "last_in_gap": (count(xp, (last > 0) & (last >= low) & (last <= high)), 4),
        "known_in_gap": (count(xp, known_in_gap), 4),
        "score_ends_game": (_nearness(xp, inputs.scores[0] + stake, rules) == _NEAR, 1),
    }


def _rows(xp: Any, inputs: Inputs, rules: Rules) -> Features:
    ends, heads, hand, revealed = inputs.ends, inputs.bullheads, inputs.hand, inputs.revealed
    rows, higher = xp.arange(rules.rows, dtype=xp.int16), ends[:, None] > ends
    own = (hand.row[:, None] == rows[:, None]) & ~hand.too_low[:, None]
    coming = (revealed.row[:, None] == rows[:, None]) & (inputs.queue[:, None] > 0)
    reach = xp.minimum(least(xp, inputs.below_ends[:, None], higher, 104), inputs.unseen)
    others_pay = xp.sum(inputs.paid[:, 1:], axis=1, dtype=xp.int16)
    return {
        "present": (ends >= 0, 1),
        "end": (share(xp, ends, rules.deck, 104), 104),
        "length": (inputs.lengths, 10),
        "room": (inputs.room, 5),
        "full": (inputs.room == 0, 1),
        "bullheads": (heads, 15),
        "extra": (heads - xp.min(heads, axis=0), 6),
        "cheapest": (inputs.cheapest, 1),
        "rows_above": (share(xp, count(xp, higher), rules.rows - 1, 21), 21),
        "reach": (share(xp, reach - inputs.below_ends, inputs.unseen, 100), 100),
        "own_cards": (count(xp, own), 6),
        "own_gap": (least(xp, hand.gap[:, None], own, 20), 20),
        "coming": (count(xp, coming & ~revealed.too_low[:, None]), 5),
        "others_coming": (xp.any(coming[1:], axis=0), 1),
        "own_pays": (inputs.paid[:, 0], 20),
        "others_pay": (share(xp, others_pay, rules.seats - 1, 8), 100),
    }


def _seats(xp: Any, inputs: Inputs, rules: Rules, last: Array) -> Features:
    card, queue, scores = inputs.revealed, inputs.queue, inputs.scores
    seats, everyone, waiting = xp.arange(rules.seats)[:, None], queue >= 0, queue > 0
    earlier = waiting[:, None] & (queue[:, None] < queue) & (card.row[:, None] == card.row)
    takes = waiting & (card.too_low | (count(xp, earlier) == card.room))
    of_others = {
        "last": (share(xp, last, rules.deck, 104), 104),
        "known_high": (_players(xp, most(xp, inputs.known, 1), rules), 104),
        **habits(xp, inputs, rules),
    }
    return {
        "present": (everyone, 1),
        "own": (everyone & (seats == 0), 1),
        "rival": (everyone & (seats >= rules.players), 1),
        "revealed": (share(xp, card.value, rules.deck, 104), 104),
        "queue": (queue, 10),
        "too_low": (card.too_low & waiting, 1),
        "would_take": (takes * card.at_stake, 15),
        "score_over_own": (xp.maximum(scores - scores[0], 0), 50),
        "score_under_own": (xp.maximum(scores[0] - scores, 0), 50),
        "score_near_end": (_nearness(xp, scores, rules), _NEAR),
        **{
            name: (xp.concat([xp.zeros_like(values[:1]), values]), top)
            for name, (values, top) in of_others.items()
        },
    }


def _players(xp: Any, values: Array, rules: Rules) -> Array:
    """Those of the other players, and 0 for a seat that plays itself."""
    rival = xp.zeros((rules.seats - rules.players, values.shape[1]), dtype=values.dtype)
    return xp.concat([values, rival])


def _table(xp: Any, inputs: Inputs, rules: Rules) -> Features:
    own, others, turn = (
        inputs.scores[0],
        inputs.scores[rules.players if rules.cooperative else 1 :],
        inputs.turn,
    )
    lead, ones = xp.min(others, axis=0) - own, xp.ones_like(turn)
    phases = {
        "row": Phase.ROW,
        "draft": Phase.DRAFT,
        "confer": Phase.CONFER,
        "special": Phase.SPECIAL,
    }
    rounds_left = (rules.last_round or 20_000) - inputs.round
    return {
        "present": (ones, 1),
        "seats": (ones * rules.seats, 10),
        "duel": (ones * (90 // (rules.seats - 1)), 90),
        "rows": (ones * rules.rows, 8),
        "dealt": (share(xp, (rules.hand_size - turn) * (rules.seats - 1), inputs.unseen, 50), 50),
        "turn": (share(xp, turn, rules.hand_size, 100), 100),
        "turns_left": (rules.hand_size - turn, 10),
        "last_turns": (xp.maximum(turn + 4 - rules.hand_size, 0), 4),
        **{f"phase_{name}": (inputs.phase == phase, 1) for name, phase in phases.items()},
        "revealed": (share(xp, inputs.revealed.value[0], rules.deck, 104), 104),
        "cheapest": (xp.max(inputs.bullheads * inputs.cheapest, axis=0), 8),
        "too_low": (share(xp, xp.min(inputs.below_ends, axis=0), inputs.unseen, 100), 100),
        "score_own": (own, 100),
        "score_lead": (xp.maximum(lead, 0), 50),
        "score_deficit": (xp.maximum(-lead, 0), 50),
        "score_close": (xp.maximum(xp.minimum(lead, 10), -10) + 10, 20),
        "score_rank": (share(xp, count(xp, others < own), len(others), 90), 90),
        "score_target": (ones * min(rules.target or 0, 200), 200),
        "score_near_end": (_nearness(xp, own, rules), _NEAR),
        "score_other_near_end": (_nearness(xp, xp.max(others, axis=0), rules), _NEAR),
        "score_ending": (_nearness(xp, xp.max(inputs.scores, axis=0), rules) == _NEAR, 1),
        "score_few_rounds": (xp.maximum(11 - rounds_left, 0), 10),
        "score_last_round": (rounds_left == 1, 1),
    }


def _nearness(xp: Any, scores: Array, rules: Rules) -> Array:
    """From 0, when far from the target or without one, to its top on reaching the target."""
    if rules.target is None:
        return xp.zeros_like(scores)
    return xp.minimum(xp.maximum(scores - rules.target + _NEAR, 0), _NEAR)
