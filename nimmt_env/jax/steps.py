"""What the env asks of the rules. These are numpy functions, which `evaluate.run` traces."""

import numpy as np

from nimmt_env.engine import chance, steps
from nimmt_env.engine.branchless import assign, first, holds, index_of
from nimmt_env.engine.overflow import overflows
from nimmt_env.engine.state import Phase, State
from nimmt_env.play import knowledge
from nimmt_env.plumbing import Array


def allowed(state: State, slot: Array) -> Array:
    """Whether seat 0 may take this action."""
    return holds(state.variant.legal(state, 1), slot[None])[0]


def move(state: State, asked: Array, slots: Array) -> tuple[Array, Array]:
    """Apply the (players, tables) `slots` that are `asked` for. Returns which are illegal.

    Such a one is replaced by the routine answer or, without one, by the first legal action. Also
    returns where a house rule outgrows a byte. The game ends there, since nothing can raise.
    """
    game = state.variant
    options, routine = game.options(state, state.rules.players), game.routine(state)
    instead = np.where(holds(options, routine[None]), routine, index_of(first(options)))
    legal = holds(options, slots)
    moves = np.where(asked, np.where(legal, slots, instead), np.uint8(game.wait))
    faulty = overflows(state, moves) if state.rules.is_house_rule else state.zeros(flag=True)
    steps.advance(state, moves)
    over = (state.phase == Phase.ROUND_OVER) & game.game_over(state)
    assign(state.phase, over | faulty, Phase.OVER)
    state.deciding &= ~faulty
    return asked & ~legal, faulty


def deal_next(state: State, keys: Array) -> None:
    """After a round, the next one: of the next game, if this one is over."""
    over = state.phase == Phase.OVER
    state.game += over
    state.round[...] = (state.round + 1) * ~over
    state.scores *= ~over
    steps.deal(state, keys)


def open_round(state: State) -> None:
    state.variant.open_round(state)


def show_to(state: State, seats: Array) -> None:
    knowledge.as_seen_from(state, seats)


def random_actions(state: State, bits: Array) -> Array:
    return chance.any_of(knowledge.legal(state), bits)


def routine_actions(state: State, slots: Array, bits: Array) -> Array:
    """As a numpy View's, with random uint32 `bits` for a decision that has no routine answer."""
    game = state.variant
    routine = game.routine(state)
    other = np.where(routine == game.wait, random_actions(state, bits), routine)
    actions = np.where(state.phase == Phase.PLAY, slots, other)
    return np.where(state.deciding[0], actions, game.wait)
