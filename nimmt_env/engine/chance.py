"""Chance as a pure function of a key, so that a deal depends on nothing but its own labels.

The generator is SplitMix64. The mapping from seed to deal is fixed: tests pin it.
"""

from collections.abc import Iterator
from math import prod

import numpy as np

from nimmt_env.engine.branchless import count, indices, only
from nimmt_env.plumbing import Array
from nimmt_env.tracing import Traced

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
MIX_1, MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
PLAY_LABELS = 128  # a playout's key deals with the labels under this, and plays with those above


def derive(keys: Array | np.uint64, labels: Array) -> Array:
    """An independent key for each label: the label-th output of the generator at `keys`."""
    z = keys + (labels.astype(np.uint64) + np.uint64(1)) * GOLDEN
    z ^= z >> np.uint64(30)
    z *= MIX_1
    z ^= z >> np.uint64(27)
    z *= MIX_2
    z ^= z >> np.uint64(31)
    return z


def below(bits: Array, limit: Array | int) -> Array:
    """A whole number under `limit` from the upper 32 `bits`. The bias is under `limit` / 2**32."""
    limits = np.uint64(limit) if isinstance(limit, int) else limit.astype(np.uint64)
    scaled = (bits >> np.uint64(32)) * limits
    return (scaled >> np.uint64(32)).view(np.int64)


def _partners(sizes: Array | int, draws: int, keys: Array) -> Iterator[Array]:
    """For each draw, where each table's card lies in the flat pile. Few tables draw all at once."""
    tables = len(keys)
    at_once = 2 + 2 * (8192 // (tables + 1))
    for start in range(0, draws, at_once):
        places = np.arange(start, min(start + at_once, draws))[:, None]
        bits = derive(keys, places[::2] // 2).repeat(2, axis=0)[: len(places)]
        bits[1::2] <<= np.uint64(32)  # one output serves two draws
        partners = below(bits, np.maximum(sizes - places, 1))
        partners += places
        partners *= tables
        partners += np.arange(tables)
        yield from partners


def _shuffle(pile: Array, sizes: Array | int, draws: int, keys: Array) -> Array:
    """The first `draws` cards of each table's `pile` after a Fisher-Yates shuffle.

    `pile` is (cards, tables), and only the first `sizes` cards of a table take part.
    """
    pile = pile.copy()
    flat = pile.ravel()
    for place, partner in enumerate(_partners(sizes, draws, keys)):
        drawn = flat.take(partner)
        flat[partner] = pile[place]
        pile[place] = drawn
    return pile[:draws]


def deal(pile: Array, places: Array, keys: Array) -> Array:
    """Shuffle each table's `pile`, whose zeros are last, and deal it to the masked `places`.

    Both are (any, tables). Each backend has its own way, since no two tables move the same bytes.
    """
    sizes = count(pile > 0)
    if isinstance(keys, Traced):
        return keys.tracer.apply("deal", places.shape, np.uint8, [pile, sizes, places, keys])
    drawn = _shuffle(pile, sizes.astype(int), int(count(places).max(initial=1)), keys)
    number = np.maximum(places.cumsum(axis=0, dtype=np.int16) - 1, 0)
    return only(places, np.take_along_axis(drawn, number, axis=0))


def draw(size: int, draws: int, keys: Array) -> Array:
    """`draws` cards per table from a shuffled deck of 1 to `size`."""
    if isinstance(keys, Traced):
        return deal(indices(size) + 1, np.ones((draws, 1), bool), keys)
    return _shuffle(np.broadcast_to(indices(size) + 1, (size, len(keys))), size, draws, keys)


def any_of(allowed: Array, bits: Array) -> Array:
    """A uniform choice among the `allowed` entries along axis -2, from random uint32 `bits`."""
    flags = allowed.view(np.uint8)
    options = np.add.reduce(flags, axis=-2, dtype=np.uint8)
    wanted = (bits.astype(np.uint64) * options >> np.uint64(32)).astype(np.uint8)
    passed, choice = np.zeros_like(options), np.zeros_like(wanted)
    for entry in range(flags.shape[-2] - 1):
        passed += flags[..., entry, :]
        choice += (passed <= wanted).view(np.uint8)
    return choice


def random_keys(rng: np.random.Generator, size: int) -> Array:
    if isinstance(rng.bit_generator, np.random.PCG64):  # the same numbers, from a cheaper call
        return np.asarray(rng.bit_generator.random_raw(size))
    return rng.integers(0, 2**64, size, np.uint64)


def random_bits(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    size = prod(shape)
    return random_keys(rng, (size + 1) // 2).view(np.uint32)[:size].reshape(shape)
