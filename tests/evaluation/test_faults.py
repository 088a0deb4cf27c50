"""Entrants that fail, here and in processes of their own."""

import json
import os
import pickle

import numpy as np
import pytest

from nimmt_agents import evaluate, load_results, tournament
from nimmt_agents.external.process import Process
from nimmt_env import AgentError, Tables
from nimmt_env.plumbing import seed_key
from support.commands import bot, nimmt
from support.spy import Spy

pytestmark = pytest.mark.filterwarnings("ignore:The first fault")
ONCE = """
    import ctypes, os, sys
    turns = []
    def play(seat):
        turns.append(seat.turn)
        if (seat.table, seat.turn) == (5, 3):
            {fault}
        assert seat.turn <= 3 or 0 not in turns  # it has been restarted
        return min(seat.hand)
"""
IN_STEP = {"deals": 2, "rotate": False, "row_choice": "cheapest"}
FAULTS = {
    "1 / 0": "raised ZeroDivisionError",
    "sys.exit()": r"called exit\(\)",
    "return 999": "returned 999",
    "os._exit(0)": "exited with status 0",
    "ctypes.string_at(0)": "(crashed: Segmentation fault|access violation)",
    "while True: pass": "gave no answer within 1 s",
    "while True: print('x' * 999)": "flooded its output",
}


@pytest.mark.parametrize(
    ("fault", "seconds"), [*((f, None) for f in list(FAULTS)[:3]), *((f, 1) for f in FAULTS)]
)
def test_one_fault_costs_one_move(tmp_path, fault, seconds):
    spec = bot(tmp_path / "bot.py", ONCE.format(fault=fault))
    with pytest.warns(UserWarning, match=f"(?s){FAULTS[fault]}.*table 5, seat 1, round 1, turn 4"):
        result = evaluate(spec, move_seconds=seconds, on_fault="forfeit", **IN_STEP)
    assert result.games.faults.tolist() == [0, 0, 0, 0, 0, 1, 0, 0]
    assert (result.faults, result.opponent_faults, result.retired) == (1, 0, ())


def test_by_default_a_fault_is_an_error(tmp_path):
    spec = bot(tmp_path / "bot.py", ONCE.format(fault="os._exit(0)"))
    done = nimmt("arena", spec, "--deals", 2, "--row-choice", "cheapest", "--isolate", "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{spec!r} exited with status 0.\nPosition: table 5" in done.stderr


def test_one_that_keeps_failing_is_retired_whoever_plays_the_blocks(tmp_path):
    spec = bot(tmp_path / "bot.py", "play = lambda s: s.hand[0] if s.table >= 1000 else 0")
    options = {"deals": 1010, "players": 2, "hand_size": 3, "on_fault": "forfeit"}
    result = evaluate("greedy", spec, **options)
    assert (result.faults, result.retired) == (0, (spec,))
    assert result.opponent_faults >= 3 * 2020
    assert result == evaluate("greedy", spec, workers=2, **options)


def test_a_batch_that_fails_is_not_asked_again():
    class Batch:
        asked, stateless = 0, True  # so that it plays itself

        def act(self, view, rng):
            self.asked += (view.turn == 2).sum()
            return np.where((view.turn == 2) & (view.table % 2), 99, view.legal.argmax(axis=1))

    result = evaluate(agent := Batch(), deals=3, row_choice="cheapest", on_fault="forfeit")
    assert (result.games.faults.tolist(), agent.asked) == ([0, 1] * 6, 12)


def test_start_up_has_its_own_allowance(tmp_path):
    source = "import time\ntime.sleep({})\nplay = lambda seat: seat.hand[0]"
    slow = bot(tmp_path / "slow.py", source.format(0.6))
    assert evaluate(slow, deals=2, move_seconds=0.5).faults == 0
    with pytest.raises(AgentError, match=r"did not start.*within 0\.2 s"):
        evaluate(slow, deals=2, isolate=True, start_seconds=0.2)


def test_a_bot_that_cannot_start_is_retired_but_a_typo_is_refused(tmp_path):
    broken = bot(tmp_path / "bot.py", "def play(")
    outcome = tournament([broken, "greedy"], 2, on_fault="forfeit")
    assert [(r.agent, r.faults > 0) for r in outcome.ranking] == [("greedy", False), (broken, True)]
    assert outcome.ranking[0].margin == evaluate("greedy", "greedy", 2).margin
    (tmp_path / "t.json").write_text(json.dumps(outcome.to_dict()))
    assert load_results(tmp_path / "t.json") == outcome
    assert "retired" in outcome.plot().axes[0].get_yticklabels()[1].get_text()
    with pytest.raises(ValueError, match="Did you mean 'greedy'"):
        evaluate("gredy", on_fault="forfeit", isolate=True)


@pytest.mark.parametrize("variant", ["classic", "buffalo"])
def test_isolation_changes_no_result(variant):
    here = os.getpid()

    def play(seat):
        assert (os.getpid() != here) == isolate
        return seat.hand[seat.rng.integers(len(seat.hand))]

    results = []
    for isolate in (False, True):
        options = {"rotate": False, "isolate": isolate, "variant": variant, "rounds": 1}
        results.append(evaluate(play, "random", 5, **options))
    assert results[0] == results[1]


def test_an_isolated_agent_observes_and_is_closed(tmp_path):
    evaluate(Spy(log := tmp_path / "log"), "random", 3, rounds=2, move_seconds=5)
    assert max(map(int, log.read_text().split())) == 24


def test_an_isolated_process_is_sent_no_seed_and_no_hidden_card(monkeypatch):
    seed, sent, send = 2**61 + 12345, [], Process.send
    monkeypatch.setattr(Process, "send", lambda s, data, n: sent.append(data) or send(s, data, n))
    evaluate("lowest", deals=2, seed=seed, isolate=True)
    secrets = [seed, seed_key(seed, "arena"), *Tables.deal(8, seed)._engine.keys.tolist()]
    assert not any(key.to_bytes(8, "little") in data for key in secrets for data in sent)
    first = next(request[1] for request in map(pickle.loads, sent) if request[0] == "act")
    other = first.sample(np.random.default_rng(0)).view(first.seat)
    assert (other._state.data == first._state.data).all()  # so it says nothing of the other hands


@pytest.mark.slow
def test_nothing_a_bot_prints_reaches_the_json(tmp_path):
    source = """
        import atexit, os
        atexit.register(print, "bye")
        play = lambda seat: os.write(1, b"raw") and seat.hand[0]
    """
    for more in ([], ["--isolate"], ["--workers", 2]):
        done = nimmt("arena", bot(tmp_path / "bot.py", source), "--deals", 2, "--json", *more)
        assert json.loads(done.stdout)["faults"] == 0 and "raw" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on_fault": "forfiet"}, "Did you mean 'forfeit'"),
        ({"move_seconds": 0}, "above 0"),
        ({"move_seconds": float("nan")}, "above 0"),
        ({"start_seconds": "5"}, "number of seconds"),
        ({"isolated": True}, "Did you mean 'isolate'"),
    ],
)
def test_bad_conditions(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate("greedy", **options)
