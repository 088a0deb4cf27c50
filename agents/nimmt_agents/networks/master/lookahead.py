"""What a move is worth once the others' moves are known."""

import numpy as np

from nimmt_agents.networks.master.agent import Master
from nimmt_agents.networks.master.win_probability import potential
from nimmt_env import Driver, Entrant, Tables
from nimmt_env.plumbing import Array


def lookahead(
    tables: Tables,
    actions: Array,
    seats: Array,
    master: Master,
    others: Entrant,
    rng: np.random.Generator,
) -> Array:
    """Step `tables`, and play on until each of `seats` has a real choice or the round is over.

    Returns (tables, 2): the change in their potential, plus the critic's values from there.
    """
    own, rounds = (np.arange(len(tables)), seats), tables.round
    before, driver = potential(tables)[own], Driver(tables, others, rng)
    tables.step(actions)
    while True:
        over = (tables.round != rounds) | tables.done
        if (settled := over | (tables.legal[own].sum(axis=1) > 1)).all():
            break
        driver.step(idle=settled)
    values = np.zeros(before.shape, np.float32)
    if not over.all():
        values[~over] = master.critic(tables.view(seats[~over], ~over))
    return potential(tables)[own] - before + values
