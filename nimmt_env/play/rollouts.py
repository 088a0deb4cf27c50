"""Playouts on the numpy engine, for every variant. This defines what the kernel must compute."""

from dataclasses import replace

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.chance import PLAY_LABELS
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.play import sampling
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array

_AT_ONCE = 4096  # sampled deals


def totals(view: View, keys: Array, samples: int, greedy: bool) -> Array:
    """(N, actions, seats): the bullheads scored in all playouts of each move."""
    sums = np.zeros((*view.legal.shape, view.rules.seats), np.int64)
    rng, pile = np.random.default_rng(keys[:1]), sampling.pile_of(view._free)
    for start in range(0, len(view) * samples, _AT_ONCE):
        stop = min(start + _AT_ONCE, len(view) * samples)
        entries, numbers = np.divmod(np.arange(start, stop), samples)
        deal_keys = chance.derive(keys[entries], numbers)
        deals, moves = np.nonzero(view.legal[entries])
        sampling.imagine(state := view._state.take(entries), pile.take(entries, 1), deal_keys)
        scored = _play_out(state.take(deals), moves, deal_keys[deals], greedy, rng)
        np.add.at(sums, (entries[deals], moves), scored.T)
    return sums


def _play_out(
    state: State, moves: Array, keys: Array, greedy: bool, rng: np.random.Generator
) -> Array:
    game = game_of(state.rules)
    actions = _policy(state, keys, greedy, rng)
    actions[0] = moves
    scored = np.zeros((state.rules.seats, state.size), np.int64)
    while True:
        game.step(state, actions)
        scored += game.penalties(state)
        if (state.turn == state.rules.hand_size).all():
            return scored
        game = game_of(replace(state.rules, row_choice="cheapest"))
        actions = _policy(state, keys, greedy, rng)


def _policy(state: State, keys: Array, greedy: bool, rng: np.random.Generator) -> Array:
    players, playing = state.rules.players, state.phase == Phase.PLAY
    if greedy:
        slots = np.stack([View(state, seat).greedy_slot for seat in range(players)])
    else:
        labels = PLAY_LABELS + state.turn.astype(int) * players + np.arange(players)[:, None]
        slots = chance.below(chance.derive(keys, labels), state.rules.hand_size - state.turn)
    actions = np.where(playing, slots, game_of(state.rules).wait).astype(np.uint8)
    seats, tables = np.nonzero(state.deciding & ~playing)
    if len(tables):
        view = View(state, seats, tables)
        actions[seats, tables] = view.routine_actions(np.zeros(len(view), int), rng)
    return actions
