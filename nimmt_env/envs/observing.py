"""An env's observations, by the quickest way that its encoder and backend allow."""

from collections.abc import Callable
from functools import cache, cached_property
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
        self._is_compiled = engine.state.compiled and self.encoder is ENCODERS["features"]

    @cached_property
    def _compiled(self) -> "_CompiledFeatures":
        return _CompiledFeatures(self.engine)

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "_compiled"}

    def of(self, seats: int) -> Array:
        """The observations of the first `seats` seats."""
        if self._is_compiled:
            return self._compiled.of(seats)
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


class _CompiledFeatures:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._run = engine, _kernel(rules := engine.rules)
        self._factors, state = ENCODERS["features"].scales(rules)[1], engine.state
        if engine.size == 1:  # a lone table leaves room for its seats side by side
            wide = (
                np.broadcast_to(a, (len(a), rules.players)) for a in (state.data, state.counters)
            )
            self._seats = *wide, np.arange(rules.players, dtype=np.uint8)

    def of(self, seats: int) -> Array:
        engine, factors = self._engine, self._factors
        out = np.empty((engine.size, seats, len(factors)), np.float32)
        if engine.size == 1:
            self._run(0, seats, (*self._seats, out[0], factors))
            return out
        for seat in range(seats):
            seen = engine.state.data, engine.state.counters, np.full(engine.size, seat, np.uint8)
            share(self._run, engine.size, GRAIN, engine.threads, (*seen, out[:, seat], factors))
        return out


@cache
def _kernel(rules: Rules) -> Callable[..., None]:
    from nimmt_env.backends.kernel import Kernel

    return Kernel(_features, rules, ((), np.dtype(np.uint8)), table_first=True, scaled=True).run


def _features(state: State, seats: Array) -> Array:
    return features.numbers(as_seen_from(state.copy(), seats))
