"""One way to drive all six env forms, so that a test can hold each to the same promise."""

from dataclasses import is_dataclass

import gymnasium
import numpy as np
import pytest

import nimmt_env
from support.reference import VARIANTS

ID = "nimmt_env:Nimmt-v0"
WAIT = 14
# The 3 in seat 1 is too low. Once it has taken a row, seat 0's 30 takes the first, worth 6.
TOO_LOW = {
    "rows": [[12, 14, 15, 21, 26], [37], [43], [58]],
    "hands": [[30], [3], [61], [62]],
}

every_variant = pytest.mark.parametrize("variant", VARIANTS)
both_backends = pytest.mark.parametrize("backend", ["numpy", "numba"])
unmasked = pytest.mark.filterwarnings("ignore:An illegal action")


def any_legal(mask, rng):
    return ((1 + rng.random(np.shape(mask))) * mask).argmax(axis=-1)


def same(first, second):
    """Equal in structure, dtypes and values."""
    if type(first) is not type(second):
        return False
    if is_dataclass(first):
        return same(vars(first), vars(second))
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[k], second[k]) for k in first)
    if isinstance(first, np.ndarray) and first.dtype != object:
        return first.dtype == second.dtype and np.array_equal(first, second)
    if isinstance(first, list | tuple | np.ndarray):
        return len(first) == len(second) and all(map(same, first, second))
    return first == second


class Form:
    """After `reset` and `send`, `mask` is what may be sent next and `done` if a game ended."""

    done = False
    autoresets = False

    def play(self, rng):
        if self.done and not self.autoresets:
            return self.reset()
        return self.send(any_legal(self.mask, rng))

    def run(self, steps, seed=0):
        rng = np.random.default_rng(seed)
        return [self.play(rng) for _ in range(steps)]

    def view(self):
        return self.env.view()


class Parallel(Form):
    def __init__(self, **options):
        self.env = nimmt_env.parallel_env(**options)

    def reset(self, seed=None, options=None):
        return self._note(self.env.reset(seed=seed, options=options))

    def send(self, actions):
        return self._note(self.env.step(dict(zip(self.env.possible_agents, actions, strict=True))))

    def _note(self, out):
        self.mask = np.stack([seen["action_mask"] for seen in out[0].values()])
        self.done = not self.env.agents
        return out

    def view(self):
        return self.env.view("player_0")


class AEC(Parallel):
    def __init__(self, **options):
        self.env = nimmt_env.env(**options)

    def send(self, action):
        return self._note(self.env.step(action))

    def _note(self, _):
        out = self.env.last()
        self.mask, self.done = out[0]["action_mask"], out[2]
        return out


class Single(Form):
    def __init__(self, **options):
        self.env = gymnasium.make(ID, **options).unwrapped

    def reset(self, seed=None, options=None):
        return self._note(self.env.reset(seed=seed, options=options), False)

    def send(self, actions):
        out = self.env.step(actions)
        return self._note(out, out[2])

    def _note(self, out, done):
        self.mask, self.done = self.env.action_masks().copy(), np.any(done)
        return out


class Vector(Single):
    autoresets = True

    def __init__(self, **options):
        self.env = gymnasium.make_vec(ID, num_envs=3, **options)


class SB3(Vector):
    def __init__(self, **options):
        from nimmt_training import make_vec_env

        self.env = make_vec_env(3, **options)

    def reset(self, seed=None, options=None):
        self.env.seed(seed)
        self.env.set_options(options)
        return self._note(self.env.reset(), False)

    def send(self, actions):
        out = super().send(actions)
        for info in out[3]:
            info.get("episode", {}).pop("t", None)  # the wall time
        return out


class Batch(Form):
    autoresets = True

    def __init__(self, **options):
        self.env = nimmt_env.BatchEnv(3, **options)

    def reset(self, seed=None, options=None):
        return self._note(self.env.reset(seed=seed, options=options))

    def send(self, actions):
        return self._note(self.env.step(actions))

    def _note(self, out):
        self.mask, self.done = out.mask.copy(), out.done.any()
        return out

    def view(self):
        return self.env.view(0)


every_form = pytest.mark.parametrize("form", [Parallel, AEC, Single, Vector, SB3, Batch])
