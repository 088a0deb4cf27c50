"""The observation of the shared policy: the hand, the rows, and how each opponent has played.

The layout is fixed, and the same for 2-10 players. It is four groups of like things, so that one
set of weights can serve every card, every row and every opponent.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from nimmt_agents.bots.odds import take_chance, unseen_count
from nimmt_env import Phase, Rules, View
from nimmt_env.encodings.pieces import Piece, Pieces
from nimmt_env.engine.branchless import Array, only, pick
from nimmt_env.engine.cards import BULLHEADS
from nimmt_env.engine.state import State

SLOTS, ROWS, OPPONENTS = 10, 4, 9
GROUPS = {"card": SLOTS, "row": ROWS, "opponent": OPPONENTS, "table": 1}


class Reading(Pieces):
    """An encoder for `observation=`. `read_opponents=False` hides who played what."""

    def __init__(self, read_opponents: bool = True) -> None:
        super().__init__(_sighted if read_opponents else _blind)


def fits(rules: Rules) -> bool:
    board = rules.cards, rules.rows, rules.row_size, rules.hand_size
    return rules.variant == "classic" and board == (104, ROWS, 5, SLOTS)


def check_rules(rules: Rules) -> None:
    if not fits(rules):
        raise ValueError(
            "The shared policy, which champion and selfplay use, plays only the classic game on "
            "the standard board. For these rules use heuristic, search, or train policy='mlp'."
        )


@cache
def group_sizes() -> dict[str, int]:
    """How many features each card, row, opponent and the table have."""
    names = [span.name.partition("_")[0] for span in Reading().layout(Rules())]
    return {group: names.count(group) for group in GROUPS}


def _sighted(view: View) -> Iterator[Piece]:
    return _pieces(view, int(view.turn.max(initial=0)))


def _blind(view: View) -> Iterator[Piece]:
    return _pieces(view, 0)


def _pieces(view: View, turns: int) -> Iterator[Piece]:
    check_rules(view.rules)
    finished = np.arange(turns)[:, None, None] < view.turn
    played = only(finished, view._state.played[:turns, 1:])  # turns, opponents, N
    last = only(np.arange(turns)[:, None, None] == view.turn - 1, played).max(axis=0, initial=0)
    for group, features in (
        ("card", _cards(view, last)),
        ("row", _rows(view)),
        ("opponent", _opponents(view, played, last)),
        ("table", _table(view)),
    ):
        for name, (values, top) in features.items():
            if group == "opponent":
                values = np.concatenate(
                    [values, np.zeros((OPPONENTS - len(values), len(view)), values.dtype)]
                )
            yield Piece(f"{group}_{name}", values.T, top, "")


Features = dict[str, tuple[Array, int]]  # by name: values with the table axis last, and their top


def _cards(view: View, last: Array) -> Features:
    outlook, hand, others = view.outlook, view.hand.T, view.rules.players - 1
    held, lands = hand > 0, (hand > 0) & ~outlook.too_low.T
    row, gap, below, unseen = outlook.row.T, outlook.gap.T, outlook.below.T, unseen_count(view).T
    lane = ((row + 1) * lands).astype(np.uint8)
    earlier = (lane[:, None] == lane) & np.tri(SLOTS, k=-1, dtype=bool)[..., None]
    ends, below_ends = view.row_ends.T, _below_ends(view)
    next_end = np.where(ends > hand[:, None], below_ends, unseen).min(axis=1)
    next_own = np.where(np.roll(held, -1, axis=0), np.roll(below, -1, axis=0), unseen)
    next_own[-1] = unseen
    end = (ends * (ends < hand[:, None])).max(axis=1)
    after_last = (last > 0) & (last < hand[:, None])
    return {
        "held": (held, 1),
        "number": (hand, 104),
        "bullheads": (BULLHEADS.take(hand), 7),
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


def _below_ends(view: View) -> Array:
    return view._unseen_below(view._state.ends).astype(np.float32)


def _rows(view: View) -> Features:
    ends, heads, below = view.row_ends.T, view.row_bullheads.T, _below_ends(view)
    higher = ends > ends[:, None]
    outlook, unseen = view.outlook, unseen_count(view).T
    own = (np.arange(ROWS)[:, None, None] == outlook.row.T) & ~outlook.too_low.T
    return {
        "end": (ends, 104),
        "length": (view.row_lengths.T, 5),
        "full": (view.row_lengths.T == 5, 1),
        "bullheads": (heads, 15),
        "extra": (heads - heads.min(axis=0), 6),
        "rows_above": (higher.sum(axis=1), 3),
        "reach": ((np.where(higher, below, unseen).min(axis=1) - below) * (100 / unseen), 100),
        "own_cards": (own.sum(axis=1, dtype=np.uint8), 6),
        "own_gap": (np.where(own, outlook.gap.T, 20).min(axis=1), 20),
        "others_pay": (_others_pay(view), 100),
    }


def _others_pay(view: View) -> Array:
    """At a row choice, by row: what the others then take this turn, on average, in eighths."""
    paid = np.zeros((ROWS, len(view)), np.float32)
    choosing = np.flatnonzero((view.phase == Phase.ROW) & view.legal[:, SLOTS])
    if len(choosing):
        state = view._state.take(np.tile(choosing, ROWS))  # the hands play no part in placing
        actions = np.full((view.rules.players, state.size), SLOTS + ROWS, np.uint8)
        actions[0] = np.repeat(SLOTS + np.arange(ROWS), len(choosing))
        view._game.step(state, actions)
        paid[:, choosing] = 8 * state.cost[1:].mean(axis=0).reshape(ROWS, -1)
    return paid


def _table(view: View) -> Features:
    players, choosing = view.rules.players, view.phase == Phase.ROW
    return {
        "players": (np.full(len(view), players), 10),
        "duel": (np.full(len(view), 90 // (players - 1)), 90),
        "turn": (view.turn, 9),
        "choosing": (choosing, 1),
        "revealed": (view.revealed[:, 0], 104),
        "cheapest": (view.row_bullheads.min(axis=1), 8),
        "too_low": (_below_ends(view).min(axis=0) * (100 / unseen_count(view)[:, 0]), 100),
    }


def _opponents(view: View, played: Array, last: Array) -> Features:
    """Habits, from each card played and, in hindsight, from the cards that it was preferred to."""
    turns, others, size = played.shape
    # Each pair is a turn and a card played then or later, which was therefore in hand then.
    then, later = np.triu_indices(turns)
    cards, chosen = played[later], np.flatnonzero(then == later)
    cost, gap, room, too_low = _against_past_rows(view, then, cards)
    was_played = played > 0
    passed_over = was_played[then] & (cards > 0) & (then < later)[:, None, None]
    moves = np.maximum(was_played.sum(axis=0, dtype=np.uint8), 1).astype(np.float32)

    def mean(values: Array, scale: float) -> Array:
        return only(was_played, values).sum(axis=0, dtype=np.uint16) * (scale / moves)

    def leaning(values: Array, among: Array) -> Array:
        """From 0, if it always chose the lower value, through 50 to 100."""
        up = (among & (values[chosen[then]] > values)).sum(axis=0, dtype=np.uint8)
        down = (among & (values[chosen[then]] < values)).sum(axis=0, dtype=np.uint8)
        return (up + np.float32(0.5)) * 100 / (up + down + np.float32(1))

    safe = passed_over & (cost == 0) & (cost[chosen[then]] == 0)
    needless = passed_over & (cost[chosen[then]] > cost)
    return {
        "seated": (np.ones((others, size), bool), 1),
        "moves": (was_played.sum(axis=0, dtype=np.uint8), 9),
        "last": (last, 104),
        "first": (played[:1].max(axis=0, initial=0), 104),
        "highest": (played.max(axis=0, initial=0), 104),
        "lowest": ((played - 1).min(axis=0, initial=255) + 1, 104),
        "mean": (mean(played, 1), 104),
        "cost": (mean(cost[chosen], 20), 100),
        "takes": (mean(cost[chosen] > 0, 100), 100),
        "too_low": (mean(too_low[chosen], 100), 100),
        "gap": (mean(np.minimum(gap[chosen], 30), 4), 120),
        "tight": (mean((gap[chosen] <= 4) & ~too_low[chosen], 100), 100),
        "room": (mean(room[chosen], 25), 100),
        "needless": (needless.sum(axis=0, dtype=np.uint8), 6),
        "likes_high": (leaning(cards, passed_over), 100),
        "likes_cost": (leaning(cost, passed_over), 100),
        "likes_too_low": (leaning(too_low, passed_over), 100),
        "likes_bullheads": (leaning(BULLHEADS.take(cards), passed_over), 100),
        "likes_edge": (leaning(abs(cards.view(np.int8) - 52), passed_over), 100),
        "likes_safe_high": (leaning(cards, safe), 100),
        "likes_safe_gap": (leaning(gap, safe), 100),
        "likes_safe_room": (leaning(room, safe), 100),
    }


def _against_past_rows(view: View, turns: Array, cards: Array) -> tuple[Array, ...]:
    """The cost, gap in card numbers, room and too-low flag of (pairs, opponents, N) `cards`."""
    past, state = State.empty(view.rules, len(view)), view._state
    facts = np.zeros((4, *cards.shape), np.uint8)
    for turn in np.unique(turns):
        past.ends[...], past.lengths[...] = state.past_ends[turn], state.past_lengths[turn]
        past.heads[...] = state.past_heads[turn]
        values = cards[turns == turn].reshape(-1, len(view))
        row, too_low, cost = view._game.outlook(past, values)
        row &= ~too_low[:, None]
        gap, room = only(~too_low, values - pick(row, past.ends)), pick(row, view._game.room(past))
        facts[:, turns == turn] = np.reshape([cost, gap, room, too_low], (4, -1, *cards.shape[1:]))
    return facts[0], facts[1], facts[2], facts[3].view(bool)
