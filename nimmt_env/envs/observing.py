"""An env's observations, by the quickest way that its encoder and backend allow."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from nimmt_env.encodings.observations import ENCODERS, encoder
from nimmt_env.encodings.pieces import Encoder
from nimmt_env.engine.core import Engine
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array

_ENCODED_AT_ONCE, _FEW = 16_384, 256  # observations


class Observations:
    def __init__(self, engine: Engine, observation: str | Encoder) -> None:
        self.engine, self.rules, self.size = engine, engine.rules, engine.size
        self.encoder = encoder(observation)
        self.space = self.encoder.space(self.rules)
        if not isinstance(self.space, Box):
            raise TypeError(f"space(rules) must return a Box, but got {self.space!r}.")
        self._pieces = ENCODERS[observation] if isinstance(observation, str) else None
        self._compiled = None
        if engine.backend == "numba" and self.encoder is (features := ENCODERS["features"]):
            from nimmt_env.backends.observations import CompiledFeatures

            layout = features.layout(self.rules), features.scales(self.rules)
            self._compiled = CompiledFeatures(engine, *layout)

    def of(self, seats: int) -> Array:
        """The observations of the first `seats` seats."""
        if self._compiled:
            return self._compiled.observe(seats)
        if self._pieces:  # gathering bytes and scaling them once is quicker than gathering floats
            numbers = self._gather(seats, self._pieces.numbers, np.uint8)
            return numbers * self._pieces.scales(self.rules)[1]
        return self._gather(seats, self._encode, self.space.dtype)

    def _gather(self, seats: int, encode: Callable[[View], Array], dtype: Any) -> Array:
        space = self.space
        observations = np.empty((self.size, seats, *space.shape), dtype)
        step = max(1, _ENCODED_AT_ONCE // seats)
        for start in range(0, self.size, step):
            part = self.engine.state.part(start, start + step)
            if part.size * seats <= _FEW:  # one call for all seats saves overhead,
                tables, order = np.divmod(np.arange(part.size * seats), seats)
                encoded = encode(View(part, order, tables))
                observations[start : start + step] = encoded.reshape(part.size, seats, *space.shape)
                continue
            for seat in range(seats):  # while whole runs of tables copy faster
                observations[start : start + step, seat] = encode(View(part, seat))
        return observations

    def _encode(self, view: View) -> Array:
        encoded = np.asarray(self.encoder.encode(view))
        if encoded.shape != (shape := (len(view), *self.space.shape)):
            raise ValueError(f"encode(view) must return shape {shape}, not {encoded.shape}.")
        return encoded
