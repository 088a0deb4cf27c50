"""Walking OpenSpiel's states."""

import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

TOY = {"players": 2, "cards": 6, "rows": 1, "row_size": 2, "hand_size": 2}
ROWS = {"players": 2, "cards": 6, "rows": 2, "row_size": 2, "hand_size": 2}


def advance(state, rng):
    if state.is_chance_node():
        actions, probs = zip(*state.chance_outcomes(), strict=True)
        state.apply_action(rng.choice(actions, p=probs))
    elif state.is_simultaneous_node():
        seats = range(state.num_players())
        state.apply_actions([rng.choice(state.legal_actions(seat)) for seat in seats])
    else:
        state.apply_action(rng.choice(state.legal_actions()))


def random_game(game, rng):
    """Every state of it."""
    states = [game.new_initial_state()]
    while not states[-1].is_terminal():
        states.append(states[-1].clone())
        advance(states[-1], rng)
    return states


def dealt(game, rows, *hands):
    state = game.new_initial_state()
    for card in [*rows, *(card for hand in hands for card in hand)]:
        state.apply_action(card - 1)
    return state


def searcher(game, simulations):
    rng = np.random.RandomState(0)
    rollouts = mcts.RandomRolloutEvaluator(1, rng)
    bot = ismcts.ISMCTSBot(game, rollouts, 10, simulations, random_state=rng)
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, rng.rand))
    return bot
