"""Who holds each hidden card, drawn so that every card turns up as often as it is believed to."""

from typing import Any

import numpy as np

from nimmt_env.plumbing import Array

_SWEEPS = 200  # of scaling, at most
_EPSILON = 1e-12  # the least probability that counts as possible
_BITS = 12  # of each probability


def holders(weights: Any, needs: Array, free: Array, rng: np.random.Generator) -> Array:
    """(tables, cards + 1): who gets each `free` card, when each holder `needs` so many.

    Nobody counts as one more, last holder.
    """
    weights = _checked(weights, (*needs.shape, free.shape[1])) * free[:, None]
    probs = _probs(weights * (needs > 0)[..., None], needs)
    unheld = np.maximum(1 - probs.sum(axis=1), _EPSILON) * free
    probs = np.concatenate([probs, unheld[:, None]], axis=1)
    wanted = np.column_stack([needs, free.sum(axis=1) - needs.sum(axis=1)])

    order = np.argsort(rng.random(free.shape) - free)[:, : free.sum(axis=1).max(initial=0)]
    tables, held = np.arange(len(free))[:, None], np.zeros(probs.shape, bool)
    held[tables, :, order] = _rounded(probs[tables, :, order], rng)
    chosen = held.argmax(axis=1)
    for table in np.flatnonzero((held.sum(axis=2) != wanted).any(axis=1)).tolist():  # rare
        cards = np.flatnonzero(free[table])
        chosen[table, cards] = _matched(probs[table][:, cards], wanted[table], table, rng)
    return np.where(free, chosen, -1)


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


def _probs(weights: Array, needs: Array) -> Array:
    """`weights` scaled so that each hand adds up to its size, and no card to more than 1."""
    probs = weights / np.maximum(weights.max(axis=2, keepdims=True), np.finfo(float).tiny)
    unsettled = np.arange(len(probs))
    for _ in range(_SWEEPS):
        part = probs[unsettled]
        part *= (needs[unsettled] / np.maximum(part.sum(axis=2), _EPSILON))[..., None]
        claimed = part.sum(axis=1, keepdims=True)
        certain, excess = claimed >= 1 - 1e-9, np.maximum(claimed - 1, 0).sum(axis=2, keepdims=True)
        doubtful = np.maximum((claimed * ~certain).sum(axis=2, keepdims=True), _EPSILON)
        settled = np.minimum(claimed * (1 + excess / doubtful), 1)  # the rest share the excess
        probs[unsettled] = part * (settled / np.maximum(claimed, _EPSILON))
        missing = abs(probs[unsettled].sum(axis=2) - needs[unsettled]).sum(axis=1)
        if not len(unsettled := unsettled[missing > 2e-3]):
            break
    return np.maximum(probs, (weights > 0) * _EPSILON)


def _rounded(probs: Array, rng: np.random.Generator) -> Array:
    """(tables, cards, holders) probabilities, each rounded to 0 or 1 with the same mean.

    They are made whole numbers, and lose one bit at a time. The odd ones are paired along
    each card and along each holder, which links them into rings. Round a ring they go up and down
    in turn, as a coin decides, so that neither a card's sum nor a holder's changes.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    edges = probs.cumsum(axis=2)
    edges *= 2**_BITS / np.maximum(edges[..., -1:], _EPSILON)
    edges = (edges + rng.uniform(1e-6, 1 - 1e-6, (*edges.shape[:2], 1))).astype(np.int16)
    units, places = np.diff(edges, prepend=np.int16(0)), np.zeros(edges.shape, np.int32)
    for _ in range(_BITS):
        odd = (units & 1).astype(bool)
        units >>= 1
        by_card = np.flatnonzero(odd)
        each = places.reshape(-1)[by_card] = np.arange(len(by_card), dtype=np.int32)
        by_holder, next_but_one = places.swapaxes(1, 2)[odd.swapaxes(1, 2)], np.empty_like(each)
        next_but_one[by_holder] = by_holder[each ^ 1] ^ 1
        links = np.ones(len(each)), next_but_one, np.append(each, np.int32(len(each)))
        count, half = connected_components(csr_array(links, (len(each),) * 2), connection="strong")
        coins = rng.random(count)[half]
        units.reshape(-1)[by_card] += coins > coins[each ^ 1]
    return units


def _matched(probs: Array, wanted: Array, entry: int, rng: np.random.Generator) -> Array:
    """A holder for each card at one table, by a random best matching that gives no zero."""
    from scipy.optimize import linear_sum_assignment

    places = np.repeat(np.arange(len(wanted)), wanted)
    with np.errstate(divide="ignore"):
        log_probs = np.log(probs / np.maximum(wanted, 1)[:, None])[places].T
    try:
        return places[linear_sum_assignment(-log_probs - rng.gumbel(size=log_probs.shape))[1]]
    except ValueError:
        raise ValueError(
            f"No deal fits the weights of entry {entry}: too few unseen cards have a weight above "
            "0 to fill every hand. Give a small weight, not 0, to a card that is only unlikely."
        ) from None
