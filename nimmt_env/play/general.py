"""Playouts on the numpy engine, for every variant. This defines what the kernel must compute."""

from dataclasses import replace

import numpy as np

from nimmt_env.engine import chance
from nimmt_env.engine.branchless import Array
from nimmt_env.engine.state import ROUND_OVER, Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.play.agent import routine_actions
from nimmt_env.play.view import View

PLAY_LABELS = 128  # a sample's key deals with the labels under this, and plays with those above
_AT_ONCE = 4096  # sampled deals


def greedy_slots(view: View) -> Array:
    """The cheapest card if placed at once; then the smallest gap; then the lowest."""
    if not (view.phase == Phase.PLAY).any():
        return np.zeros(len(view), np.int32)  # no card is to be played, so skip the outlook
    outlook = view.outlook
    keys = (outlook.cost.T << 16 | outlook.gap.T << 8) + np.int32(1 << 30) * (view.hand.T == 0)
    return (keys | np.arange(len(keys), dtype=np.int32)[:, None]).min(axis=0) & 255


def totals(view: View, keys: Array, samples: int, greedy: bool) -> Array:
    """(N, actions, seats): the bullheads scored in all playouts of each move."""
    sums = np.zeros((*view.legal.shape, view.rules.seats), np.int64)
    rng = np.random.default_rng(keys[:1])
    for start in range(0, len(view) * samples, _AT_ONCE):
        stop = min(start + _AT_ONCE, len(view) * samples)
        entries, numbers = np.divmod(np.arange(start, stop), samples)
        deal_keys = chance.derive(keys[entries], numbers)
        deals, moves = np.nonzero(view.legal[entries])
        state = view._imagine(entries, deal_keys).take(deals)
        scored = _play_out(state, moves, deal_keys[deals], greedy, rng)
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
        if ((state.phase == ROUND_OVER) | (state.phase == Phase.OVER)).all():
            return scored
        game = game_of(replace(state.rules, row_choice="cheapest"))
        actions = _policy(state, keys, greedy, rng)


def _policy(state: State, keys: Array, greedy: bool, rng: np.random.Generator) -> Array:
    players, playing = state.rules.players, state.phase == Phase.PLAY
    if greedy:
        slots = np.stack([greedy_slots(View(state, seat)) for seat in range(players)])
    else:
        labels = PLAY_LABELS + state.turn.astype(int) * players + np.arange(players)[:, None]
        slots = chance.below(chance.derive(keys, labels), state.rules.hand_size - state.turn)
    actions = np.where(playing, slots, game_of(state.rules).wait).astype(np.uint8)
    seats, tables = np.nonzero(state.deciding & ~playing)
    if len(tables):
        view = View(state, seats, tables)
        actions[seats, tables] = routine_actions(view, rng, np.zeros(len(view), int))
    return actions
