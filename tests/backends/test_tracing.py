"""What can be traced compiles to numpy's own results, and all else is refused."""

import numpy as np
import pytest

from nimmt_env import Rules, Tables
from nimmt_env.backends import run
from nimmt_env.engine.programs import trace
from nimmt_env.engine.trials import for_each
from nimmt_env.variants import anywhere, assign, count, look_up, lowest, one_hot, pick, while_any

TABLE = np.random.default_rng(0).integers(256, size=200)


def halving(state, x):
    steps = np.zeros_like(x)
    for going in while_any(lambda: x > 1, 5):
        for odd in while_any(lambda: (x % 3 > 0) & (x > 1), 2):
            x[...] -= odd
        assign(x, going, x // 2)
        steps += going
    return steps


def overlapping(state, x):
    x[1:] = x[:-1]
    x[::-1][[0, 2]] = x[:2] + 1
    x[1] += x[0]


def tried(state, x):
    def trial(copy, here, line, shared):
        copy.ends += line
        return copy.ends.max(axis=0) ^ shared[2], here

    return for_each(state, trial, x > 100, x, x[None])


def floats(state, x):
    y = x.astype(np.float32) / 7 - 9
    clipped = np.minimum(np.sqrt(abs(y)) * 60, 255).astype(np.uint8)
    return y * y[0] + (x > 9), (y / (x + np.float32(0.5))).sum(axis=0), y < y[1], y.max(0), clipped


WORKS = {
    "wrapping": lambda s, x: (x + x[0], x - 200, x * x[1], -x, ~x, x & 9, x | 9, x ^ x[2]),
    "dividing": lambda s, x: (x // 7, x % 10, x.view(np.int8) // 3, x.astype(int) % 11),
    "shifting": lambda s, x: (x << x[0] % 11, x >> x[1] % 11, x.view(np.int8) >> 9, x << 3),
    "comparing": lambda s, x: (
        x < 300,
        x > -1,
        x <= x[0],
        x.view(np.int8) < x,
        (x > 9) != (x > 99),
    ),
    "signed": lambda s, x: (abs(x.astype(np.int16) - 99), np.minimum(x.view(np.int8), 3)),
    "flags": lambda s, x: ((x > 9) + (x > 99), (x > 9) * x, (x > 9) + 2, np.logical_not(x & 1)),
    "reducing": lambda s, x: (x.sum(axis=0), x.min(axis=0, keepdims=True), (x > 9).all(axis=0)),
    "joining": lambda s, x: (np.roll(x, 1, 0), x.repeat(2, 0), np.stack([x[1], x[0]]), x[[3, 0]]),
    "shapes": lambda s, x: (x.reshape(2, 2, -1).transpose(1, 0, 2), x[None, ::2, :], x[:0]),
    "choosing": lambda s, x: (np.where(x > 99, x, 7), x.clip(9, 99), lowest(x & 3, x > 50)),
    "masks": lambda s, x: (pick(one_hot(x[0] & 7, 4), x), count(x > 99), s.zeros(2) + 3),
    "looking up": lambda s, x: (look_up(TABLE, x), look_up(TABLE[:40], x)),
    "floats": floats,
    "loops": halving,
    "writes": overlapping,
    "trials": tried,
}


@pytest.mark.parametrize("work", WORKS.values(), ids=WORKS)
def test_compiled_code_gives_what_numpy_gives(work):
    state = Tables.deal(300, 0, backend="numba")._state
    ours = np.random.default_rng(1).integers(256, size=(4, 300), dtype=np.uint8)
    theirs = ours.copy()
    np.testing.assert_equal(run(work, state, ours), work(state, theirs))
    np.testing.assert_array_equal(ours, theirs)


def endless(state):
    while anywhere(state.ends):
        state.ends >>= 1


def leaving(state):
    for _ in while_any(lambda: state.deciding, 3):
        break


def outliving(state):
    for _ in while_any(lambda: state.deciding, 3):
        higher = state.ends + 1
    return higher + 1


def plain(state):
    counts = np.zeros((4, state.size), np.uint8)
    counts += state.ends


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        (lambda s: s.turn > 1 and s.turn < 5, "Python's if, and"),
        (lambda s: s.ends.max(), "last axis is the table"),
        (lambda s: s.ends.sum(axis=-1), "last axis is the table"),
        (lambda s: s.ends[:, 0], "last axis is the table"),
        (lambda s: s.ends + np.arange(4), "last axis is the table"),
        (lambda s: TABLE[s.ends], "look_up"),
        (lambda s: s.heads[s.turn], "pick"),
        (lambda s: int(s.turn), "needs the values"),
        (lambda s: s.ends / 2, "whole numbers"),
        (lambda s: s.ends // s.lengths, "divisor"),
        (lambda s: np.sort(s.ends, axis=0), "np.sort"),
        (lambda s: s.ends.argmax(axis=0), "argmax"),
        (lambda s: s.ends + 300, "out of bounds for uint8"),
        (endless, "while_any"),
        (leaving, "break"),
        (outliving, "inside a loop"),
        (plain, "state.zeros"),
    ],
)
def test_what_cannot_be_traced_is_refused(work, cause):
    with pytest.raises((TypeError, AttributeError, OverflowError), match=cause):
        trace(work, Rules())


@pytest.mark.parametrize("table", [np.array([0, 300]), [0, -1], [0.5], [0] * 257])
def test_a_table_that_is_not_of_bytes_is_refused(table):
    with pytest.raises(ValueError, match="from 0 to 255"):
        look_up(table, np.zeros(1, np.uint8))
