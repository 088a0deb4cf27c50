"""An env's observations, by the quickest way that its encoder and backend allow."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from nimmt_env.backends.threads import GRAIN, share
from nimmt_env.encodings import features
from nimmt_env.encodings.observations import ENCODERS, encoder
from nimmt_env.encodings.pieces import Encoder
from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State
from nimmt_env.play.knowledge import as_seen_from
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array

_ENCODED_AT_ONCE, _FEW = 16_384, 256  # observations


def space_of(encoder: Encoder, rules: Rules) -> Box:
    if not isinstance(space := encoder.space(rules), Box):
        raise TypeError(f"space(rules) must return a Box, but got {space!r}.")
    return space


class Observations:
    def __init__(self, engine: Engine, observation: str | Encoder) -> None:
        self.engine, self.rules, self.size = engine, engine.rules, engine.size
        self.encoder = encoder(observation)
        self.space = space_of(self.encoder, self.rules)
        self._pieces = ENCODERS[observation] if isinstance(observation, str) else None
        self._compiled = engine.state.compiled and self.encoder is ENCODERS["features"]

    def of(self, seats: int) -> Array:
        """The observations of the first `seats` seats."""
        if self._compiled:
            return _compiled(self.rules)(self.engine, seats)
        if self._pieces:  # gathering bytes and scaling them once is quicker than gathering floats
            numbers = self._gather(seats, self._pieces.numbers, np.uint8)
            return numbers * self._pieces.scales(self.rules)[1]
        return self._gather(seats, self._encode, self.space.dtype)

    def _gather(self, seats: int, encode: Callable[[View], Array], dtype: Any) -> Array:
        state, shape = self.engine.state, (self.size, seats, *self.space.shape)
        if self.size * seats <= _FEW:  # one call for all seats saves overhead,
            tables, order = _entries(self.size, seats)
            return encode(View(state, order, tables)).astype(dtype, order="C").reshape(shape)
        observations, step = np.empty(shape, dtype), _ENCODED_AT_ONCE // seats
        for start in range(0, self.size, step):
            part = state.part(start, start + step)
            for seat in range(seats):  # while whole runs of tables copy faster
                observations[start : start + step, seat] = encode(View(part, seat))
        return observations

    def _encode(self, view: View) -> Array:
        encoded = np.asarray(self.encoder.encode(view))
        if encoded.shape != (shape := (len(view), *self.space.shape)):
            raise ValueError(f"encode(view) must return shape {shape}, not {encoded.shape}.")
        return encoded


@cache
def _entries(tables: int, seats: int) -> tuple[Array, Array]:
    return np.divmod(np.arange(tables * seats), seats)


@cache
def _compiled(rules: Rules) -> Callable[[Engine, int], Array]:
    """What gives an engine's "features" for its first seats."""
    from nimmt_env.backends.kernel import Kernel

    kernel = Kernel(_features, rules, ((), np.dtype(np.uint8)), table_first=True, scaled=True)
    factors, everyone = ENCODERS["features"].scales(rules)[1], np.arange(rules.players, dtype="u1")

    def observe(engine: Engine, seats: int) -> Array:
        data, counters = engine.state.data, engine.state.counters
        out = np.empty((engine.size, seats, len(factors)), np.float32)
        if engine.size == 1:  # a lone table leaves room for its seats side by side
            data = np.ndarray((len(data), seats), np.uint8, data, 0, (1, 0))
            counters = np.ndarray((len(counters), seats), np.int32, counters, 0, (4, 0))
            kernel.run(0, seats, (data, counters, everyone, out[0], factors))
            return out
        for seat in range(seats):
            operands = data, counters, np.full(engine.size, seat, np.uint8), out[:, seat], factors
            share(kernel.run, engine.size, GRAIN, engine.threads, operands)
        return out

    return observe


def _features(state: State, seats: Array) -> Array:
    return features.numbers(as_seen_from(state.copy(), seats))
