"""An encoding is a list of named pieces, which yields the flat array, its space and its decoder."""

from collections.abc import Callable, Iterator
from functools import cache
from math import prod
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from gymnasium.spaces import Box

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import game_of
from nimmt_env.play.tables import View, a_view
from nimmt_env.plumbing import Array, whole

TRANSPOSED_AT_ONCE = 192  # entries, so that a transposing copy stays in the first-level cache


@runtime_checkable
class Encoder(Protocol):
    """What `observation=` accepts besides a name."""

    def space(self, rules: Rules) -> Box:
        """The space of one seat's observation."""

    def encode(self, view: View) -> Array:
        """(N, *space.shape)"""


class Piece(NamedTuple):
    """Whole numbers, batch axis first. They are capped at `top`, then divided by it."""

    name: str
    values: Array
    top: int
    meaning: str = ""


class Span(NamedTuple):
    """Where a piece lies in the flat array."""

    name: str
    start: int
    shape: tuple[int, ...]
    top: int
    meaning: str

    @property
    def stop(self) -> int:
        return self.start + prod(self.shape)


class PieceEncoder:
    """An Encoder made of the Pieces that a function yields for a View."""

    def __init__(self, pieces: Callable[[View], Iterator[Piece]]) -> None:
        self._pieces = pieces

    def layout(self, rules: Rules) -> tuple[Span, ...]:
        return _layout(self._pieces, rules)

    def space(self, rules: Rules) -> Box:
        return Box(0, 1, (self.layout(rules)[-1].stop,), np.float32)

    def scales(self, rules: Rules) -> tuple[Array, Array]:
        """Per entry of the flat array, its top and the factor that brings that to 1."""
        return _scales(self._pieces, rules)

    def numbers(self, view: View) -> Array:
        """The observation before it is scaled, as bytes."""
        tops, size = self.scales(a_view(view).rules)[0], len(view)
        joined = b"".join(map(_bytes, self._pieces(view)))
        numbers = batch_first(np.frombuffer(joined, np.uint8).reshape(len(tops), size))
        return np.minimum(numbers, tops, out=numbers)

    def encode(self, view: View) -> Array:
        encoded = self.numbers(view).astype(np.float32)
        encoded *= self.scales(view.rules)[1]
        return encoded

    def decode(self, observation: Array, rules: Rules) -> dict[str, Array]:
        """Each piece by name, in its own shape and units. Leading axes are kept."""
        tops, _ = self.scales(rules)
        observation = np.asarray(observation)
        if observation.shape[-1:] != tops.shape:
            raise ValueError(
                f"An observation of these rules has {len(tops)} numbers, but got shape "
                f"{observation.shape}. Decode it with the env that made it."
            )
        if not (abs(observation - 0.5) <= 0.501).all():
            raise ValueError("An observation lies from 0 to 1. Give it just as it was encoded.")
        numbers = np.rint(observation * tops).astype(np.int32)
        return {
            span.name: numbers[..., span.start : span.stop].reshape(numbers.shape[:-1] + span.shape)
            for span in self.layout(rules)
        }


def batch_first(numbers: Array) -> Array:
    """A transposed copy."""
    copy = np.empty(numbers.shape[::-1], numbers.dtype)
    for start in range(0, len(copy), TRANSPOSED_AT_ONCE):
        run = slice(start, start + TRANSPOSED_AT_ONCE)
        copy[run] = numbers[:, run].copy().T
    return copy


def _bytes(piece: Piece) -> bytes:
    """Batch axis last, and capped if they might not fit a byte."""
    values = piece.values
    if values.dtype.char not in "?B":
        if not values.min(initial=0) >= 0:
            raise ValueError(f"The piece {piece.name!r} is below 0 or not a number. Shift it.")
        values = np.minimum(values, piece.top).astype(np.uint8)
    return (np.moveaxis(values, 0, -1) if values.ndim > 2 else values.T).tobytes()


@cache
def _layout(pieces: Callable[[View], Iterator[Piece]], rules: Rules) -> tuple[Span, ...]:
    spans: list[Span] = []
    for name, values, top, meaning in pieces(View(game_of(rules).empty(1), 0)):
        top = whole(f"The top of the piece {name!r}", top, 1, 255)
        spans.append(Span(name, spans[-1].stop if spans else 0, values.shape[1:], top, meaning))
    return tuple(spans)


@cache
def _scales(pieces: Callable[[View], Iterator[Piece]], rules: Rules) -> tuple[Array, Array]:
    spans = _layout(pieces, rules)
    tops = np.repeat([span.top for span in spans], [prod(span.shape) for span in spans])
    factors = (1 / tops).astype(np.float32)
    tops = tops.astype(np.uint8)
    return tops, np.where(factors * tops > 1, np.nextafter(factors, np.float32(0)), factors)
