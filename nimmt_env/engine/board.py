"""The physical moves at a table, and the notes that go into its history. No rule is here."""

from collections.abc import Iterator

import numpy as np

from nimmt_env.engine.branchless import (
    assign,
    count,
    from_zero,
    indices,
    look_up,
    one_hot,
    only,
    pick,
    some,
    total,
)
from nimmt_env.engine.control import runs
from nimmt_env.engine.state import State
from nimmt_env.plumbing import Array


def bullheads(state: State, cards: Array) -> Array:
    return look_up(state.rules.card_bullheads, cards)


def pull(cards: Array, slot: Array) -> Array:
    """Remove and return the card at `slot`, closing the gap. A slot past the end takes none."""
    drops = cards.copy()  # from each card to the next, which takes its place
    drops[..., :-1, :] -= cards[..., 1:, :]
    size = cards.shape[-2]  # signed bytes are the quicker to compare
    later = np.minimum(slot, size).astype(np.int8)[..., None, :] <= indices(size).view(np.int8)
    drops *= later.view(np.uint8)
    cards -= drops
    return np.add.reduce(drops, axis=-2, dtype=np.uint8)


def insert(cards: Array, card: Array) -> None:
    """Put `card` among the ascending `cards`, which have room for it. Card 0 changes nothing."""
    ranks = from_zero(cards)
    kept = np.minimum(ranks, from_zero(card)[..., None, :])
    np.maximum(kept[..., 1:, :], ranks[..., :-1, :], out=kept[..., 1:, :])
    cards[...] = (kept + 1) & 255


def append(state: State, row: Array, card: Array) -> None:
    here = row.view(np.uint8)
    state.rows |= only(one_hot(state.lengths, state.rules.row_width), (here * card)[:, None])
    state.lengths += here
    state.heads += here * bullheads(state, card)
    assign(state.ends, row, card)


def remove(state: State, row: Array, card: Array) -> None:
    """Take `card` out of its ascending `row`, at no cost to anyone."""
    pull(state.rows, count(from_zero(state.rows) < from_zero(card)) | only(~row, 255))
    state.lengths -= row.view(np.uint8)
    state.heads -= only(row, bullheads(state, card))
    state.ends[...] = state.rows.max(axis=1)


def take(state: State, rows: Array, owner: Array, price: Array) -> None:
    """`owner` takes every card of `rows`, at this price."""
    state.journal.taking(owner, rows)
    state.cost = state.cost + only(owner & some(rows), price)  # which may be of a wider type
    state.cleared |= only(owner, total(rows, 1 << indices(len(rows))))
    kept = (~rows).view(np.uint8)
    state.rows *= kept[:, None]
    state.ends *= kept
    state.lengths *= kept
    state.heads *= kept


def recount(state: State) -> None:
    """Sum up each row, once its cards are laid out."""
    state.lengths[...] = count(state.rows > 0)
    state.heads[...] = np.add.reduce(bullheads(state, state.rows), axis=-2, dtype=np.uint8)
    state.ends[...] = pick(one_hot(state.lengths - 1, state.rules.row_width), state.rows)


def _now(state: State, where: Array) -> Iterator[tuple[slice, Array]]:
    """Runs of turns, each with the (turns, 1, tables) mask of the turn of each table in `where`."""
    now = (state.turn == indices(state.rules.hand_size))[:, None] & where
    return runs(now, singly=state.compiled)


def line_of_turn(state: State, history: Array) -> Array:
    """Of a (turns, any, tables) `history`, each table's line for its current turn."""
    return only((state.turn == indices(len(history)))[:, None], history).max(axis=0)


def note(state: State, where: Array, *entries: tuple[Array, Array]) -> None:
    """For each (history, values) entry, add `values` to the line of the current turn."""
    for turns, now in _now(state, where):
        for history, values in entries:
            history[turns] += only(now, values)


def note_takings(state: State) -> None:
    """Add what the latest step took to the line of the current turn."""
    paid = state.variant.paid(state)
    for turns, now in _now(state, some((paid | state.cleared) > 0)):
        state.paid[turns] += only(now, paid)
        state.took[turns] |= only(now, state.cleared)
