"""The greedy policy for all seats at once, with no View made for any."""

import numpy as np

from nimmt_env.engine.branchless import indices, some
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.trials import for_each
from nimmt_env.play.knowledge import as_seen_from
from nimmt_env.play.outlooks import greedy_slot
from nimmt_env.plumbing import Array


def greedy_actions(state: State, seats: Array) -> tuple[Array, Array]:
    """The actions of the deciding (players, tables) `seats`, and where one is not routine."""

    def choose(own: State, _: Array, seat: Array) -> Array:
        slot = greedy_slot(as_seen_from(own, seat))
        return np.where(own.phase == Phase.PLAY, slot, own.variant.routine(own))

    asked = state.deciding & seats
    actions = for_each(state, choose, asked, indices(state.rules.players))
    return actions, some(asked & (actions == state.variant.wait))
