"""Playing sampled deals to the end of the round, as functions that any backend can run."""

import numpy as np

from nimmt_env.engine import board, chance
from nimmt_env.engine.branchless import assign, indices, some
from nimmt_env.engine.chance import PLAY_LABELS
from nimmt_env.engine.control import when, while_any
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.trials import for_each
from nimmt_env.play import base_rollouts, sampling
from nimmt_env.play.greedy import greedy_actions
from nimmt_env.plumbing import Array

MAX_SAMPLES = 1_000_000
_MAX_STEPS = 10_000
_QUESTION_LABELS = 256  # and up: above those of the cards


def totals(state: State, pile: Array, keys: Array, samples: Array, policy: str = "random") -> Array:
    """(actions, seats, tables): the bullheads scored in all playouts of each move of seat 0.

    `samples` is (3, tables): the start, stop and step of the numbers of the deals to play.
    """
    game = state.variant
    legal, number = game.legal(state, 1)[0], samples[0].copy()
    sums = np.zeros_like(state.scores, shape=(game.actions, *state.scores.shape))
    short, greedy = state.compiled and base_rollouts.serves(state.rules), policy == "greedy"

    def play(trial: State, here: Array, move: Array, keys: Array, given: Array) -> Array:
        if short:
            return base_rollouts.play_out(trial, here, move, given, policy)
        return play_out(trial, here, move, keys, given, policy)

    for going in while_any(lambda: number < samples[1], MAX_SAMPLES):
        deal, deal_keys = state.copy(), chance.derive(keys, number)
        sampling.imagine(deal, pile, deal_keys)
        given = _random_slots(deal, deal_keys)
        if short:
            given = base_rollouts.ranks(deal) if greedy else base_rollouts.random_plays(deal, given)
        moves = legal & going, indices(game.actions)
        sums += for_each(deal, play, *moves, deal_keys[None], given[None])
        number[...] += samples[2]
    return sums


def _random_slots(state: State, keys: Array) -> Array:
    """(turns, players, tables): a random card for each turn to come, whatever the first move."""
    size, players = state.rules.hand_size, state.rules.players

    def draw(_: State, __: Array, turn: Array, keys: Array) -> Array:
        labels = PLAY_LABELS + turn * players + indices(players)
        return chance.below(chance.derive(keys, labels), size - turn).astype(np.uint8)

    return for_each(state, draw, indices(size) >= state.turn, indices(size), keys[None])


def play_out(
    state: State, here: Array, move: Array, keys: Array, slots: Array, policy: str
) -> Array:
    """(seats, tables): what seat 0's `move` and then the policy score, at the tables `here`."""
    game, first = state.variant, here.copy()
    scored, steps = np.zeros_like(state.scores), state.zeros()
    for going in while_any(lambda: here & some(state.deciding), _MAX_STEPS):
        if policy == "greedy":
            actions = greedy_actions(state, state.phase == Phase.PLAY)[0]
        else:
            actions = board.line_of_turn(state, slots)
        for asking in when(going & (state.phase != Phase.PLAY)):
            assign(actions, asking, _answers(state, keys, steps))
            steps += asking
        assign(actions[0], first, move)
        assign(actions, ~(state.deciding & going), game.wait)
        first[...] = False
        game.step(state, actions)
        scored += game.penalties(state)
    return scored


def _answers(state: State, keys: Array, number: Array) -> Array:
    """To a playout's question of that number: the routine answer, or else a random one."""
    game = state.variant
    answers = game.routine(state) + np.zeros_like(state.deciding, np.uint8)
    unanswered = some(state.deciding & (answers == game.wait)) & (state.phase != Phase.PLAY)
    for unusual in when(unanswered):
        bits = chance.derive(keys, number.astype(np.int32) + _QUESTION_LABELS).astype(np.uint32)
        assign(answers, unusual, chance.any_of(game.options(state, state.rules.players), bits))
    return answers
