"""When and how the team uses a special against the buffalo: by trying it on the revealed cards."""

import numpy as np

from nimmt_env import Phase, View
from nimmt_env.plumbing import Array

_TRIES = 6  # random ways to finish the special, for each candidate action
_PRICE = 14.0  # in bullheads, of a special that can never be replaced


def confer(view: View, rng: np.random.Generator) -> Array:
    """The action that leads to the best margin by the end of this turn.

    A special must save more than its price, which falls as the round runs out and the pile grows.
    """
    go_on, (entries, moves) = view.rules.actions["go_on"].start, np.nonzero(view.legal)
    tries = np.where(moves == go_on, 1, _TRIES)
    entries, moves = entries.repeat(tries), moves.repeat(tries)
    margins = _rest_of_turn(view[entries], moves, rng)

    turns_left = view.rules.hand_size - 1 - view.turn
    in_stock = view.extras["pile"] + view.extras["face_up"].sum(axis=1)
    price = 0.1 + _PRICE * turns_left / (turns_left + 2 * in_stock + 1)
    begins = (view.phase[entries] == Phase.CONFER) & (moves != go_on)
    best = np.full(view.legal.shape, np.inf)
    np.minimum.at(best, (entries, moves), margins + begins * price[entries])
    return best.argmin(axis=1)


def _rest_of_turn(view: View, moves: Array, rng: np.random.Generator) -> Array:
    """The team's bullheads minus the buffalo's, if no special follows the one begun."""
    rules, tables = view.rules, view.sample(rng)
    margins, actions = np.zeros(len(view)), np.repeat(moves[:, None], rules.players, axis=1)
    while not (idle := tables.done | (tables.phase == Phase.PLAY)).all():
        scored = tables.step(actions, idle)
        margins += scored[:, 0] - scored[:, -1]
        phase = tables.phase
        actions = np.full_like(actions, rules.actions["go_on"].start)
        if (phase == Phase.SPECIAL).any():
            actions[phase == Phase.SPECIAL] = tables.random_actions(rng)[phase == Phase.SPECIAL]
        if (phase == Phase.ROW).any():
            cheapest = rules.actions["row"].start + tables.view(0).cheapest_row
            actions[phase == Phase.ROW] = cheapest[phase == Phase.ROW, None]
    return margins
