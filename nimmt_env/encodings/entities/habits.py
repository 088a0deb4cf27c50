"""How each opponent has played this round: from its cards, and those it preferred them to."""

from typing import Any

import numpy as np

from nimmt_env.encodings.entities.counting import Features, by_member, count, least, share
from nimmt_env.encodings.entities.inputs import HINDSIGHT, Hindsight, Inputs
from nimmt_env.engine.rules import Rules
from nimmt_env.plumbing import Array


def habits(xp: Any, inputs: Inputs, rules: Rules) -> Features:
    def of(_: Array, *by_seat: Array) -> Features:
        return _habits(xp, Hindsight(*(each.transpose(1, 0, 2) for each in by_seat)), rules)

    by_seat = (each.transpose(1, 0, 2) for each in inputs.hindsight)
    return by_member(of, inputs.queue[1:] >= 0, *by_seat)


def _habits(xp: Any, hindsight: Hindsight, rules: Rules) -> Features:
    then, later = np.triu_indices(min(rules.hand_size, HINDSIGHT))
    own_turn = np.flatnonzero(then == later)
    move = Hindsight(*(field[own_turn] for field in hindsight))
    chosen = Hindsight(*(field[then[then < later]] for field in move))
    kept = Hindsight(*(field[np.flatnonzero(then < later)] for field in hindsight))
    moved, compared = move.card > 0, kept.card > 0
    moves = count(xp, moved)

    def mean(values: Array, scale: int) -> Array:
        return share(xp, xp.sum(values, axis=0, dtype=xp.int16), moves, scale)

    def number(cards: Array) -> Array:
        return share(xp, cards, rules.deck, 104)

    def leaning(taken: Array, left: Array, among: Array) -> Array:
        """From 0, if it always chose the lower value, through 50 to 100."""
        up = count(xp, among & (taken > left)).astype(xp.int16)
        return share(xp, 2 * up + 1, up + count(xp, among & (taken < left)) + 1, 50)

    safe, middle = compared & (kept.cost == 0) & (chosen.cost == 0), rules.deck // 2
    return {
        "moves": (moves, 9),
        "first": (number(move.card[0]), 104),
        "highest": (number(xp.max(move.card, axis=0)), 104),
        "lowest": (number(least(xp, move.card, moved, rules.deck) * (moves > 0)), 104),
        "mean": (number(mean(move.card, 1)), 104),
        "cost": (mean(move.cost, 20), 100),
        "takes": (share(xp, count(xp, move.cost > 0), moves, 100), 100),
        "goes_low": (mean(move.too_low, 100), 100),
        "distance": (mean(xp.minimum(move.distance, 30), 4), 120),
        "tight": (share(xp, count(xp, (move.distance > 0) & (move.distance < 5)), moves, 100), 100),
        "room": (mean(xp.maximum(move.room, 0), 25), 100),
        "needless": (count(xp, compared & (chosen.cost > kept.cost)), 6),
        "likes_high": (leaning(chosen.card, kept.card, compared), 100),
        "likes_cost": (leaning(chosen.cost, kept.cost, compared), 100),
        "likes_too_low": (leaning(chosen.too_low, kept.too_low, compared), 100),
        "likes_edge": (leaning(abs(chosen.card - middle), abs(kept.card - middle), compared), 100),
        "likes_safe_high": (leaning(chosen.card, kept.card, safe), 100),
        "likes_safe_distance": (leaning(chosen.distance, kept.distance, safe), 100),
        "likes_safe_room": (leaning(chosen.room, kept.room, safe), 100),
    }
