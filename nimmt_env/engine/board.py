"""The physical moves at a table, and the notes that go into its history. No rule is here."""

import numpy as np

from nimmt_env.engine.branchless import assign, count, ladder, one_hot, only, pick, total
from nimmt_env.engine.cards import BULLHEADS
from nimmt_env.engine.state import State
from nimmt_env.plumbing import Array


def pull(cards: Array, slot: Array) -> Array:
    """Remove and return the card at `slot`, closing the gap. A slot past the end takes none."""
    size = cards.shape[-2]
    card = pick(one_hot(slot, size), cards)
    closing = slot[..., None, :] <= ladder(size)
    assign(cards[..., :-1, :], closing[..., :-1, :], cards[..., 1:, :])
    cards[..., -1, :] *= ~closing[..., -1, :]
    return card


def append(state: State, row: Array, card: Array) -> None:
    state.rows |= only(one_hot(state.lengths, state.rules.row_width), only(row, card)[:, None])
    state.lengths += row
    state.heads += only(row, BULLHEADS.take(card))
    assign(state.ends, row, card)


def take(state: State, rows: Array, owner: Array) -> None:
    """`owner` takes every card of `rows`."""
    state.journal.taking(owner, rows)
    state.cost += only(owner, total(rows, state.heads))
    state.cleared |= only(owner, total(rows, 1 << ladder(len(rows))))
    kept = (~rows).view(np.uint8)
    state.rows *= kept[:, None]
    state.ends *= kept
    state.lengths *= kept
    state.heads *= kept


def take_all_but_last(state: State, rows: Array, owner: Array) -> None:
    last = only(rows, state.ends)
    state.heads -= BULLHEADS.take(last)
    take(state, rows, owner)
    append(state, rows, last)


def recount(state: State) -> None:
    """Bring each row's summary up to date after its cards were rearranged."""
    state.lengths[...] = count(state.rows > 0)
    state.heads[...] = total(state.rows > 0, BULLHEADS.take(state.rows))
    state.ends[...] = pick(one_hot(state.lengths - 1, state.rules.row_width), state.rows)


def note(state: State, where: Array, *entries: tuple[Array, Array]) -> None:
    """For each (history, values) entry, write `values` into the line of the current turn."""
    turns = slice(state.turn.min(), int(state.turn.max()) + 1)
    now = (one_hot(state.turn, state.rules.hand_size)[turns] & where)[:, None]
    for history, values in entries:
        assign(history[turns], now, values)


def note_takings(state: State) -> None:
    """Add what the latest step took to the line of the current turn."""
    turns = slice(state.turn.min(), int(state.turn.max()) + 1)
    now = one_hot(state.turn, state.rules.hand_size)[turns, None]
    state.paid[turns] += only(now, state.cost)
    state.took[turns] |= only(now, state.cleared)
