"""What a card or a row choice would lead to. The rules answer, on a seat's copy of the table."""

from dataclasses import dataclass

import numpy as np

from nimmt_env.engine.branchless import indices, only, pick
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array


def public(values: Array) -> Array:
    """Batch axis first, and signed, so that users' arithmetic does not wrap round."""
    values = values.astype(bool if values.dtype == bool else np.int32)
    return values.transpose(-1, *range(values.ndim - 1))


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

    def _public(self) -> "Outlook":
        return Outlook(*map(public, vars(self).values()))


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


def row_numbers(row: Array) -> Array:
    """The index of each masked row, or -1."""
    return (pick(row, indices(row.shape[-2] + 1)[1:]) - 1).view(np.int8)


def landing(state: State, cards: Array, turn: int | None) -> Landing:
    """Of (cards, tables) `cards`, on the rows as they are, or as they were before `turn`."""
    game = game_of(state.rules)
    if turn is not None:
        if not game.plain_rows:
            raise ValueError(
                f"The history of {state.rules.variant} does not keep all that decides where a card "
                "goes, so a past turn cannot be judged. Ask at the time, without turn=."
            )
        cards = only(state.played[turn, 0] > 0, cards)
        now, state = state, game.empty(state.size)
        state.ends[...], state.lengths[...] = now.past_ends[turn], now.past_lengths[turn]
        state.heads[...] = now.past_heads[turn]
    row, too_low, cost = game.outlook(state, cards)
    about_row = pick(row, game.room(state)), pick(row, game.neighbours(state, cards))
    return Landing(*map(public, (row_numbers(row), too_low, cost, *about_row)))


def row_outlook(state: State, legal: Array) -> RowOutlook:
    """`legal` is seat 0's (tables, actions). Later questions in the turn get routine answers."""
    rules, game = state.rules, game_of(state.rules)
    tables, rows = np.nonzero(legal[:, rules.actions["row"]] & (state.phase == Phase.ROW)[:, None])
    trial, paid = state.take(tables), np.zeros((rules.seats, len(tables)), np.int32)
    answers = (rules.hand_size + rows).astype(np.uint8)
    while (answers != game.wait).any():  # the hands play no part in placing
        game.step(trial, np.where(trial.deciding, answers, np.uint8(game.wait)))
        paid += trial.cost
        answers = game.routine(trial)

    def by_row(values: Array) -> Array:
        spread = np.zeros((state.size, rules.rows, len(values)), np.int32)
        spread[tables, rows] = values.T
        return spread

    return RowOutlook(*map(by_row, (paid, trial.ends, trial.lengths, trial.heads)))
