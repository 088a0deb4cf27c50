"""Playouts of the base placement rules as a numba kernel, with a sampled deal in each lane.

Only what decides the bullheads is kept: the hands, and each row's end, length and bullheads.
"""

from typing import Any

import numpy as np

from nimmt_env.backends.compiling import inline, kernel
from nimmt_env.backends.engine import make_plan
from nimmt_env.backends.kernel_helpers import (
    bullheads,
    cheapest,
    derive,
    destination,
    lookup,
    pull,
    shuffle,
    sort_rows,
    unseen_below,
)
from nimmt_env.backends.lanes import WIDTH, scratch, shifted, spread, where
from nimmt_env.backends.threads import share
from nimmt_env.engine.chance import PLAY_LABELS
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array

PLAY = Phase.PLAY
_LENGTHS, _HEADS = 8, 16  # a board is the rows' ends, then their lengths, then their bullheads


def totals(state: State, keys: Array, samples: int, greedy: bool, threads: int) -> Array:
    """(N, actions, seats): the bullheads scored in all playouts of each move of seat 0."""
    # A few entries are cut into runs of samples, so that every thread has work.
    runs = min(-(-threads * 8 // max(state.size, 1)), -(-samples // WIDTH)) if threads > 1 else 1
    sums = np.zeros((state.size, runs, game_of(state.rules).actions, state.rules.players), np.int64)
    arrays = state.data, make_plan(state.rules), keys, sums
    share(_play_out, state.size * runs, 1, threads, *arrays, samples, greedy)
    return sums.sum(axis=1)


@inline
def _place_all(at: Any, board: Any, cards: Any, scored: Any, chosen: int) -> None:
    """Place one card per seat, lowest first. A too-low one takes row `chosen`, if not -1."""
    lengths, heads = shifted(board, _LENGTHS, 0), shifted(board, _HEADS, 0)
    queue = scratch(10)
    for seat in range(at.players):
        queue[seat] = cards[seat]
    sort_rows(queue, at.players)
    for position in range(at.players):
        card = queue[position]
        target, worth, cost = destination(board, at.row_count, card), bullheads(card), spread(0)
        too_low = target == 255
        if position == 0:
            forced = cheapest(heads, at.row_count) if chosen < 0 else spread(chosen)
            target = where(too_low, forced, target)
        for row in range(at.row_count):
            here = target == row
            taken = here & (too_low | (lengths[row] == at.row_size))
            cost |= taken & heads[row]
            board[row] = where(here, card, board[row])
            lengths[row] = (lengths[row] & ~taken) - here
            heads[row] = (heads[row] & ~taken) + (worth & here)
        for seat in range(at.players):
            scored[seat] += cost & (cards[seat] == card)


@inline
def _greedy(at: Any, board: Any, hand: Any, held: int, known: Any, seen: int, ranks: Any) -> Any:
    """Own cards count as unseen here, which never changes the choice."""
    lengths, heads = shifted(board, _LENGTHS, 0), shifted(board, _HEADS, 0)
    least = lookup(heads, at.row_count, cheapest(heads, at.row_count))
    best, best_cost, best_gap = spread(0), spread(255), spread(255)
    for slot in range(held):
        target = destination(board, at.row_count, hand[slot])
        full = lookup(lengths, at.row_count, target) == at.row_size
        cost = where(target == 255, least, full & lookup(heads, at.row_count, target))
        gap = unseen_below(known, seen, hand[slot]) - lookup(ranks, at.row_count, target)
        gap &= target != 255
        better = (cost < best_cost) | ((cost == best_cost) & (gap < best_gap))
        best = where(better, slot, best)
        best_cost, best_gap = where(better, cost, best_cost), where(better, gap, best_gap)
    return best


@inline
def _survey(facts: Array, at: Any, known: Any, pool: Any) -> tuple[int, int]:
    """List the seen cards in `known` and the hidden ones in `pool`, and return their numbers."""
    taken = scratch(2)
    taken[0] = taken[1] = 0
    seen = hidden = 0
    for field, size in (
        (at.opening, at.row_count * at.row_size),
        (at.played, at.hand_size * at.players),
    ):
        for place in range(field, field + size):
            if facts[place]:
                taken[0, facts[place]], known[seen] = 1, facts[place] - 1
                seen += 1
    for slot in range(at.hand_size):
        taken[0, facts[at.hands + slot]] = 1
    for card in range(1, at.deck + 1):
        if not taken[0, card]:
            pool[0, hidden] = card
            hidden += 1
    return seen, hidden


@kernel
def _play_out(
    start: int,
    stop: int,
    data: Array,
    plan: Array,
    keys: Array,
    sums: Array,
    samples: int,
    greedy: bool,
) -> None:
    at, runs = plan[0], sums.shape[1]
    dealt, hands, slots, known = scratch(104), scratch(104), scratch(104), scratch(104)
    pool, pile, board, ranks = scratch(2), scratch(2), scratch(24), scratch(8)
    cards, scored, lane_keys = scratch(10), scratch(10), np.zeros(WIDTH, np.uint64)
    for task in range(start, stop):
        entry, run = task // runs, task % runs
        facts = data[:, entry]
        if facts[at.turn] == at.hand_size:
            continue
        playing, choosing = facts[at.phase] == PLAY, facts[at.deciding] != 0
        held = at.hand_size - facts[at.turn] - (not playing)
        seen, hidden = _survey(facts, at, known, pool)
        for slot in range(held):
            dealt[slot] = facts[at.hands + slot]

        for first in range(run * WIDTH, samples, runs * WIDTH):
            for lane in range(WIDTH):
                lane_keys[lane] = key = derive(keys[entry], first + lane)
                pile[0], pile[1] = pool[0], pool[1]
                shuffle(pile, hidden, (at.players - 1) * held, key, shifted(dealt, held, 0), lane)
            for seat in range(1, at.players):
                sort_rows(shifted(dealt, seat * held, 0), held)
            for draw in range(0 if greedy else held * at.players):
                label = PLAY_LABELS + (at.hand_size - held) * at.players + draw
                left = np.uint64(held - draw // at.players)
                for lane in range(WIDTH):
                    bits = derive(lane_keys[lane], label) >> np.uint64(32)
                    slots[draw, lane] = bits * left >> np.uint64(32)

            for move in range(held if playing else at.row_count if choosing else 1):
                for place in range(at.players * held):
                    hands[place] = dealt[place]
                for row in range(at.row_count):
                    board[row] = facts[at.ends + row]
                    board[_LENGTHS + row] = facts[at.lengths + row]
                    board[_HEADS + row] = facts[at.heads + row]
                for seat in range(at.players):
                    scored[seat], cards[seat] = 0, facts[at.revealed + seat]
                if not playing:
                    _place_all(at, board, cards, scored, move if choosing else -1)
                for turn in range(held):
                    shown = seen + turn * at.players
                    for row in range(at.row_count if greedy else 0):
                        ranks[row] = unseen_below(known, shown, board[row])
                    for seat in range(at.players):
                        hand = shifted(hands, seat * held, 0)
                        if playing and turn == 0 and seat == 0:
                            choice = spread(move)
                        elif greedy:
                            choice = _greedy(at, board, hand, held - turn, known, shown, ranks)
                        else:
                            choice = slots[turn * at.players + seat]
                        cards[seat] = pull(hand, held - turn, choice)
                        known[shown + seat] = cards[seat] - 1
                    _place_all(at, board, cards, scored, -1)

                action = move if playing else at.hand_size + (move if choosing else at.row_count)
                for seat in range(at.players):
                    total = 0
                    for lane in range(min(WIDTH, samples - first)):
                        total += scored[seat, lane]
                    sums[entry, run, action, seat] += total
