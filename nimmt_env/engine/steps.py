"""What an engine does to its tables, as functions that any backend can run."""

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.branchless import assign, holds, only, some
from nimmt_env.engine.state import State
from nimmt_env.plumbing import Array


def deal(state: State, keys: Array) -> None:
    """Clear each table, and lay out the round that its key, game and round fix."""
    for name in state.layout:
        field = getattr(state, name)
        field[...] = field * (state.round > 0) if name in state.lasting else 0
    state.variant.deal(state, chance.derive(chance.derive(keys, state.game), state.round))


def deal_at(state: State, tables: Array, keys: Array) -> None:
    state.only_at(tables, lambda copy: deal(copy, keys))


def masks(state: State) -> Array:
    return state.variant.legal(state, state.rules.players)


def admit(options: Array, asked: Array, actions: Array, wait: int) -> tuple[Array, Array]:
    """The (players, tables) `actions` as bytes, waits filled in, and where one is illegal."""
    moves = np.zeros_like(asked, np.uint8)
    moves[...] = actions
    illegal = some(asked & ~((moves == actions) & holds(options, moves)))
    assign(moves, ~asked, wait)
    return moves, illegal


def advance(state: State, moves: Array) -> Array:
    """Apply admitted `moves`, and return the (seats, tables) bullheads scored."""
    state.variant.step(state, moves)
    penalties = state.variant.penalties(state)
    state.scores += penalties
    return penalties


def random_actions(options: Array, asked: Array, bits: Array, wait: int) -> Array:
    """Uniformly random legal actions, from (players, tables) random uint32s."""
    return only(asked, chance.any_of(options, bits)) | only(~asked, wait)
