"""Dealing the cards that a seat cannot see: evenly, or as it believes them to lie."""

from math import prod
from typing import Any

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.branchless import count, ladder, only, sort_cards
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array

_SWEEPS = 50  # of scaling, at most; the draw corrects what they leave
_FAINT = 1e-12  # the least chance that counts as possible


def flat(values: Array) -> Array:
    """(everything else, tables), even when there are no tables."""
    return values.reshape(prod(values.shape[:-1]), values.shape[-1])


def pile_of(free: Array) -> Array:
    """The cards flagged in (cards + 1, tables), ascending with zeros last."""
    return np.sort(only(free, ladder(len(free))) - 1, axis=0) + 1


def _hidden(state: State) -> Array:
    """The places in `state.hands` whose cards were erased."""
    held = only(state.phase != Phase.DRAFT, count(state.hands[0] > 0))
    return (state.hands == 0) & (ladder(state.rules.hand_size) < held)


def imagine(state: State, pile: Array, keys: Array) -> None:
    """Fill in all that is erased from a seat's `state`, with cards drawn evenly from `pile`."""
    hidden = flat(_hidden(state))
    if draws := int(hidden.sum(axis=0).max(initial=0)):
        drawn = chance.shuffle(pile, count(pile > 0).astype(int), draws, keys)
        place = np.maximum(hidden.cumsum(axis=0, dtype=np.int16) - 1, 0)
        dealt = only(hidden, np.take_along_axis(drawn, place, axis=0))
        state.hands |= dealt.reshape(state.hands.shape)
    sort_cards(state.hands[: state.rules.players])
    game_of(state.rules).imagine(state, keys)


def believe(state: State, free: Array, weights: Any, rng: np.random.Generator) -> Array:
    """Fill the other players' hands from the `free` cards by `weights`. Returns those left."""
    others = slice(1, state.rules.players)
    needs = count(_hidden(state)[others]).T.astype(int)
    weights = _checked(weights, (*needs.shape, len(free))) * free.T[:, None]
    weights *= needs[..., None] > 0
    holders = _holders(_chances(weights, needs), needs, free.T, rng)
    for other, hand in enumerate(state.hands[others]):
        cards = np.concatenate([hand, only((holders == other).T, ladder(len(free)))])
        hand[...] = (np.sort(cards - 1, axis=0) + 1)[: len(hand)]
    return free & (holders == needs.shape[1]).T


def _checked(weights: Any, shape: tuple[int, ...]) -> Array:
    array = np.asarray(weights)
    if array.dtype.kind not in "buif":
        raise TypeError(f"weights must be an array of numbers, but got {array.dtype}.")
    if array.shape != shape:
        raise ValueError(
            f"weights must have shape {shape}: entries, the other players from the next seat on, "
            f"and card numbers from 0. Got {array.shape}."
        )
    if not (np.isfinite(array) & (array >= 0)).all():
        raise ValueError("weights must be finite and at least 0. For logits, give np.exp of them.")
    return array.astype(np.float64)


def _chances(weights: Array, needs: Array) -> Array:
    """`weights` scaled so that each hand adds up to its size, and no card to more than 1."""
    possible, tiny = weights > 0, np.finfo(float).tiny
    chances = weights / np.maximum(weights.max(axis=2, keepdims=True), tiny)
    for _ in range(_SWEEPS):
        chances *= (needs / np.maximum(chances.sum(axis=2), _FAINT))[..., None]
        claimed = chances.sum(axis=1, keepdims=True)
        chances /= np.maximum(claimed, 1)
        if claimed.max(initial=0) < 1.001:
            break
    return np.maximum(chances, possible * _FAINT)


def _holders(chances: Array, needs: Array, free: Array, rng: np.random.Generator) -> Array:
    """(tables, cards + 1): who gets each free card. Nobody counts as one more, last holder.

    Cards go out one at a time, the surest first. A holder's claim is its chance, scaled by how
    many cards it still needs over how many it can still expect.
    """
    unheld = np.maximum(1 - chances.sum(axis=1), _FAINT) * free
    chances = np.concatenate([chances, unheld[:, None]], axis=1)
    wanted = np.column_stack([needs, free.sum(axis=1) - needs.sum(axis=1)])
    order = np.argsort(-chances.max(axis=1), axis=1)[:, : free.sum(axis=1).max(initial=0)]
    in_order = np.take_along_axis(chances, order[:, None], axis=2).T  # cards, holders, tables
    expected = np.maximum(in_order[::-1].cumsum(axis=0)[::-1], _FAINT)
    holders, tables, left = np.full(free.shape, -1), np.arange(len(free)), wanted.T.copy()
    for card, share in zip(order.T, in_order / expected, strict=True):
        claims = (share * left).cumsum(axis=0)
        holder = (claims <= rng.random(len(free)) * claims[-1]).sum(axis=0)
        holders[tables, card] = holder
        left -= holder == np.arange(len(left))[:, None]
    for table in np.flatnonzero(left.any(axis=0)).tolist():  # zero weights led to a dead end
        cards = np.flatnonzero(free[table])
        holders[table, cards] = _matched(chances[table][:, cards], wanted[table], table, rng)
    return holders


def _matched(chances: Array, wanted: Array, entry: int, rng: np.random.Generator) -> Array:
    """A holder for each card at one table, by a random best matching that gives no zero."""
    from scipy.optimize import linear_sum_assignment

    places = np.repeat(np.arange(len(wanted)), wanted)
    with np.errstate(divide="ignore"):
        appeal = np.log(chances / np.maximum(wanted, 1)[:, None])[places].T
    try:
        return places[linear_sum_assignment(-appeal - rng.gumbel(size=appeal.shape))[1]]
    except ValueError:
        raise ValueError(
            f"No deal fits the weights of entry {entry}: too few unseen cards have a weight above "
            "0 to fill every hand. Give a small weight, not 0, to a card that is only unlikely."
        ) from None
