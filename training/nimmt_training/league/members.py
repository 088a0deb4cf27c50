"""The league: who sits at the learner's tables."""

from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from nimmt_agents.bots.held_out import HELD_OUT
from nimmt_agents.neural.stored import Stored
from nimmt_env import Entrant, Lineup
from nimmt_env.plumbing import Array, float_sum, unknown
from nimmt_training.arrays import Arrays, filed, unfiled
from nimmt_training.league.styles import Styles
from nimmt_training.runs.config import Config, passed

LEARNER = -1
ROLES = ("self", "snapshots", "exploiters", "styles")  # any other name in a league is an agent's
ALIKE = 0.75  # of the tables that styles fill, those at which all share one
_POOL = 24


def refuse_held_out(entrant: Entrant) -> None:
    if isinstance(entrant.agent, tuple(HELD_OUT.values())):
        raise ValueError(
            f"{entrant.name} is held out of training, to measure on. Train with another agent. "
            "Beside a league, the opponents serve only for evaluation, and may be held out."
        )


class League:
    """Draws tables from weighted members. Frozen networks join its two pools as training goes."""

    def __init__(self, config: Config, lineup: Lineup) -> None:
        weights = dict(config.league) or dict.fromkeys(config.opponents, 1.0)
        self.names, self._mixed = list(weights), config.mixed
        self.chances = np.array(list(weights.values())) / float_sum(weights.values())
        specs = [name for name in weights if name not in ROLES]
        for name in filter(str.isidentifier, specs):
            if get_close_matches(name, ROLES, cutoff=0.75):
                raise ValueError(unknown("league member", name, ROLES) + " Or name an agent.")
        self.agents = {name: lineup.add(name, config.rules) for name in specs}
        for entrant in self.agents.values():
            if config.league:  # opponents are refused as a run begins, so that stored runs resume
                refuse_held_out(entrant)
            for players in set(config.table_sizes):
                lineup.add(entrant, replace(config.rules, players=players))
        self.pools: dict[str, list[Stored]] = {"snapshots": [], "exploiters": []}
        networks = [name for name, each in self.agents.items() if isinstance(each.agent, Stored)]
        self._every = {"snapshots": config.snapshot_every, "exploiters": config.exploiter_every}
        self._is_network = np.isin(self.names, [*networks, *self.pools])

    def wants(self, pool: str, before: int, after: int) -> bool:
        """Between these steps, a new member of the pool fell due."""
        return pool in self.names and passed(before, after, self._every[pool])

    def admit(self, pool: str, network: Stored) -> None:
        """A full pool loses every other member of its older half."""
        members = self.pools[pool]
        members.append(network)
        if len(members) > _POOL:
            del members[1 : _POOL // 2 : 2]

    def stand_ins(self, rng: np.random.Generator) -> Array:
        """By member, the one that plays for it. Networks are costly, so one answers for all."""
        playing = np.arange(len(self.names))
        if (costly := np.flatnonzero(self._is_network)).size:
            playing[costly] = rng.choice(
                costly, p=self.chances[costly] / self.chances[costly].sum()
            )
        return playing

    def frozen(self, pool: str, rng: np.random.Generator) -> Stored | None:
        """One of the pool, if it has any. The new are favoured."""
        members = self.pools.get(pool)
        return members[int(len(members) * rng.random() ** 0.5)] if members else None

    def seat(
        self, tables: int, players: int, rng: np.random.Generator
    ) -> tuple[list[Entrant], Array]:
        """The opponents at new tables, and their places as a Driver takes them.

        The learner holds seat 0. At a uniform table one member holds all the others; at a mixed
        one each seat is drawn alone. While a pool is empty, the learner stands in for it.
        """
        mixed = rng.random(tables) < self._mixed
        members = rng.choice(len(self.names), (players, tables), p=self.chances)
        members = self.stand_ins(rng)[np.where(mixed, members, members[0])]
        agents: list[Entrant] = []
        places = np.full(members.shape, LEARNER)
        for index, name in enumerate(self.names):
            if name in self.agents:
                agents.append(self.agents[name])
            elif name == "styles":
                alike = ~mixed & (rng.random(tables) < ALIKE)
                agents.append(Entrant(name, Styles(alike, players, rng)))
            elif member := self.frozen(name, rng):
                agents.append(Entrant(name, member))
            else:
                continue
            places[members == index] = len(agents) - 1
        places[0] = LEARNER
        return agents, places.T

    def state(self) -> Arrays:
        arrays: Arrays = {}
        for pool, members in self.pools.items():
            arrays |= filed(pool, dict(enumerate(each.weights for each in members)))
        return arrays

    def restore(self, arrays: Arrays, network: Callable[[Arrays], Stored]) -> None:
        for pool, members in self.pools.items():
            members[:] = map(network, unfiled(pool, arrays).values())
