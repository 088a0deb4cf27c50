"""Beginning an env's games: its seeds, and the positions that `reset` may be given."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nimmt_env.engine.core import Engine
from nimmt_env.engine.state import State
from nimmt_env.plumbing import Array, listed, seed_key, unknown

Seed = int | Sequence[int] | None


class Dealer:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.started = self.seeded = False
        self.substitutions = np.zeros(engine.size, np.int64)  # by table, since it was seeded

    def reset(
        self, seed: Seed, options: Mapping[str, Any] | None, tables: Array | None = None
    ) -> None:
        """Begin new games at the masked `tables`, or at all. The others are left as they are."""
        start = self._start(options)
        if tables is not None:
            self.require_reset()
        if seed is not None or not self.seeded:
            self._seed(seed, tables)
        self.engine.new_game(tables, start)
        self.started = True

    def _seed(self, seed: Seed, tables: Array | None) -> None:
        """In a list of seeds, None lets a seeded table go on to its next game."""
        engine = self.engine
        keys, games = engine.keys, engine.state.game.copy()
        engine.seed(seed)
        given = [each is not None for each in listed(seed)]
        kept: Any = False if tables is None else ~tables
        if self.seeded:
            kept = kept | ~np.array(given)
        np.copyto(engine.keys, keys, where=kept)
        np.copyto(engine.state.game, games, where=kept)
        self.substitutions *= kept
        self.seeded |= any(given)

    def restart(self, tables: Array) -> None:
        """Autoreset. As in `reset`, an unseeded env draws entropy, so that its copies part ways."""
        if not self.seeded:
            self.engine.keys ^= tables * np.uint64(seed_key(None, "deals"))
        self.engine.new_game(tables)

    def _start(self, options: Mapping[str, Any] | None) -> State | None:
        if options is None:
            return None
        if not isinstance(options, Mapping):
            raise TypeError(f"options must be a dict with rows and hands, but got {options!r}.")
        keys = self.engine.game.position_keys
        for key in options:
            if key not in keys:
                warnings.warn(unknown("reset option", key, keys) + " Ignored.", stacklevel=4)
        given = {key: options[key] for key in keys if key in options}
        return self.engine.parse(given) if given else None

    def require_reset(self) -> None:
        if not self.started:
            raise RuntimeError("No cards have been dealt yet: call reset() first.")
