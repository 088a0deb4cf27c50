"""The physical moves at a table, and the notes that go into its history. No rule is here.

Arrays have the table axis last, and card 0 means no card.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from nimmt_env.engine.cards import BULLHEADS
from nimmt_env.jax.devices import look_up


class Board(NamedTuple):
    rows: Array  # rows, row_size
    ends: Array  # each row's last card,
    lengths: Array  # its number of cards,
    heads: Array  # and its bullheads

    @classmethod
    def of(cls, rows: Array) -> Self:
        return cls(rows, rows.max(axis=1), total(rows > 0), total(bullheads(rows)))


class Past(NamedTuple):
    """The round's public history. Each field but the first has a line for each turn."""

    opening: Array  # rows, row_size
    played: Array  # by seat: the card,
    paid: Array  # the bullheads taken,
    took: Array  # and the row taken, from 1
    ends: Array  # by row, as the turn began
    lengths: Array
    heads: Array


def bullheads(cards: Array) -> Array:
    return look_up(BULLHEADS.astype(cards.dtype), cards)


def indices(size: int) -> Array:
    """0, 1, 2, ... down axis -2."""
    return jnp.arange(size, dtype=jnp.int8)[:, None]


def total(values: Array) -> Array:
    return values.sum(axis=-2, dtype=jnp.int8)


def pick(mask: Array, values: Array) -> Array:
    """Down axis -2, the value that `mask` singles out, or 0. On a CPU, `max` is far slower."""
    return jnp.bitwise_or.reduce(jnp.where(mask, values, 0), axis=-2)


def number_of(mask: Array) -> Array:
    """The place that `mask` singles out, from 1, or 0."""
    return pick(mask, indices(mask.shape[-2]) + 1)


def in_order(cards: Array) -> Array:
    """Ascending, with the zeros last. Counting the lower cards is far quicker than a sort."""
    others = cards[..., None, :, :]
    ranks = total((others > 0) & (others < cards[..., None, :]))
    return pick(ranks[..., None, :, :] == indices(cards.shape[-2])[..., None], others)


def pull(hands: Array, slots: Array) -> tuple[Array, Array]:
    """The card at each hand's slot, and the hands without them."""
    places, slots = indices(hands.shape[1]), slots[:, None].astype(jnp.int8)
    moved_up = jnp.pad(hands[:, 1:], ((0, 0), (0, 1), (0, 0)))
    return pick(places == slots, hands), jnp.where(places < slots, hands, moved_up)


def clear(board: Board, row: Array) -> Board:
    return Board(board.rows * ~row[:, None], *(each * ~row for each in board[1:]))


def append(board: Board, row: Array, card: Array) -> Board:
    here = row[:, None] & (indices(board.rows.shape[1]) == board.lengths[:, None])
    rows, ends = jnp.where(here, card, board.rows), jnp.where(row, card, board.ends)
    return Board(rows, ends, board.lengths + row, board.heads + row * bullheads(card))


def note(past: Past, turn: Array, **lines: Array) -> Past:
    now = indices(len(past.played))[..., None] == turn
    return past._replace(**{n: jnp.where(now, v, getattr(past, n)) for n, v in lines.items()})
