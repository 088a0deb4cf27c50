"""Which cards seat 0 has seen, and knows the place of. Arrays have the table axis last."""

from collections.abc import Callable
from functools import partial
from math import prod

import numpy as np

from nimmt_env.engine.branchless import count, marks, only, sort_cards
from nimmt_env.engine.control import by_line, used
from nimmt_env.engine.state import State
from nimmt_env.plumbing import Array


def flat(values: Array) -> Array:
    """(everything else, tables), even when there are no tables."""
    return values.reshape(prod(values.shape[:-1]), values.shape[-1])


def shown(state: State) -> Array:
    """(any, tables): each card that has been in a row or revealed, once, among zeros."""
    back = state.variant.taken_back(state)
    return np.concatenate([flat(state.opening), flat(state.played), back])


def accounted(state: State) -> Array:
    """(any, tables): the shown cards and the own hand, each once, among zeros."""
    hand = state.hands[0]
    if len(back := state.variant.taken_back(state)):
        hand = only(~(hand == back[:, None]).any(axis=0), hand)
    return used(np.concatenate([shown(state), hand]))


def by_number(state: State, cards: Array) -> Array:
    """(cards + 1, tables): which are among the (any, tables) `cards`."""
    flags = marks(cards, state.rules.cards + 1)
    flags[0] = False
    return flags


def seen(state: State) -> Array:
    return by_number(state, shown(state))


def unseen(state: State) -> Array:
    flags = ~by_number(state, accounted(state))
    flags[0] = flags[state.rules.deck + 1 :] = False
    return flags


def unseen_count(state: State) -> Array:
    return state.rules.deck - count(accounted(state) > 0)


def counter(state: State, cards: Array) -> Callable[[Array], Array]:
    """The function that tells, for (any, tables) values, how many lower cards are not `cards`."""
    known = ((cards - 1) & 127).astype(np.int8)  # which processors compare faster

    def below(values: Array) -> Array:
        lower = values.clip(1, state.rules.deck + 1) - 1
        return lower - count(known < lower.astype(np.int8)[:, None])

    return partial(by_line, below)


def unseen_below(state: State, values: Array) -> Array:
    return counter(state, accounted(state))(values)


def known_hands(state: State) -> Array:
    known = only(state.variant.exposed(state), state.hands)[: state.rules.players]
    sort_cards(known)
    return known


def queue(state: State) -> Array:
    waiting = (state.revealed > 0) & (state.order >= state.cursor)
    return only(waiting, state.order - state.cursor + 1)
