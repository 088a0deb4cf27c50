"""The ways to name a house rule, and when two Rules are the same."""

import copy
import json
import pickle
import subprocess
import sys
from dataclasses import asdict, replace
from importlib.metadata import EntryPoint

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import nimmt_env
from nimmt_env import Rules, Seat, Tables
from nimmt_env.engine.variants import GAMES
from nimmt_env.plumbing import user_code
from nimmt_env.variants import Classic
from support.house import forget, has_run, house

POSITION = {"rows": [[1], [2], [3], [4]], "hands": [[50], [60]]}


def reaches(rules):
    """Does card 50 fit behind card 4?"""
    tables = Tables.from_position(POSITION, rules=replace(rules, players=2), backend="numpy")
    return not Seat(tables.view(0)).outlook.too_low[0]


def within(reach):
    class Reach(Classic):
        def accepts(self, state, value):
            return (state.ends < value) & (value - state.ends <= reach)

    return Reach


def test_a_file_names_a_rule(tmp_path):
    rules = Rules(variant=(spec := house(tmp_path)))
    assert (rules.variant, rules.is_house_rule, rules.loaded) == (spec, True, True)
    assert reaches(Rules())
    assert not reaches(rules)


def test_a_module_and_an_entry_point_name_a_rule(tmp_path, monkeypatch):
    house(tmp_path)
    (tmp_path / "house.py").rename(tmp_path / "installed_rules.py")
    monkeypatch.syspath_prepend(tmp_path)
    point = EntryPoint("reach", "installed_rules:Reach", "nimmt_env.variants")
    monkeypatch.setitem(user_code.registered("variants"), "reach", point)
    assert not Rules.from_dict({"variant": "reach"}).loaded
    assert "installed_rules" not in sys.modules
    for name in ("reach", "installed_rules:Reach"):
        assert Rules(variant=name).variant == name
        assert not reaches(Rules(variant=name))
    with pytest.raises(ValueError, match="Did you mean 'reach'"):
        Rules(variant="raech")
    del sys.modules["installed_rules"]


@pytest.mark.parametrize("name", GAMES)
def test_a_built_in_class_has_its_usual_name(name):
    rules = Rules(variant=GAMES[name])
    assert rules == Rules(variant=name)
    assert type(rules.variant) is str
    assert not rules.is_house_rule


def test_copies_keep_the_class():
    rules = Rules(variant=within(30))
    Rules(variant=within(90))
    copies = replace(rules), Rules(**asdict(rules)), copy.deepcopy(rules), copy.copy(rules)
    for each in (*copies, pickle.loads(pickle.dumps(rules)), Rules.from_dict(rules.to_dict())):
        assert (each, hash(each)) == (rules, hash(rules))
        assert not reaches(each)


def test_two_classes_under_one_name_are_two_games(tmp_path, monkeypatch):
    def named_in(folder, reach):
        house(tmp_path / folder, reach=reach)
        monkeypatch.chdir(tmp_path / folder)
        return Rules(variant="house.py:Reach")

    first, again = named_in("a", 30), named_in("a", 30)
    edited, elsewhere = named_in("a", 90), named_in("b", 30)
    assert first == again
    assert len({first, edited, elsewhere}) == 3
    assert [reaches(each) for each in (first, edited, elsewhere)] == [False, True, False]
    assert Rules(variant=within(30)) != Rules(variant=within(90))


def test_an_edit_of_a_module_beside_the_file_is_noticed(tmp_path):
    spec = house(tmp_path, reach="__import__('limits').REACH")
    for reach in (30, 90):
        (tmp_path / "limits.py").write_text(f"REACH = {reach}")
        assert reaches(Rules(variant=spec)) == (reach == 90)


@pytest.mark.parametrize(
    ("variant", "error", "words"),
    [
        ("house.py:Setup", TypeError, "not a subclass of Classic"),
        ("house.py:REACH", TypeError, "not a subclass of Classic"),
        (dict, TypeError, "not a subclass of Classic"),
        ("house.py:Raech", ValueError, "Did you mean 'Reach'"),
        ("house.py", ValueError, "house.py:Class"),
        ("gone.py:Reach", ValueError, "There is no file"),
        ("no_such_module:Reach", ValueError, "Cannot import no_such_module"),
        ("broken.py:Reach", ValueError, "raised ZeroDivisionError"),
        (3, ValueError, "Unknown variant 3"),
    ],
)
def test_what_is_no_rule_is_refused(tmp_path, monkeypatch, variant, error, words):
    house(tmp_path)
    (tmp_path / "broken.py").write_text("1 / 0")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=words):
        Rules(variant=variant)


def test_a_stored_name_runs_no_code_even_when_it_is_copied(tmp_path):
    forget(spec := house(tmp_path))
    rules = Rules.from_dict({"variant": spec})
    for each in (
        replace(rules, players=3),
        Rules(**asdict(rules)),
        pickle.loads(pickle.dumps(rules)),
    ):
        assert not each.loaded
        with pytest.raises(ValueError, match="runs only if you name it"):
            Tables.deal(1, rules=each)
    assert not has_run()
    assert Rules(variant=spec) == Rules.from_dict({"variant": spec}) != rules


@pytest.mark.slow
def test_a_pickle_carries_the_code_to_a_process_and_back(tmp_path):
    class Both(within(30), within(40)):  # which combine only because it has this method
        def accepts(self, state, value):
            return super().accepts(state, value)

    sent = [Rules(variant=house(tmp_path, "Tokens")), Rules(variant=Both)]
    (tmp_path / "house.py").unlink()
    program = """if True:
        import pickle, sys, numpy, nimmt_env
        data = sys.stdin.buffer.read()
        assert pickle.loads(data) == pickle.loads(data)
        played = [nimmt_env.Tables.deal(4, 0, rules=r, backend="numpy") for r in pickle.loads(data)]
        for tables in played:
            rng = numpy.random.default_rng(0)
            while not tables.done.all():
                tables.step(tables.random_actions(rng))
        sys.stdout.buffer.write(pickle.dumps(played))"""
    done = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(sent), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    for rules, theirs in zip(sent, pickle.loads(done.stdout), strict=True):
        ours, rng = Tables.deal(4, 0, rules=rules, backend="numpy"), np.random.default_rng(0)
        while not ours.done.all():
            ours.step(ours.random_actions(rng))
        assert theirs.rules == rules
        assert theirs.scores.tolist() == ours.scores.tolist()


def test_a_gymnasium_spec_makes_the_same_game_from_json(tmp_path):
    values = np.arange(104) % 3
    for options in (
        {"variant": house(tmp_path)},
        {"variant": within(30), "bullheads": values},
        {"rules": Rules(variant=house(tmp_path), bullheads=values)},
    ):
        env = gymnasium.make("Nimmt-v0", **options)
        again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
        assert again.unwrapped.rules == env.unwrapped.rules
        assert again.unwrapped.rules.is_house_rule


def test_a_parallel_env_plays_it(tmp_path):
    env = nimmt_env.parallel_env(variant=house(tmp_path, "Tokens"))
    observations, _ = env.reset(seed=0)
    env = pickle.loads(pickle.dumps(env))
    while env.agents:
        masks = {agent: observations[agent]["action_mask"] for agent in env.agents}
        observations, *_ = env.step({k: mask.nonzero()[0][-1] for k, mask in masks.items()})
    assert json.loads(json.dumps(env.rules.to_dict()))["variant"].endswith("house.py:Tokens")
