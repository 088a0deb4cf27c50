"""Envs whose opponents are the user's own code, opened in another process and folder."""

import importlib
import os
import pickle
import shutil
import subprocess
import sys
from copy import deepcopy

import gymnasium
import numpy as np
import pytest

from nimmt_env import SoloBatch, load_agent
from support.forms import ID, Single, Vector, same
from support.paths import ROOT
from support.spy import Spy

COUNTER = """
class Bot:
    asked = 0
    def act(self, view, rng):
        self.asked += 1
        return view.random_actions(rng) if self.asked % 3 else view.legal.argmax(axis=1)
    def close(self):
        pass
"""
FILES = {
    "counter.py": COUNTER,
    "travelling_module.py": COUNTER,
    "locked.py": "import threading\nLOCK = threading.Lock()\n"
    "def play(seat):\n    with LOCK:\n        return seat.hand[-1]\n",
    "globals.py": "asked = 0\ndef play(seat):\n    global asked\n    asked += 1\n"
    "    return seat.hand[asked % len(seat.hand)]\nother = lambda seat: play(seat)\n",
    "thin.py": "from counting import play",
    "counting.py": "asked = []\ndef play(seat):\n    asked.append(0)\n"
    "    return seat.hand[len(asked) % len(seat.hand)]\n",
    "low/bot.py": "import pick\ndef play(seat): return pick.card(seat.hand)\n",
    "low/pick.py": "def card(hand): return min(hand)\n",
    "high/bot.py": "import pick\ndef play(seat): return pick.card(seat.hand)\n",
    "high/pick.py": "def card(hand): return max(hand)\n",
    "nested.py": "import bare_folder.pick\ndef play(seat): return bare_folder.pick.card(seat.hand)",
    "bare_folder/pick.py": "def card(hand): return max(hand)\n",
    "late.py": "def play(seat):\n    import late_pick\n    return late_pick.card(seat.hand)\n",
    "late_pick.py": "def card(hand): return max(hand)\n",
}
PLAY_ON = """
import pickle, sys
pickle.dump([game.run(12) for game in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
"""


@pytest.fixture
def bots(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / "bots" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "bots" / name).write_text(text)
    monkeypatch.chdir(tmp_path / "bots")
    monkeypatch.syspath_prepend(tmp_path / "bots")
    yield tmp_path / "bots"
    for name in ("travelling_module", "shelf"):
        sys.modules.pop(name, None)


def in_mid_game(opponents, form=Single):
    game = form(opponents=opponents, hand_size=6, backend="numpy")
    game.reset(seed=0), game.run(4)
    return game


def elsewhere(pickled, folder):
    paths = [str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])]
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    command = [sys.executable, "-c", PLAY_ON]
    return subprocess.run(command, input=pickled, cwd=folder, env=settings, capture_output=True)


def test_named_bots_travel_with_their_code_and_memory(bots, monkeypatch):
    games = [
        in_mid_game("counter.py:Bot"),
        in_mid_game("travelling_module:Bot", Vector),
        in_mid_game(["globals.py:play", "globals.py:other", "random"]),
        in_mid_game(["low/bot.py:play", "high/bot.py:play", "nested.py:play"]),
        in_mid_game({"counter.py:Bot": 1, Spy(): 1, "greedy": 1}, Vector),
    ]
    games[0].env.opponents = "high/bot.py:play"  # the former bot still has a game to finish
    pickled = pickle.dumps(games)
    again = pickle.dumps(pickle.loads(pickled))
    expected = [game.run(12) for game in games]
    monkeypatch.chdir(bots.parent)
    shutil.rmtree(bots)
    for each in (pickled, again):
        done = elsewhere(each, bots.parent)
        assert not done.returncode, done.stderr.decode()
        assert same(pickle.loads(done.stdout), expected)


@pytest.mark.parametrize("spec", ["globals.py:play", "thin.py:play"])
def test_two_envs_share_none_of_a_files_variables(bots, spec):
    alone = in_mid_game(spec).run(7)
    games = [in_mid_game(spec), in_mid_game(spec), in_mid_game(load_agent(spec))]
    games += [deepcopy(games[0]), pickle.loads(pickle.dumps(games[1]))]
    assert all(same(game.run(7), alone) for game in games)


def test_a_copy_keeps_what_a_bot_has_put_in_a_cache(bots):
    source = "import functools\nmodel = functools.cache(lambda: [min])\nmodel()[0] = max\n"
    (bots / "cached.py").write_text(source + "def play(seat): return model()[0](seat.hand)")
    game = in_mid_game("cached.py:play")
    assert same(deepcopy(game).run(7), game.run(7))


def test_a_file_that_is_set_again_and_again_does_not_pile_up(bots):
    solo, before = SoloBatch(2, "globals.py:play"), len(sys.modules)
    for _ in range(5):
        solo.opponents = "globals.py:play"
        solo.reset(seed=0)
    solo.close()
    assert not [name for name in [*sys.modules][before - 1 :] if name.startswith("nimmt_bot_")]


def test_other_bots_are_found_in_their_files_unless_those_have_changed(bots):
    opponents = "locked.py:play", "late.py:play", load_agent("counter.py:Bot")
    games = [in_mid_game(each) for each in opponents]
    done = elsewhere(pickled := pickle.dumps(games), bots.parent)
    assert not done.returncode, done.stderr.decode()
    assert same(pickle.loads(done.stdout), [game.run(12) for game in games])
    (bots / "locked.py").write_text("def play(seat): return seat.hand[0]\n")
    assert b"locked.py as it was" in elsewhere(pickled, bots.parent).stderr


@pytest.mark.parametrize("copy", [deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
def test_an_object_beside_a_named_bot_is_copied_as_any_other(bots, copy):
    spy = Spy()
    spy.solo = SoloBatch(2, ["counter.py:Bot", spy, spy])  # as a model may hold its env
    spy.solo.reset(seed=0)
    clone = copy(spy)
    clone.solo.step(np.zeros(2, int))
    clone.solo.close()
    assert type(clone) is Spy and clone.solo.opponents[1] is clone
    assert clone.decisions and clone.closed == 1 and not (spy.decisions or spy.closed)


def test_a_bot_whose_module_holds_its_env_is_pickled_once(bots):
    (bots / "holder.py").write_text("from shelf import held\nplay = lambda s: held and s.hand[0]")
    (bots / "shelf.py").write_text("held = [None]")
    held = importlib.import_module("shelf").held
    held[0] = game = in_mid_game("holder.py:play")
    assert len(pickled := pickle.dumps(game)) < 3 * len(pickle.dumps(in_mid_game("lowest")))
    assert same(pickle.loads(pickled).run(12), game.run(12))


def test_a_spawned_worker_takes_a_spec_or_an_env_with_a_file_bot(bots):
    made = gymnasium.make(ID, opponents="counter.py:Bot", backend="numpy")
    makers = [made.spec.make, lambda: deepcopy(made)]
    played = []
    for envs in (
        gymnasium.vector.AsyncVectorEnv(makers, context="spawn"),
        gymnasium.vector.SyncVectorEnv(makers),
    ):
        played.append([envs.reset(seed=0)])
        played[-1] += [envs.step(np.argmax(envs.call("action_masks"), axis=1)) for _ in range(15)]
        envs.close()
    assert same(*played)
