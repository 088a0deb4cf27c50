"""Beginning an env's games: dealt, or from the position that `reset` is given."""

import warnings
from collections.abc import Mapping
from typing import Any

from nimmt_env.engine.core import Engine
from nimmt_env.engine.state import State
from nimmt_env.envs.seeding import Seed, Seeding
from nimmt_env.plumbing import Array, unknown


class Dealer:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.seeding = engine, Seeding(engine)

    def reset(
        self, seed: Seed, options: Mapping[str, Any] | None, tables: Array | None = None
    ) -> list[int] | None:
        """Begin new games at the masked `tables`, or at all. The others are left as they are.

        Returns the seeds that have come into force, as `Seeding.begin` does.
        """
        start = self._start(options)
        if tables is not None:
            self.require_reset()
        seeds = self.seeding.begin(seed, tables)
        self.engine.new_game(tables, start)
        return seeds

    def restart(self, tables: Array) -> list[int] | None:
        """An autoreset."""
        return self.reset(None, None, tables)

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
        if not self.seeding.begun:
            raise RuntimeError("No cards have been dealt yet: call reset() first.")
