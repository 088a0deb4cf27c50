"""The league: who sits at the learner's tables."""

from difflib import get_close_matches

import numpy as np

from nimmt_agents.bots.held_out import HELD_OUT
from nimmt_agents.neural.networks import Shared
from nimmt_env import Rules
from nimmt_env.engine.branchless import Array
from nimmt_env.play.driver import Named, Seating, named
from nimmt_env.plumbing.checks import unknown
from nimmt_training.league.styles import Styles

LEARNER = -1
ROLES = ("self", "snapshots", "exploiters", "styles")  # any other name in a league is an agent's
_POOL = 24


class League:
    """Draws tables from weighted members. Frozen networks join its two pools as training goes."""

    def __init__(self, weights: dict[str, float], mixed: float, rules: Rules) -> None:
        self._names = list(weights)
        self._chances = np.array(list(weights.values())) / sum(weights.values())
        self._mixed = mixed
        for name in weights.keys() - set(ROLES):
            if get_close_matches(name, ROLES, cutoff=0.8):
                raise ValueError(unknown("league member", name, ROLES) + " Or name an agent.")
        self._agents = {name: named(name, rules) for name in weights if name not in ROLES}
        for name, agent in self._agents.values():
            if isinstance(agent, tuple(HELD_OUT.values())):
                raise ValueError(f"{name} is held out of training, to measure on. Leave it out.")
        self.pools: dict[str, list[Shared]] = {"snapshots": [], "exploiters": []}
        networks = [name for name, agent in self._agents.values() if isinstance(agent, Shared)]
        self._is_network = np.isin(self._names, [*networks, *self.pools])

    def admit(self, pool: str, network: Shared) -> None:
        """A full pool loses every other member of its older half."""
        members = self.pools[pool]
        members.append(network)
        if len(members) > _POOL:
            del members[1 : _POOL // 2 : 2]

    def seat(self, tables: int, players: int, rng: np.random.Generator) -> tuple[Seating, Array]:
        """The opponents at new tables, and the (players, tables) mask of the learner's seats.

        The learner holds seat 0. At a uniform table one member holds all the others; at a mixed
        one each seat is drawn alone. While a pool is empty, the learner stands in for it.
        """
        mixed = rng.random(tables) < self._mixed
        members = rng.choice(len(self._names), (players, tables), p=self._chances)
        members = np.where(mixed, members, members[0])
        if (costly := np.flatnonzero(self._is_network)).size:  # one network answers for them all
            chances = self._chances[costly] / self._chances[costly].sum()
            members[self._is_network[members]] = rng.choice(costly, p=chances)
        agents: list[Named] = []
        places = np.full(members.shape, LEARNER)
        for index, name in enumerate(self._names):
            if name in self._agents:
                agents.append(self._agents[name])
            elif name == "styles":
                agents.append((name, Styles(~mixed & (rng.random(tables) < 0.75), players, rng)))
            elif pool := self.pools.get(name):
                agents.append((name, pool[int(len(pool) * rng.random() ** 0.5)]))  # favour the new
            else:
                continue
            places[members == index] = len(agents) - 1
        places[0] = LEARNER
        return Seating(agents, places), places == LEARNER
