"""A shorter way through a playout of the base game, which is twice as fast as its general `step`.

Only a turn's lowest card can be too low, and nothing but the bullheads is asked for. The tests hold
it equal to `rollouts.play_out`, which is the definition.
"""

import numpy as np

from nimmt_env.engine import board
from nimmt_env.engine.branchless import (
    assign,
    count,
    index_of,
    indices,
    lowest,
    one_hot,
    only,
    pick,
    some,
)
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.control import by_line, while_any
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import Tactics, game_of
from nimmt_env.play.counting import counter, flat, shown
from nimmt_env.plumbing import Array


def serves(rules: Rules) -> bool:
    return type(game_of(rules)) in (Classic, Tactics) and int(rules.card_bullheads.sum()) < 256


def ranks(state: State) -> Array:
    """For the hands, the revealed cards and the rows' ends: how many lower cards are not shown.

    A greedy player's own cards then count as unseen, which never changes its choice.
    """
    cards = np.concatenate([flat(state.hands), state.revealed, state.ends])
    return counter(state, shown(state))(cards)


def random_plays(state: State, slots: Array) -> Array:
    """By turn, the own random slot and the others' random cards, which no move changes."""
    state, plays = state.copy(), slots.copy()
    state.turn += state.phase == Phase.ROW
    for _ in while_any(lambda: state.turn < len(slots), len(slots)):
        cards = board.pull(state.hands[1:], board.line_of_turn(state, slots[:, 1:]))
        assign(plays[:, 1:], (state.turn == indices(len(slots)))[:, None], cards)
        state.turn += 1
    return plays


def play_out(state: State, here: Array, move: Array, given: Array, policy: str) -> Array:
    """`given` is the `random_plays`, or for a greedy policy the `ranks`."""
    rules, first = state.rules, here.copy()
    if greedy := policy == "greedy":
        held = given[: -rules.seats - rules.rows].reshape(state.hands.shape).copy()
        revealed, ends = given[-rules.seats - rules.rows : -rules.rows], given[-rules.rows :].copy()
    state.cost[...] = 0
    for going in while_any(lambda: here & (state.turn < rules.hand_size), rules.hand_size):
        plays = _greedy(state, held, ends) if greedy else board.line_of_turn(state, given)
        slots, resuming = plays[: rules.seats if greedy else 1], first & (state.phase == Phase.ROW)
        assign(slots[0], first, move)
        slots |= only(resuming, 255)
        cards = np.concatenate([board.pull(state.hands[: len(slots)], slots), plays[len(slots) :]])
        assign(cards, resuming, state.revealed)
        if greedy:
            played = board.pull(held, slots) | only(resuming, revealed)
            newly_shown = (cards | only(resuming, 127)).view(np.int8)
            held -= count(newly_shown < state.hands.view(np.int8)[..., None, :])
        _place_all(state, cards, one_hot(move - rules.hand_size, rules.rows) & first, going)
        if greedy:
            ending = state.ends[:, None] == cards
            assign(ends, some(ending), pick(ending, played))
            ends -= count(newly_shown < state.ends.view(np.int8)[..., None, :])
        state.turn += going
        first[...] = False
    return state.cost


def _place_all(state: State, cards: Array, chosen: Array, going: Array) -> None:
    game, order = state.variant, count(cards.view(np.int8)[:, None] > cards.view(np.int8))
    for position in range(len(cards)):
        card = pick(owner := order == position, cards)
        row = game.destination(state, card)
        taken = row & (game.room(state) == 0)
        if position == 0:
            taken |= game.forced_row(state, owner, chosen) & ~some(row)
        game.take(state, taken, owner & going)
        board.append(state, row | taken, card)


def _greedy(state: State, held: Array, ends: Array) -> Array:
    game = state.variant
    least, at_stake = state.heads.min(axis=0), only(game.room(state) == 0, state.heads)

    def merits(cards: Array, ranks: Array) -> tuple[Array, Array]:
        row = game.destination(state, cards)
        cost = pick(row, at_stake) | only(~some(row), least)
        return only(cards > 0, ~cost), only(some(row), ranks - pick(row, ends))

    cheap, gap = (
        each.reshape(held.shape) for each in by_line(merits, flat(state.hands), flat(held))
    )
    return index_of(lowest(gap, cheap == cheap.max(axis=1, keepdims=True)))
