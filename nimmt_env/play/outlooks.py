"""What a card or a row choice would lead to. The rules answer, on a seat's copy of the table.

The functions give arrays with the table axis last. A View makes those what the classes describe.
"""

from dataclasses import dataclass, replace

import numpy as np

from nimmt_env.engine.board import line_of_turn
from nimmt_env.engine.branchless import index_of, indices, lowest, only, pick, some
from nimmt_env.engine.control import by_line, while_any
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.trials import for_each
from nimmt_env.play.counting import accounted, counter
from nimmt_env.plumbing import Array


@dataclass(frozen=True)
class Outlook:
    """What each card would do if placed at once, a too-low one taking the first cheapest row.

    Every field is (N, cards). Where there is no card, `row` is -1 and the others are 0.
    """

    row: Array  # the row that it goes to
    too_low: Array
    cost: Array  # the bullheads that it takes
    row_length: Array
    row_bullheads: Array
    room: Array  # how many more cards that row holds
    gap: Array  # unseen cards between this one and the end that it joins; 0 if too low
    below: Array  # unseen cards lower than this one


@dataclass(frozen=True)
class Landing:
    """As an Outlook, but of any cards, and with nothing that depends on counting them."""

    row: Array
    too_low: Array
    cost: Array
    room: Array
    row_end: Array  # the card at the end that it joins; the last card if too low


@dataclass(frozen=True)
class RowOutlook:
    """By the row taken, how the turn ends. All is 0 for a row that cannot be taken now."""

    paid: Array  # N, rows, seats: the bullheads taken from now on
    row_ends: Array  # N, rows, rows
    row_lengths: Array
    row_bullheads: Array


def _from_one(row: Array) -> Array:
    """The number of each masked row from 1, or 0."""
    return pick(row, indices(row.shape[-2] + 1)[1:])


def outlook(state: State, cards: Array, values: Array) -> Outlook:
    """Of (cards, tables) `cards`, played as `values`."""
    game, unseen_below = state.variant, counter(state, accounted(state))
    by_row = game.neighbours(state, values[:1]).ndim == 2  # and so the same for all cards
    below_rows = unseen_below(game.neighbours(state, values)) if by_row else values

    def of(cards: Array, values: Array) -> Outlook:
        row, too_low, cost = game.outlook(state, cards, values)
        below = unseen_below(values)
        end = (
            pick(row, below_rows)
            if by_row
            else unseen_below(pick(row, game.neighbours(state, values)))
        )
        gap = only(some(row) ^ too_low, np.maximum(below, end) - np.minimum(below, end))
        length, heads, room = (
            pick(row, of) for of in (state.lengths, state.heads, game.room(state))
        )
        return Outlook(_from_one(row), too_low, cost, length, heads, room, gap, below)

    found = by_line(of, cards, values)
    return replace(found, row=found.row.astype(np.int8) - 1)


def hand_outlook(state: State) -> Outlook:
    return outlook(state, state.hands[0], state.hands[0])


def flipped_outlook(state: State) -> Outlook:
    values = state.variant.flipped_hand(state)
    return outlook(state, only(values > 0, state.hands[0]), values)


def greedy_slot(state: State) -> Array:
    """The cheapest card if placed at once; then the smallest gap; then the lowest."""
    of = hand_outlook(state)
    costs = of.cost | only(state.hands[0] == 0, 255)
    best = lowest(of.gap, costs == costs.min(axis=0))
    return only(state.phase == Phase.PLAY, index_of(best))


def landing(state: State, cards: Array) -> Landing:
    game = state.variant

    def of(cards: Array) -> Landing:
        row, too_low, cost = game.outlook(state, cards, cards)
        about_row = pick(row, game.room(state)), pick(row, game.neighbours(state, cards))
        return Landing(_from_one(row), too_low, cost, *about_row)

    found = by_line(of, cards)
    return replace(found, row=found.row.astype(np.int8) - 1)


def past_landing(state: State, cards: Array, turn: Array) -> Landing:
    """On the rows as they were before each table's `turn`."""
    then = state.mapped(np.zeros_like)
    then.turn[...] = turn
    then.ends[...], then.lengths[...], then.heads[...], played = (
        line_of_turn(then, each)
        for each in (state.past_ends, state.past_lengths, state.past_heads, state.played[:, :1])
    )
    return landing(then, only(played > 0, cards))


def row_outlook(state: State) -> RowOutlook:
    """Later questions in the turn get routine answers."""
    rules, game = state.rules, state.variant

    def take(trial: State, here: Array, action: Array) -> RowOutlook:
        paid = np.zeros_like(trial.cost)
        answers = np.where(here, action, np.uint8(game.wait))
        for _ in while_any(lambda: answers != game.wait, max(game.questions()[0], 1)):
            game.step(trial, np.where(trial.deciding, answers, np.uint8(game.wait)))
            paid += game.paid(trial)  # the hands play no part in placing
            answers[...] = game.routine(trial)
        return RowOutlook(paid, trial.ends, trial.lengths, trial.heads)

    legal = game.legal(state, 1)[0, game.moves["row"]] & (state.phase == Phase.ROW)
    return for_each(state, take, legal, indices(rules.rows) + rules.hand_size)
