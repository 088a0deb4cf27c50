"""Who sits where in a ladder."""

import numpy as np

from nimmt_env.plumbing import Array


def waves(count: int, places: int, players: int, rng: np.random.Generator) -> Array:
    """(count, places, players): in each wave, every place has every seat once.

    The places stand in a ring, and a wave is one table turned all the way round it. Two places
    meet as often as their distance occurs within those tables, so each takes the rarest distances.
    """
    ring, used = np.arange(places), np.zeros(places)
    tables = np.zeros((count, players), int)
    for table in tables:
        for seat in range(1, players):
            cost = rng.random(places) / 2  # it only breaks ties
            distances = (ring[:, None] - table[:seat]) % places
            both = np.concatenate([distances, -distances % places], axis=1)
            cost += (used[both] + (both[:, :, None] == both[:, None]).sum(axis=2) / 2).sum(axis=1)
            cost[table[:seat]] = np.inf
            table[seat] = cost.argmin()
            np.add.at(used, both[table[seat]], 1)
    turned = (rng.permuted(tables, axis=1)[:, None] + ring[:, None]) % places
    return rng.permutation(places)[turned]
