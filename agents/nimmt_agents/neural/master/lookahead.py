"""What a move is worth once the others' moves are known. Training and search both ask."""

from collections.abc import Sequence

import numpy as np

from nimmt_agents.neural.entity.network import BULLHEADS
from nimmt_agents.neural.master.agent import Master
from nimmt_agents.neural.master.stakes import standing
from nimmt_env import Driver, Entrant, Tables
from nimmt_env.plumbing import Array


def worth(
    tables: Tables,
    actions: Array,
    seats: Array,
    judge: Master,
    agents: Sequence[Entrant],
    places: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Step `tables`, and play on until each of `seats` has a real choice or the round is over.

    Returns the change in their standing and the critic's values from there, both (tables, 2).
    """
    own, rounds = (np.arange(len(tables)), seats), tables.round
    before, driver = standing(tables)[own], Driver(tables, agents, rng, places)
    tables.step(actions)
    while True:
        over = (tables.round != rounds) | tables.done
        if (settled := over | (tables.legal[own].sum(axis=1) > 1)).all():
            break
        driver.step(idle=settled)
    values = np.zeros(before.shape, np.float32)
    if not over.all():
        minds = judge.minds(judge.see(tables.view(seats[~over], ~over)))
        values[~over] = np.concatenate([mind.values() for mind in minds])
    return (standing(tables)[own] - before) / BULLHEADS, values
