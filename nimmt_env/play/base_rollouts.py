"""Playouts of the base game, written for the compiler alone, and twice as fast as its `step`.

Only a turn's lowest card can be too low, and nothing but the bullheads is asked for. Cards are
compared as signed bytes, which is quicker. The tests hold it equal to `rollouts.play_out`.
"""

from typing import Any

import numpy as np

from nimmt_env.engine import board
from nimmt_env.engine.branchless import (
    assign,
    count,
    indices,
    lowest,
    one_hot,
    only,
    pick,
    some,
)
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import Tactics, game_of
from nimmt_env.play.counting import counter, flat, shown
from nimmt_env.plumbing import Array


def serves(rules: Rules) -> bool:
    return type(game_of(rules)) in (Classic, Tactics) and int(rules.card_bullheads.sum()) < 256


def _lower(cards: Array, others: Array) -> Array:
    return cards.view(np.int8) < others.view(np.int8)


def ranks(state: State) -> Array:
    """For the hands, the revealed cards and the rows' ends: how many lower cards are not shown.

    A greedy player's own cards then count as unseen, which never changes its choice.
    """
    cards = np.concatenate([flat(state.hands), state.revealed, state.ends])
    return counter(state, shown(state))(cards)


def random_plays(state: State, slots: Array) -> Array:
    """By turn, the own random slot and the others' random cards, which no move changes."""
    others = state.hands[1:].copy()

    def play(going: Array, slots: Array) -> Array:
        return np.concatenate([slots[:1], board.pull(others, slots[1:] | only(~going, 255))])

    turns: Any = indices(len(slots)) >= state.turn + (state.phase == Phase.ROW)
    return turns.each(play, slots)


def play_out(state: State, here: Array, move: Array, given: Array, policy: str) -> Array:
    """`given` is the `random_plays`, or for a greedy policy the `ranks`."""
    rules, turns = state.rules, indices(state.rules.hand_size)
    if greedy := policy == "greedy":
        held = given[: -rules.seats - rules.rows].reshape(state.hands.shape).copy()
        revealed, ends = given[-rules.seats - rules.rows : -rules.rows], given[-rules.rows :].copy()
        newly_shown = state.zeros(rules.seats) + 127  # which is above every card
    state.cost[...] = 0

    def play_turn(going: Array, turn: Array, plays: Array) -> None:
        plays, first = (
            _greedy(state, held, ends, newly_shown) if greedy else plays,
            turn == state.turn,
        )
        slots, resuming = plays[: rules.seats if greedy else 1], first & (state.phase == Phase.ROW)
        assign(slots[0], first, move)
        slots |= only(resuming | ~going, 255)
        cards = np.concatenate([board.pull(state.hands[: len(slots)], slots), plays[len(slots) :]])
        assign(cards, resuming, state.revealed)
        if greedy:
            played = board.pull(held, slots) | only(resuming, revealed)
            newly_shown[...] = cards | only(resuming | ~going, 127)
        chosen = one_hot(move - rules.hand_size, rules.rows) & resuming
        _place_all(
            state, only(going, cards), np.where(some(chosen), chosen, lowest(state.heads)) & going
        )
        if greedy:
            ending = state.ends[:, None] == cards
            assign(ends, some(ending), pick(ending, played))
            ends[...] -= count(_lower(newly_shown, state.ends[:, None]))

    going: Any = here & (turns >= state.turn)
    going.each(play_turn, turns, turns if greedy else given)
    return state.cost


def _destination(state: State, cards: Array) -> Array:
    below = only(_lower(state.ends, cards[..., None, :]), state.ends)
    return state.ends == below.max(axis=-2, keepdims=True)


def _place_all(state: State, cards: Array, forced: Array) -> None:
    order = count(_lower(cards, cards[:, None]))
    for position in range(len(cards)):
        card = pick(owner := order == position, cards)
        row = _destination(state, card)
        taken = row & (state.lengths == state.rules.row_size)
        if position == 0:
            taken |= forced & ~some(row)
            row |= taken
        state.cost += only(owner, pick(taken, state.heads))
        state.lengths = only(~taken, state.lengths) + row
        state.heads = only(~taken, state.heads) + only(row, board.bullheads(state, card))
        assign(state.ends, row, card)


def _greedy(state: State, held: Array, ends: Array, newly_shown: Array) -> Array:
    """Each seat's slot. On the way, it takes the `newly_shown` cards off the `held` ranks."""
    least = state.heads.min(axis=0)
    at_stake = only(state.lengths == state.rules.row_size, state.heads)
    best = state.zeros(len(held))
    best_cost, best_gap = best + 127, best + 127

    def weigh(holding: Array, slot: Array, cards: Array, ranks: Array) -> Array:
        row, ranks = _destination(state, cards), ranks - count(_lower(newly_shown, cards[:, None]))
        cost = np.where(some(row), pick(row, at_stake), least)
        gap = only(some(row), ranks - pick(row, ends))
        better = holding & (_lower(cost, best_cost) | ((cost == best_cost) & _lower(gap, best_gap)))
        for so_far, new in ((best, slot), (best_cost, cost), (best_gap, gap)):
            assign(so_far, better, new)
        return ranks

    cards, ranks = state.hands.transpose(1, 0, 2), held.transpose(1, 0, 2)
    holding: Any = cards[:, 0] > 0
    ranks[...] = holding.each(weigh, indices(len(cards)), cards, ranks)
    return best
