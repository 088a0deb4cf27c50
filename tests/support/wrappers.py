"""What the tests of the libraries' stock wrappers share: docs/libraries.md, and a tapped env."""

import re
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

from nimmt_env import Phase
from support.forms import ID, same
from support.paths import ROOT

# With this seed and the lowest legal action, seat 0 chooses a row in both games.
SEED, GAME = 7, {"backend": "numpy"}
PICTURES = {"render_mode": "rgb_array", "hand_size": 2, "players": 2}


def on_the_page(pattern):
    """The wrappers that are named where the pattern's group matches."""
    found = re.findall(pattern, (ROOT / "docs" / "libraries.md").read_text("utf-8"), re.M)
    return set(re.findall(r"`([\w.]+)`", " ".join(found)))


def said_not_to_work(library):
    return on_the_page(rf"^\| {library} \|(.*?)\|")


def each_of(names, exported):
    """Older releases of a library lack some."""
    return pytest.mark.parametrize("name", [name for name in names if name in exported])


def needs(name):
    """Skip a wrapper whose own requirement is not installed."""
    for pattern, module in [
        ("Video", "moviepy"),
        ("Resize|WarpFrame|vector.HumanRendering|AtariPre", "cv2"),
        ("ArrayConversion|ToTorch|JaxTo", "array_api_compat"),
        ("JaxTo", "jax"),
    ]:
        if re.search(pattern, name):
            pytest.importorskip(module)


class Tap(gymnasium.Wrapper):
    """Notes what passes between the env and the wrapper under test."""

    def __init__(self, **options):
        super().__init__(gymnasium.make(ID, **GAME | options).unwrapped)
        self.games = []

    def reset(self, **keywords):
        out = self.env.reset(**keywords)
        self.games.append(SimpleNamespace(obs=[out[0]], actions=[], rewards=[], rows=0))
        return out

    def step(self, action):
        game = self.games[-1]
        game.rows += self.env.view().phase[0] == Phase.ROW
        out = self.env.step(action)
        game.obs.append(out[0]), game.actions.append(action), game.rewards.append(out[1])
        game.info = out[4]
        return out


def through(wrap, send=lambda action: action, **options):
    """One episode, as it was seen from outside the wrapper, and from inside."""
    tap = Tap(**options)
    env = wrap(tap)
    seen = SimpleNamespace(env=env, obs=[env.reset(seed=SEED)[0]], actions=[], rewards=[])
    seen.ended = seen.cut_short = False
    while not (seen.ended or seen.cut_short):
        seen.actions.append(tap.unwrapped.action_masks().argmax())
        obs, reward, seen.ended, seen.cut_short, seen.info = env.step(send(seen.actions[-1]))
        seen.obs.append(obs), seen.rewards.append(reward)
    inside = tap.games[-1]
    assert inside.rows and sum(inside.rewards) == -inside.info["score"] < 0
    return seen, inside


def unchanged(seen, inside):
    return same([seen.obs, seen.rewards, seen.info], [inside.obs, inside.rewards, inside.info])


def fewer_steps(seen, inside):
    return sum(seen.rewards) == sum(inside.rewards) and len(seen.obs) < len(inside.obs)


def counted(seen, inside):
    episode = seen.info["episode"]
    return (episode["r"], episode["l"]) == (-inside.info["score"], len(inside.actions))


def close(first, second):
    return np.shape(first) == np.shape(second) and np.allclose(first, second, atol=1e-5)


def lagged(frames, by=1):
    return np.concatenate([np.zeros_like(frames[:by]), frames[:-by]])
