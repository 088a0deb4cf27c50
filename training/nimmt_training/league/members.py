"""The league: who sits at the learner's tables."""

from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from nimmt_agents.bots.held_out import HELD_OUT
from nimmt_agents.neural.stored import Stored
from nimmt_env import Entrant, Lineup
from nimmt_env.plumbing import Array, float_sum, unknown
from nimmt_training.league.styles import Styles
from nimmt_training.runs.config import Config

LEARNER = -1
ROLES = ("self", "snapshots", "exploiters", "styles")  # any other name in a league is an agent's
_POOL = 24


class League:
    """Draws tables from weighted members. Frozen networks join its two pools as training goes."""

    def __init__(self, config: Config, lineup: Lineup) -> None:
        weights = dict(config.league) or dict.fromkeys(config.opponents, 1.0)
        self._names, self._mixed = list(weights), config.mixed
        self._chances = np.array(list(weights.values())) / float_sum(weights.values())
        specs = [name for name in weights if name not in ROLES]
        for name in filter(str.isidentifier, specs):
            if get_close_matches(name, ROLES, cutoff=0.75):
                raise ValueError(unknown("league member", name, ROLES) + " Or name an agent.")
        self._agents = {name: lineup.add(name, config.rules) for name in specs}
        for name, entrant in self._agents.items():
            if config.league and isinstance(entrant.agent, tuple(HELD_OUT.values())):
                raise ValueError(f"{name} is held out of training, to measure on. Leave it out.")
            for players in set(config.table_sizes):
                lineup.add(entrant, replace(config.rules, players=players))
        self.pools: dict[str, list[Stored]] = {"snapshots": [], "exploiters": []}
        networks = [name for name, each in self._agents.items() if isinstance(each.agent, Stored)]
        self._is_network = np.isin(self._names, [*networks, *self.pools])

    def admit(self, pool: str, network: Stored) -> None:
        """A full pool loses every other member of its older half."""
        members = self.pools[pool]
        members.append(network)
        if len(members) > _POOL:
            del members[1 : _POOL // 2 : 2]

    def seat(
        self, tables: int, players: int, rng: np.random.Generator
    ) -> tuple[list[Entrant], Array]:
        """The opponents at new tables, and their places as a Driver takes them.

        The learner holds seat 0. At a uniform table one member holds all the others; at a mixed
        one each seat is drawn alone. While a pool is empty, the learner stands in for it.
        """
        mixed = rng.random(tables) < self._mixed
        members = rng.choice(len(self._names), (players, tables), p=self._chances)
        members = np.where(mixed, members, members[0])
        if (costly := np.flatnonzero(self._is_network)).size:  # one network answers for them all
            chances = self._chances[costly] / self._chances[costly].sum()
            members[self._is_network[members]] = rng.choice(costly, p=chances)
        agents: list[Entrant] = []
        places = np.full(members.shape, LEARNER)
        for index, name in enumerate(self._names):
            if name in self._agents:
                agents.append(self._agents[name])
            elif name == "styles":
                alike = ~mixed & (rng.random(tables) < 0.75)
                agents.append(Entrant(name, Styles(alike, players, rng)))
            elif pool := self.pools.get(name):
                member = pool[int(len(pool) * rng.random() ** 0.5)]  # favour the new
                agents.append(Entrant(name, member))
            else:
                continue
            places[members == index] = len(agents) - 1
        places[0] = LEARNER
        return agents, places.T
