"""Unless it is stateless, no instance is ever shown a deal that it has seen."""

import importlib.util
import random
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import nimmt_env
from nimmt_agents import (
    TextAgent,
    benchmark,
    compare,
    evaluate,
    ladder,
    tournament,
    write_dataset,
)
from nimmt_agents.cli import app
from nimmt_agents.evaluation import entries, suite
from support.commands import bot

MEMORY = """
    SEEN = set()

    def note(seen, seat):
        if seat.turn == 0 and seat.phase == 1:
            deal = str((seat.rules.players, seat.history.opening))
            with open({log!r}, "a") as file:
                print("again" if deal in seen else "new", file=file)
            seen.add(deal)
        return min(seat.hand, default=0)
"""
RECORDER = """
    import functools
    import sys
    import threading
    import memory
    from memory import note
    from nimmt_env import Seat

    SEEN = set()

    def play(seat):
        return note(SEEN, seat)

    def by_helper(seat):
        return note(memory.SEEN, seat)

    def late(seat):
        import memory
        return note(memory.SEEN, seat)

    @functools.cache
    def cache():
        return set()

    def by_cache(seat):
        return note(cache(), seat)

    def by_name(seat):
        return note(globals()["SEEN"], seat)

    def by_string(seat):
        return note(sys.modules[__name__].SEEN, seat)

    def closure():
        seen = set()
        return lambda seat: note(seen, seat)

    class Bot:
        def __init__(self):
            self.seen = set()

        def act(self, view, rng):
            for entry in range(len(view)):
                if view.turn[entry] == 0:
                    self.note(Seat(view, entry))
            return view.legal.argmax(axis=1)

        def note(self, seat):
            return note(self.seen, seat)

    class ByClass(Bot):
        seen = set()

        def __init__(self):
            pass

    class Locked(Bot):
        def __init__(self):
            self.seen, self.lock = set(), threading.Lock()

    agent = Bot()
"""
FORMS = {
    "object": lambda module: module.Bot(),
    "class's memory": lambda module: module.ByClass(),
    "method": lambda module: module.Bot().note,
    "function": lambda module: module.play,
    "closure": lambda module: module.closure(),
    "helper's memory": lambda module: module.by_helper,
    "cache": lambda module: module.by_cache,
    "globals()": lambda module: module.by_name,
    "sys.modules": lambda module: module.by_string,
    "late import": lambda module: module.late,
    "loaded": lambda module: nimmt_env.load_agent(f"{module.__file__}:late"),
    "file's function": lambda module: f"{module.__file__}:late",
    "file's object": lambda module: f"{module.__file__}:agent",
    "file's locked class": lambda module: f"{module.__file__}:Locked",
    "module's object": lambda module: "recorder:agent",
    "script's object": lambda module: "__main__:recording",
}


def command(*words):
    assert CliRunner().invoke(app, [*map(str, words)], "q\n").exit_code == 0


JOBS = {
    "entrant": lambda agent, **more: evaluate(agent, "random", 3, **more),
    "field": lambda agent, **more: evaluate("random", agent, 3, **more),
    "both": lambda agent, **more: evaluate(agent, agent, 3, **more),
    "tournament": lambda agent, **more: tournament([agent, "random", agent], 2, **more),
    "sides": lambda agent, rotate, **more: compare(agent, [agent, "random"], deals=2, **more),
    "paired field": lambda agent, rotate, **more: compare("greedy", "lowest", agent, 2, **more),
    "ladder": lambda agent, rotate, **more: ladder([agent, "random"], 1, **more),
    "benchmark": lambda agent, **_: benchmark(agent, quick=True),
    "data set": lambda agent, seed, players, **_: write_dataset(
        f"data-{len([*Path().iterdir()])}", [agent, agent, "random"], 4, seed, players=players
    ),
}

if not importlib.util.find_spec("pyarrow"):  # as in the environment of the newest Python
    del JOBS["data set"]


@pytest.fixture
def recorder(tmp_path, monkeypatch):
    """The module, with `sightings()`, which tells and clears what all instances have written."""
    bot(tmp_path / "memory.py", MEMORY.format(log=str(log := tmp_path / "log")))
    bot(tmp_path / "recorder.py", RECORDER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(suite, "LINES", suite.LINES[:2])
    monkeypatch.setattr(suite.Line, "deals", lambda *_: 2)
    monkeypatch.setattr(suite, "_shipped", lambda *_: {})
    module = importlib.import_module("recorder")
    monkeypatch.setattr(sys.modules["__main__"], "recording", module.Bot(), raising=False)

    def sightings():
        words = log.read_text().split()
        log.unlink()
        return set(words)

    yield module, sightings
    del sys.modules["recorder"], sys.modules["memory"]


@pytest.mark.parametrize("form", FORMS)
def test_no_instance_meets_a_deal_twice(recorder, form):
    rng = np.random.default_rng([*form.encode()])
    seed, players, rotate = int(rng.integers(2**40)), int(rng.integers(2, 5)), rng.random() < 0.5
    module, sightings = recorder
    agent = FORMS[form](module)  # one for all the jobs, which share their deals
    for name, job in JOBS.items():
        job(agent, seed=seed, players=players, rotate=rotate, hand_size=1)
        assert (name, sightings()) == (name, {"new"})


@pytest.mark.parametrize("where", [{"workers": 2}, {"isolate": True}])
def test_nor_in_another_process(recorder, where):
    module, sightings = recorder
    tournament([module.late, "random"], 2, players=2, hand_size=1, **where)
    assert sightings() == {"new"}


@pytest.mark.parametrize(
    "words",
    [
        "arena recorder:agent --against recorder:agent --deals 2",
        "compare recorder:agent recorder:agent --against recorder:agent --deals 2",
        "ladder recorder:agent random --games 1",
    ],
)
def test_nor_in_a_command(recorder, words):
    command(*words.split(), "--hand-size", 1)
    assert recorder[1]() == {"new"}


def test_nor_across_the_seats_of_a_game_in_the_terminal(recorder):
    words = "play --against recorder:agent --hand-size 1 --rounds 1 --row-choice cheapest"
    assert "Game over" in CliRunner().invoke(app, words.split(), "\n").output
    assert recorder[1]() == {"new"}


def test_a_function_of_an_installed_package_is_copied_too(recorder, tmp_path, monkeypatch):
    source = (tmp_path / "memory.py").read_text() + "def play(seat): return note(SEEN, seat)"
    bot(tmp_path / "site-packages" / "installed_bot.py", source)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    evaluate(importlib.import_module("installed_bot").play, deals=2, hand_size=1)
    assert recorder[1]() == {"new"} and not sys.modules.pop("installed_bot").SEEN


def test_one_that_cannot_be_copied_plays_only_deals_that_are_new_to_it(recorder):
    module, sightings = recorder
    agent, options = module.Locked(), {"seed": 0, "players": 3, "hand_size": 1}
    for name, job in JOBS.items():
        if name != "entrant":
            with pytest.raises(ValueError, match=r"meet a deal twice.*_thread\.lock.*stateless"):
                job(agent, rotate=True, **options)
    assert not agent.seen
    assert not evaluate(agent, deals=2, **options).conditions.rotate
    with pytest.raises(ValueError, match=r"played these deals before.*another seed"):
        evaluate(agent, "random", deals=3, **options)
    del options["seed"]
    seeds = [evaluate(agent, deals=2, **options).seed for _ in range(2)]
    seeds.append(ladder([agent, "random", "greedy"], 1, **options).seed)
    assert (len(set(seeds)), len(agent.seen), sightings()) == (3, 3 * 6 + 48, {"new"})


def test_nor_through_two_wrappers_or_a_filled_cache(recorder):
    module, _ = recorder
    locked = module.Locked()
    for first, second, cause in [
        (lambda seat: locked.note(seat), partial(module.Locked.note, locked), "lock"),
        (module.by_cache, lambda seat: module.by_cache(seat), r"cache\.cache_clear"),
    ]:
        module.cache()
        with pytest.raises(ValueError, match=f"meet a deal twice.*{cause}"):
            compare(first, second, deals=2)


def test_nor_through_the_running_script(recorder):
    def play(seat):
        return sys.modules["__main__"].recording.note(seat)

    with pytest.raises(ValueError, match=r"meet a deal twice.*running script"):
        evaluate("random", play, 2)


SETTINGS = """
    import functools
    PICK, chosen = min, None

    def choose(hand):
        global chosen
        chosen = PICK(hand)

    @functools.lru_cache(9)
    def depth(n):
        return n and 1 + depth(n - 1)
"""


@pytest.mark.parametrize("where", [{}, {"workers": 2}, {"isolate": True}])
def test_a_copy_plays_as_the_original_would(tmp_path, monkeypatch, where):
    bot(tmp_path / "tuning.py", SETTINGS)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("tuning").PICK = max

    def play(seat):
        import tuning

        tuning.choose(seat.hand[: tuning.depth(3)])
        return tuning.chosen

    options = {"deals": 3, "hand_size": 3, "row_choice": "cheapest", "rotate": False}
    assert evaluate(play, **options, **where).margin == evaluate("highest", **options).margin
    assert sys.modules.pop("tuning").chosen is None


def test_a_large_or_connected_model_is_not_copied(monkeypatch):
    class Client:
        def __init__(self, part):
            self.part, self.calls = part, 0

        def complete(self, prompt):
            self.calls += 1
            return prompt.partition("Moves: ")[2].split()[0].strip(",.")

    monkeypatch.setattr(entries, "_MAX_COPY", 10**6)
    for part, cause in [(np.zeros(10**6), "over 1 MB"), (threading.Lock(), "lock")]:
        client = Client(part)
        evaluate(TextAgent(client.complete), deals=2, seed=0, hand_size=2)
        assert client.calls >= 8
        with pytest.raises(ValueError, match=f"before.*{cause}"):
            evaluate(TextAgent(client.complete), deals=2, seed=0, hand_size=2)


@pytest.mark.parametrize(
    "draw", [random.Random(0).random, np.random.default_rng(0).random, np.random.rand]
)
def test_copies_do_not_draw_alike(tmp_path, draw):
    def play(seat):
        return seat.hand[int(draw() * len(seat.hand))]

    evaluate("lowest", play, 10, players=3, record=tmp_path / "games.jsonl")
    alike = 0
    for record in nimmt_env.read_records(tmp_path / "games.jsonl"):
        _, actions = nimmt_env.Record.start_all([record])
        first, second = np.delete(next(iter(actions))[0], record.names.index("lowest"))
        alike += first == second
    assert alike < 12  # of 10 deals from 3 seats, where chance gives 3


def test_the_default_deals_are_not_those_of_a_small_seed():
    seed = evaluate("lowest", deals=2).seed
    assert seed > 2**32 and evaluate("lowest", deals=2, seed=seed) == evaluate("lowest", deals=2)
    assert {
        compare("lowest", "highest", deals=2).a[0].seed,
        ladder(["lowest", "echo"], 1).seed,
    } == {seed}
