"""The opponents of a single-agent env: fixed or drawn from pools, and changed between games."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from nimmt_env.play.driver import Driver
from nimmt_env.play.entrant import Entrant
from nimmt_env.play.lineup import Lineup, check_count
from nimmt_env.play.loading import AgentSpec, BotFiles
from nimmt_env.play.tables import Tables
from nimmt_env.plumbing import Array, listed, pack, seed_key, unpack, weighted

Pool = Mapping[Any, float]  # the weight of each spec
Opponents = AgentSpec | Pool | Sequence[AgentSpec | Pool]


class _Choice(NamedTuple):
    entrants: list[Entrant]
    probs: Array


class Opposition:
    """Keeps `driver` seated. A game ends with the opponents that it began with."""

    def __init__(self, tables: Tables, opponents: Opponents) -> None:
        self._rules, self._lineup, self._rng = tables.rules, Lineup(), np.random.default_rng()
        self.driver = Driver(tables, [None], np.random.default_rng())
        self._places = np.full((tables.rules.players, len(tables)), -1)
        self._entrants: list[Entrant] = []  # the wanted ones, then those with games to finish
        self._loaded: list[Entrant] = []  # from specs, so that nothing else can be using them
        self.change(opponents)

    def change(self, opponents: Opponents) -> None:
        """Specs are loaded anew, since their files may have changed. A bad one changes nothing."""
        if any(each is None for each in listed(opponents)):
            raise TypeError("An opponent cannot be None. Name an agent, such as 'greedy'.")
        pools = [weighted(each) for each in listed(opponents)]
        check_count(len(pools), self._rules)
        specs = [spec for pool in pools for spec, _ in pool]
        entrants = self._lineup._each(specs, self._rules)
        each, self._choices = iter(entrants), list[_Choice]()
        for pool in pools:
            probs = np.array([prob for _, prob in pool])
            self._choices.append(_Choice([next(each) for _ in pool], probs))
        named = zip(entrants, specs, strict=True)
        self._loaded += [e for e, spec in named if isinstance(spec, str | os.PathLike)]
        self.given, self._settled = opponents, False

    def seed(self, seeds: Sequence[int]) -> None:
        """Without any, from entropy."""
        self.driver.rng, self._rng = (
            np.random.default_rng([seed_key(seed, purpose) for seed in seeds] or None)
            for purpose in ("opponents", "opponent pools")
        )

    def draw(self, tables: Array | None) -> None:
        """Seat the opponents of the games that begin at the masked `tables`, or at all."""
        if self._settled:
            return
        chosen = np.arange(self._places.shape[1])[slice(None) if tables is None else tables]
        if not len(chosen):
            return
        entrants, drawn = self._entrants[:], []
        for choice in self._choices:
            picks = self._rng.choice(len(choice.entrants), len(chosen), p=choice.probs)
            drawn.append(len(entrants) + picks)
            entrants += choice.entrants
        self._places[1:, chosen] = np.reshape(drawn, (-1, len(chosen)))
        self._keep_seated(entrants)

    def _keep_seated(self, entrants: list[Entrant]) -> None:
        """Of `entrants`, which the places index, keep each that is wanted or playing, once."""
        wanted = {id(each): each for choice in self._choices for each in choice.entrants}
        playing = np.flatnonzero(np.bincount(self._places[1:].ravel()))
        kept = wanted | {id(entrants[index]): entrants[index] for index in playing}
        order = {key: index for index, key in enumerate(kept)}
        places = np.array([*(order.get(id(each), -1) for each in entrants), -1])[self._places]
        self._entrants, self._places = list(kept.values()), places
        self.driver._seat(self._entrants, places)
        for entrant in self._loaded:
            if not any(entrant.agent is each.agent for each in self._entrants):
                self._lineup._close_one(entrant)
        self._loaded = [each for each in self._loaded if id(each) in kept]
        fixed = all(len(choice.entrants) == 1 for choice in self._choices)
        self._settled = fixed and bool((places == places[:, :1]).all())

    def close(self) -> None:
        self._lineup.close()

    def __getstate__(self) -> tuple[Any, ...]:
        """Agents named as `source:attribute` travel with their code: their modules may not.

        The rest is left to the caller's pickle, so that it stays shared with whatever else has it.
        """
        wanted = (each for choice in self._choices for each in choice.entrants)
        held = *wanted, *self._entrants, *self._lineup._open, *self._lineup._from_files
        entrants = {id(each): each for each in held}
        if carried := {id(each) for each in self._loaded if ":" in each.name}:
            others = [each for key, each in entrants.items() if key not in carried]
            parts = [self, self.driver.tables, self.given, *others]
            places = {id(part): place for place, part in enumerate(parts)}
            with suppress(Exception):  # as for a lock in a bot's module: then its file must do
                packed = pack(vars(self), lambda part: places.get(id(part)))
                return BotFiles(each.agent for each in others), packed, parts
        return BotFiles(each.agent for each in entrants.values()), None, vars(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, packed, rest = state
        vars(self).update(unpack(packed, rest) if packed else rest)
