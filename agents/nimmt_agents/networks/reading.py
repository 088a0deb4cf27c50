"""The observation of the shared policy: the hand, the rows, and how each opponent has played.

The layout is fixed, and the same for 2-10 players. It is four groups of like things, so that one
set of weights can serve every card, every row and every opponent.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from nimmt_agents.bots.namespace import namespace
from nimmt_agents.bots.odds import printed_on, take_chance, unseen_count
from nimmt_env import Phase, Piece, PieceEncoder, Rules, View
from nimmt_env.plumbing import Array

SLOTS, ROWS, OPPONENTS = 10, 4, 9
GROUPS = {"card": SLOTS, "row": ROWS, "opponent": OPPONENTS, "table": 1}


class Reading(PieceEncoder):
    """An encoder for `observation=`. `read_opponents=False` hides who played what."""

    sees_scores = False

    def __init__(self, read_opponents: bool = True) -> None:
        super().__init__(_sighted if read_opponents else _blind)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._pieces is _sighted,)


Reading.__module__ = "nimmt_agents.networks"  # so that no pickle stores a private path


def is_standard(rules: Rules) -> bool:
    board = rules.cards, rules.rows, rules.row_size, rules.hand_size
    return rules.variant == "classic" and board == (104, ROWS, 5, SLOTS) and not rules.bullheads


def check_rules(rules: Rules) -> None:
    if not is_standard(rules):
        raise ValueError(
            "The shared policy, which champion and selfplay use, plays only the classic game on "
            "the standard board, with the standard bullheads. For these rules use another "
            "agent, such as heuristic, or train policy='entity'."
        )


@cache
def group_sizes() -> dict[str, int]:
    """How many features each card, row, opponent and the table have."""
    names = [span.name.partition("_")[0] for span in Reading().layout(Rules())]
    return {group: names.count(group) for group in GROUPS}


def _sighted(view: View) -> Iterator[Piece]:
    """JAX needs shapes that do not depend on the turn."""
    return _pieces(view, int(view.turn.max(initial=0)) if namespace(view) is np else SLOTS)


def _blind(view: View) -> Iterator[Piece]:
    return _pieces(view, 0)


def _pieces(view: View, turns: int) -> Iterator[Piece]:
    check_rules(view.rules)
    # Turns, opponents, N:
    finished = np.arange(turns)[:, None, None] < view.turn
    played = finished * view.history.played.transpose(1, 2, 0)[:turns, 1:].astype(np.uint8)
    last = ((np.arange(turns)[:, None, None] == view.turn - 1) * played).max(axis=0, initial=0)
    below_ends = view.unseen_below(view.row_ends).T.astype(np.float32)
    for group, features in (
        ("card", _cards(view, last, below_ends)),
        ("row", _rows(view, below_ends)),
        ("opponent", _opponents(view, played, last)),
        ("table", _table(view, below_ends)),
    ):
        for name, (values, top) in features.items():
            if group == "opponent":
                empty = np.zeros((OPPONENTS - len(values), len(view)), values.dtype)
                values = namespace(view).concatenate([values, empty])
            yield Piece(f"{group}_{name}", values.T, top)


Features = dict[str, tuple[Array, int]]  # by name: values with the table axis last, and their top


def _cards(view: View, last: Array, below_ends: Array) -> Features:
    xp, outlook, hand, others = namespace(view), view.outlook, view.hand.T, view.rules.players - 1
    held, lands = hand > 0, (hand > 0) & ~outlook.too_low.T
    row, gap, below, unseen = outlook.row.T, outlook.gap.T, outlook.below.T, unseen_count(view).T
    lane = ((row + 1) * lands).astype(np.uint8)
    earlier = (lane[:, None] == lane) & np.tri(SLOTS, k=-1, dtype=bool)[..., None]
    ends = view.row_ends.T
    next_end = xp.where(ends > hand[:, None], below_ends, unseen).min(axis=1)
    next_own = xp.concatenate([xp.where(held[1:], below[1:], unseen), unseen])
    end = (ends * (ends < hand[:, None])).max(axis=1)
    after_last = (last > 0) & (last < hand[:, None])
    return {
        "held": (held, 1),
        "number": (hand, 104),
        "bullheads": (printed_on(hand), 7),
        "too_low": (outlook.too_low.T, 1),
        "cost": (outlook.cost.T, 12),
        **{f"room_{room}": (lands & (room == outlook.room.T), 1) for room in range(4)},
        "at_stake": (outlook.row_bullheads.T, 15),
        "on_cheapest": (lands & (row == view.cheapest_row), 1),
        "gap": (gap, 50),
        "small_gap": (gap, 6),
        "crowd": (gap * (20 * others / unseen), 100),  # twentieths of a card expected in the gap
        "take_chance": (take_chance(view, outlook).T * 200, 200),
        "height": (below * (100 / unseen), 100),
        "few_below": (below, 10),
        "to_next_row": (next_end - below, 40),
        "to_next_own": (next_own - below, 25),
        "own_ahead": (earlier.sum(axis=1, dtype=np.uint8), 4),
        "slot": (held * np.arange(SLOTS, dtype=np.uint8)[:, None], 9),
        "above_last": (after_last.sum(axis=1, dtype=np.uint8) * 10 // others, 10),
        "last_in_gap": ((after_last & (last >= end[:, None])).sum(axis=1, dtype=np.uint8), 4),
    }


def _rows(view: View, below: Array) -> Features:
    xp, ends, heads = namespace(view), view.row_ends.T, view.row_bullheads.T
    higher = ends > ends[:, None]
    outlook, unseen = view.outlook, unseen_count(view).T
    own = (np.arange(ROWS)[:, None, None] == outlook.row.T) & ~outlook.too_low.T
    others_pay = view.row_outlook.paid[:, :, 1:].sum(axis=2).T * 8 / (view.rules.players - 1)
    return {
        "end": (ends, 104),
        "length": (view.row_lengths.T, 5),
        "full": (view.row_lengths.T == 5, 1),
        "bullheads": (heads, 15),
        "extra": (heads - heads.min(axis=0), 6),
        "rows_above": (higher.sum(axis=1), 3),
        "reach": ((xp.where(higher, below, unseen).min(axis=1) - below) * (100 / unseen), 100),
        "own_cards": (own.sum(axis=1, dtype=np.uint8), 6),
        "own_gap": (xp.where(own, outlook.gap.T, 20).min(axis=1), 20),
        "others_pay": (others_pay, 100),  # at a row choice: their mean, in eighths
    }


def _table(view: View, below_ends: Array) -> Features:
    players, choosing = view.rules.players, view.phase == Phase.ROW
    return {
        "players": (np.full(len(view), players), 10),
        "duel": (np.full(len(view), 90 // (players - 1)), 90),
        "turn": (view.turn, 9),
        "choosing": (choosing, 1),
        "revealed": (view.revealed[:, 0], 104),
        "cheapest": (view.row_bullheads.min(axis=1), 8),
        "too_low": (below_ends.min(axis=0) * (100 / unseen_count(view)[:, 0]), 100),
    }


def _opponents(view: View, played: Array, last: Array) -> Features:
    """Habits, from each card played and, in hindsight, from the cards that it was preferred to."""
    xp, (turns, others, size) = namespace(view), played.shape
    # Each pair is a turn and a card played then or later, which was therefore in hand then.
    then, later = np.triu_indices(turns)
    cards, chosen = played[later], np.flatnonzero(then == later)
    cost, gap, room, too_low = _against_past_rows(view, then, cards)
    was_played = played > 0
    passed_over = was_played[then] & (cards > 0) & (then < later)[:, None, None]
    moves = xp.maximum(was_played.sum(axis=0, dtype=np.uint8), 1).astype(np.float32)

    def mean(values: Array, scale: float) -> Array:
        return (was_played * values).sum(axis=0, dtype=np.uint16) * (scale / moves)

    def leaning(values: Array, among: Array) -> Array:
        """From 0, if it always chose the lower value, through 50 to 100."""
        up = (among & (values[chosen[then]] > values)).sum(axis=0, dtype=np.uint8)
        down = (among & (values[chosen[then]] < values)).sum(axis=0, dtype=np.uint8)
        return (up + np.float32(0.5)) * 100 / (up + down + np.float32(1))

    safe = passed_over & (cost == 0) & (cost[chosen[then]] == 0)
    needless = passed_over & (cost[chosen[then]] > cost)
    lowest = xp.where(was_played, played, 104).min(axis=0, initial=104)
    return {
        "seated": (np.ones((others, size), bool), 1),
        "moves": (was_played.sum(axis=0, dtype=np.uint8), 9),
        "last": (last, 104),
        "first": (played[:1].max(axis=0, initial=0), 104),
        "highest": (played.max(axis=0, initial=0), 104),
        "lowest": (lowest * was_played.any(axis=0), 104),
        "mean": (mean(played, 1), 104),
        "cost": (mean(cost[chosen], 20), 100),
        "takes": (mean(cost[chosen] > 0, 100), 100),
        "too_low": (mean(too_low[chosen], 100), 100),
        "gap": (mean(xp.minimum(gap[chosen], 30), 4), 120),
        "tight": (mean((gap[chosen] <= 4) & ~too_low[chosen], 100), 100),
        "room": (mean(room[chosen], 25), 100),
        "needless": (needless.sum(axis=0, dtype=np.uint8), 6),
        "likes_high": (leaning(cards, passed_over), 100),
        "likes_cost": (leaning(cost, passed_over), 100),
        "likes_too_low": (leaning(too_low, passed_over), 100),
        "likes_bullheads": (leaning(printed_on(cards), passed_over), 100),
        "likes_edge": (leaning(abs(cards.view(np.int8) - 52), passed_over), 100),
        "likes_safe_high": (leaning(cards, safe), 100),
        "likes_safe_gap": (leaning(gap, safe), 100),
        "likes_safe_room": (leaning(room, safe), 100),
    }


def _against_past_rows(view: View, turns: Array, cards: Array) -> tuple[Array, ...]:
    """The cost, gap in card numbers, room and too-low flag of (pairs, opponents, N) `cards`."""
    xp, parts = namespace(view), [np.zeros((4, 0, *cards.shape[1:]), np.uint8)]
    for turn in np.unique(turns).tolist():
        values = cards[turns == turn].reshape(-1, len(view))
        landing = view.landing(values.T, turn)
        fits = ~landing.too_low.T
        found = landing.cost.T, (values - landing.row_end.T) * fits, landing.room.T * fits, ~fits
        parts.append(xp.stack(found).astype(np.uint8).reshape(4, -1, *cards.shape[1:]))
    facts = xp.concatenate(parts, axis=1)
    return facts[0], facts[1], facts[2], facts[3] > 0
