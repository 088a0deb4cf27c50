"""The league: who sits at the learner's tables."""

from contextlib import suppress
from difflib import get_close_matches
from typing import Any, Self

import numpy as np

from nimmt_agents import Styles
from nimmt_agents.experiments import HELD_OUT
from nimmt_agents.networks import Stored
from nimmt_env import Entrant, Lineup, Rules
from nimmt_env.plumbing import Array, float_sum, one_of, unknown
from nimmt_training.config import Config

POOLS = "snapshots", "exploiters"
ROLES = "self", *POOLS  # any other name in a league is an agent's
LEARNER = -1
_POOL_SIZE = 24


def refuse_held_out(entrant: Entrant) -> None:
    if isinstance(entrant.agent, tuple(HELD_OUT.values())):
        raise ValueError(
            f"{entrant.name} is held out of training, to measure on. Train with another agent. "
            "It may only be one of the opponents, which beside a league serve for evaluation alone."
        )


def specs_of(config: Config) -> list[str]:
    """Every agent that a run loads."""
    named = *config.league, *config.off_policy
    members = (name for name in named if name not in (*ROLES, "styles"))
    return [*dict.fromkeys(filter(None, (*config.opponents, *members, config.teacher)))]


def rules_by_spec(config: Config) -> dict[str, Rules]:
    """For each of those, a game that it plays: the one that is evaluated, unless it refuses."""
    others = [sizes[0] for name, sizes in config.games.items() if name != config.rules.variant]

    def accepted(spec: str) -> Rules:
        for rules in (config.rules, *others) if others else ():
            with suppress(ValueError), Lineup() as lineup:
                lineup.add(spec, rules)
                return rules
        return config.rules

    return {spec: accepted(spec) for spec in specs_of(config)}


class League:
    """Seats a config's weighted members. Close it, or use it in a `with` block."""

    def __init__(self, config: Config) -> None:
        weights = dict(config.league) or dict.fromkeys(config.opponents, 1.0)
        self.config, self.names, self._lineup = config, list(weights), Lineup()
        self.probs = np.array(list(weights.values())) / float_sum(weights.values())
        self.pools: dict[str, list[Any]] = {pool: [] for pool in POOLS}
        seated = not (config.league or config.table_sizes) and len(weights) > 1
        self.by_seat = [self.names.index(name) for name in config.opponents] if seated else []
        self.target: Any = None  # an agent that takes every other seat, for an exploiter
        self._unfit: set[tuple[str, str | None]] = set()  # members, and variants that they refuse
        try:
            self.agents = {name: self._load(name) for name in weights if name not in ROLES}
            self._behaviours = {name: self._load(name) for name in config.off_policy}
            self.teacher = self._load(config.teacher) if config.teacher else None
            if self.teacher and not self.teacher.offers("policy"):
                raise ValueError(f"A teacher needs policy(view), which {config.teacher} lacks.")
        except BaseException:
            self.close()
            raise
        networks = [name for name, each in self.agents.items() if isinstance(each.agent, Stored)]
        self._networks = np.flatnonzero(np.isin(self.names, [*networks, *POOLS]) & (not seated))

    def _load(self, spec: str) -> Entrant:
        config, roles = self.config, (*ROLES, "styles")
        if (
            spec.isidentifier()
            and spec not in roles
            and get_close_matches(spec, roles, cutoff=0.75)
        ):
            raise ValueError(unknown("league member", spec, roles) + " Or name an agent.")
        entrant: Entrant | None = None
        refusals: dict[str, ValueError] = {}
        for variant, sizes in config.games.items():
            try:
                for rules in dict.fromkeys(sizes):
                    entrant = self._lineup.add(entrant or spec, rules)
            except ValueError as error:
                refusals[variant] = error
        needed_in_all = not config.league or spec == config.teacher
        if not entrant or len(refusals) >= (1 if needed_in_all else len(config.games)):
            refusal = next(iter(refusals.values()))
            if spec == config.teacher:
                raise ValueError(f"The teacher {spec} cannot teach this run. {refusal}")
            raise refusal
        self._unfit |= {(spec, variant) for variant in refusals}
        if config.league or spec not in config.opponents or spec == config.teacher:
            refuse_held_out(entrant)  # a run refuses its opponents only as it begins
        return entrant

    def add(self, pool: str, agent: Any) -> None:
        """A full pool loses every other member of its older half."""
        members = self.pools[one_of("pool", pool, POOLS)]
        members.append(agent)
        if len(members) > _POOL_SIZE:
            del members[1 : _POOL_SIZE // 2 : 2]

    def sample(self, pool: str, rng: np.random.Generator) -> Any:
        """One of the pool, or None if it is empty. The new are favoured."""
        members = self.pools.get(pool)
        return members[int(len(members) * rng.random() ** 0.5)] if members else None

    def _probs(self, variant: str | None) -> Array:
        """Those that cannot play it are left out, unless that is all."""
        fit = np.array([(name, variant) not in self._unfit for name in self.names])
        return self.probs if fit.all() or not fit.any() else self.probs * fit / (self.probs @ fit)

    def substitutes(self, rng: np.random.Generator, variant: str | None = None) -> Array:
        """By member, the one that plays for it. Networks are costly, so one answers for all."""
        playing, probs = np.arange(len(self.names)), self._probs(variant)[self._networks]
        if probs.any():
            playing[self._networks] = rng.choice(self._networks, p=probs / probs.sum())
        return playing

    def seat(
        self, tables: int, players: int, rng: np.random.Generator, variant: str | None = None
    ) -> tuple[list[Entrant], Array]:
        """The opponents at new tables, and their (tables, players) places as a Driver takes them.

        The learner is -1, and holds seat 0. One member holds all the others, except at a mixed
        table, where each seat is drawn alone. The learner stands in for an empty pool, and for a
        league of which no member can play this `variant`.
        """
        config, places = self.config, np.full((tables, players), LEARNER)
        if self.target:
            places[:, 1:] = 0
            return [Entrant("the learner", self.target)], places
        mixed = rng.random((tables, 1)) < config.mixed
        members = rng.choice(len(self.names), places.shape, p=self._probs(variant))
        members = self.substitutes(rng, variant)[np.where(mixed, members, members[:, :1])]
        if self.by_seat:
            members[:, 1:] = self.by_seat
        agents: list[Entrant] = []
        for index, name in enumerate(self.names):
            if (name, variant) not in self._unfit and (entrant := self._entrant(name, rng)):
                places[members == index] = len(agents)
                agents.append(entrant)
        places[:, 0] = LEARNER
        return agents, places

    def behaviour(self, rng: np.random.Generator, variant: str) -> Entrant | None:
        """An agent to make the learner's off-policy moves, drawn by its share."""
        if not (shares := self.config.off_policy):
            return None
        name = rng.choice([*shares], p=np.divide([*shares.values()], float_sum(shares.values())))
        return None if (name, variant) in self._unfit else _anew(self._behaviours[name], rng)

    def _entrant(self, name: str, rng: np.random.Generator) -> Entrant | None:
        if name in ROLES:
            return Entrant(name, agent) if (agent := self.sample(name, rng)) else None
        return _anew(self.agents[name], rng)

    def close(self) -> None:
        self._lineup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _anew(entrant: Entrant, rng: np.random.Generator) -> Entrant:
    """Or each table would keep its styles."""
    if type(agent := entrant.agent) is Styles:
        return Entrant(entrant.name, Styles(int(rng.integers(2**63)), agent.alike))
    return entrant
