"""Where an env's chance comes from: a seed, an assigned generator, or the system's entropy."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from nimmt_env.engine.core import Engine
from nimmt_env.play.moves import generator
from nimmt_env.plumbing import Array, listed, seed_key

Seed = int | Sequence[int] | None
UNKNOWN = -1  # Gymnasium's `np_random_seed` where no seed would replay the games


class Seeding:
    """Keys each table as its game begins. The deals never draw on `rng`, so others may."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.substitutions = np.zeros(engine.size, np.int64)  # by table, since it was seeded
        self.begun = False  # any game
        self._chosen = False  # by the user, so copies go on alike
        self._process: int | None = None  # that drew the entropy: a copy or a fork draws its own
        self._waiting: tuple[Seed, Array] | None = None  # a seed, and the tables yet to take it
        self._seed: int | tuple[int, ...] = UNKNOWN
        self._rng = np.random.default_rng()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process": None}

    @property
    def seed(self) -> int | tuple[int, ...]:
        """The seed with which `reset` would begin the same games again."""
        if not self.begun:
            self._draw_entropy()
        return self._seed

    @property
    def rng(self) -> np.random.Generator:
        if not self.begun:
            self._draw_entropy()
        return self._rng

    def assign(self, rngs: Sequence[np.random.Generator]) -> None:
        """Draw the seed of the games to come from one generator, or from one for each table."""
        rngs = [generator(rng) for rng in rngs]
        seeds = [int(rng.integers(2**63)) for rng in rngs]
        self._waiting = seeds[0] if len(seeds) == 1 else seeds, np.ones(self.engine.size, bool)
        self._chosen, self._seed, self._rng = True, UNKNOWN, rngs[0]

    def begin(self, seed: Seed, tables: Array | None) -> list[int] | None:
        """Key the masked `tables`, or all, for new games. In a list of seeds, None goes on.

        Returns the seeds that have come into force, if any have. Entropy is an empty list.
        """
        self._draw_entropy()
        given = None if seed is None else self._take_given(seed, tables)
        waiting = self._take_waiting(tables)
        self.begun = True
        return given or waiting

    def _draw_entropy(self) -> None:
        if self._chosen or self._process == (process := os.getpid()):
            return
        # A seed would number the games from 0 again, and opponents key their memory by that.
        seed = None if self.begun else seed_key(None, "deals")
        self._process, self._waiting = process, (seed, np.ones(self.engine.size, bool))
        self._seed, self._rng = UNKNOWN if seed is None else seed, np.random.default_rng(seed)

    def _take_given(self, seed: Seed, tables: Array | None) -> list[int]:
        named = np.array([each is not None for each in listed(seed)])
        keyed = self._key(seed, named, tables)
        if seeds := [int(each) for each in listed(seed) if each is not None]:
            whole = tuple(seeds) if isinstance(seed, Sequence) else seeds[0]
            self._chosen, self._seed = True, whole if keyed.all() else UNKNOWN
            self._rng = np.random.default_rng(seeds)
            self._wait_no_longer(keyed)
        return seeds

    def _take_waiting(self, tables: Array | None) -> list[int] | None:
        if not self._waiting:
            return None
        seed, due = self._waiting
        self._wait_no_longer(keyed := self._key(seed, due, tables))
        if not (due.all() and keyed.any()):
            return None
        return [] if seed is None else list(listed(seed))

    def _wait_no_longer(self, tables: Array) -> None:
        if self._waiting:
            seed, due = self._waiting
            self._waiting = (seed, due & ~tables) if (due & ~tables).any() else None

    def _key(self, seed: Seed, due: Array, tables: Array | None) -> Array:
        """Key the tables in both masks, and return those. A bad seed changes nothing."""
        engine = self.engine
        keys, games = engine.keys, engine.state.game.copy()
        engine.seed(seed)
        keyed = due & (np.ones(engine.size, bool) if tables is None else tables)
        np.copyto(engine.keys, keys, where=~keyed)
        np.copyto(engine.state.game, games, where=~keyed)
        self.substitutions *= ~keyed
        return keyed
