"""Dealing the cards that a seat cannot see: evenly, or as it believes them to lie."""

from typing import Any

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.branchless import count, indices, only, sort_cards
from nimmt_env.engine.state import Phase, State
from nimmt_env.play import beliefs
from nimmt_env.play.counting import flat
from nimmt_env.plumbing import Array


def pile_of(free: Array) -> Array:
    """The cards flagged in (cards + 1, tables), ascending with zeros last."""
    return np.sort(only(free, indices(len(free))) - 1, axis=0) + 1


def _hidden(state: State) -> Array:
    """The places in `state.hands` whose cards were erased."""
    held = only(state.phase != Phase.DRAFT, count(state.hands[0] > 0))
    return (state.hands == 0) & (indices(state.rules.hand_size) < held)


def imagine(state: State, pile: Array, keys: Array) -> None:
    """Fill in all that is erased from a seat's `state`, with cards drawn evenly from `pile`."""
    state.hands |= chance.deal(pile, flat(_hidden(state)), keys).reshape(state.hands.shape)
    sort_cards(state.hands[: state.rules.players])
    state.variant.imagine(state, keys)


def believe(state: State, free: Array, weights: Any, rng: np.random.Generator) -> Array:
    """Fill the other players' hands from the `free` cards by `weights`. Returns those left."""
    others = slice(1, state.rules.players)
    needs = count(_hidden(state)[others]).T.astype(int)
    holders = beliefs.holders(weights, needs, free.T, rng)
    for other, hand in enumerate(state.hands[others]):
        cards = np.concatenate([hand, only((holders == other).T, indices(len(free)))])
        hand[...] = (np.sort(cards - 1, axis=0) + 1)[: len(hand)]
    return free & (holders == needs.shape[1]).T
