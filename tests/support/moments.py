"""Tables in mid-game."""

import numpy as np

from nimmt_env import Driver, Tables


def after(steps, size=32, agents="heuristic", seed=0, **rules):
    """Tables that have moved so many steps, and so stand at different turns and phases."""
    driver = Driver(Tables.deal(size, seed, **rules), agents, np.random.default_rng(seed))
    for _ in range(steps):
        driver.step()
    return driver.tables


def deciders(tables):
    """One View of every seat that has a decision."""
    at, seats = np.nonzero(tables.deciding)
    return tables.view(seats, at)
