"""No agent learns what its seat may not know, and no result depends on who played it."""

import json
import sys
from collections import Counter, defaultdict

import pytest

from nimmt_agents import evaluate, tournament
from nimmt_env import Entrant, Rules, load_agent
from nimmt_env.plumbing.user_code import registered
from support.commands import bot

SMALL = {"hand_size": 2, "players": 2}
REMEMBERS = """
    import helper

    def play(seat):
        hands = helper.SEEN.setdefault(str(seat.history.opening), set())
        if seat.turn == 0:
            hands.add(str(seat.hand))
        assert len(hands) == 1
        return min(seat.hand)
"""


class Peeker:
    most = 0

    def act(self, view, rng):
        hands = defaultdict(set)
        for opening, hand in zip(view.history.opening, view.hand, strict=True):
            hands[opening.tobytes()].add(hand.tobytes())
        self.most = max(self.most, *map(len, hands.values()))
        return view.legal.argmax(axis=1)


def test_a_stateless_agent_is_batched_but_its_subclass_must_say_so_again():
    class Batched(Peeker):
        stateless = True

    class Child(Batched):
        pass

    agents = Batched(), Child()
    assert evaluate(agents[0], deals=10).margin == evaluate(agents[1], deals=10).margin
    assert [agent.most for agent in agents] == [4, 0]  # copies have played for the second


@pytest.mark.parametrize("name", registered("agents"))
def test_shipped_agents_are_stateless_unless_they_remember(name):
    entrant = Entrant(name, load_agent(name))
    assert entrant.stateless != entrant.offers("observe")


def test_a_spec_has_fresh_modules_for_each_seat_and_rotation(tmp_path):
    bot(tmp_path / "helper.py", "SEEN = {}")
    spec = bot(tmp_path / "bot.py", REMEMBERS)
    assert tournament([spec, "random"], 10).ranking[0].faults == 0
    assert "helper" not in sys.modules


def test_so_has_a_module_named_by_import(tmp_path, monkeypatch):
    bot(tmp_path / "helper.py", "SEEN = {}")
    bot(tmp_path / "importable_bot.py", REMEMBERS)
    monkeypatch.syspath_prepend(tmp_path)
    assert evaluate("importable_bot:play", "importable_bot:play", 10).margin == 0


@pytest.mark.parametrize("late", [False, True])
def test_each_bot_has_its_own_siblings(tmp_path, late):
    source = "from strategy import choose\ndef play(seat): return choose(seat.hand)"
    if late:
        source = "def play(seat):\n  from strategy import choose\n  return choose(seat.hand)"
    for pick in ("min", "max"):
        bot(tmp_path / pick / "strategy.py", f"choose = {pick}")
    high, low = (bot(tmp_path / pick / "BOT.PY", source) for pick in ("max", "min"))
    assert evaluate(high, low, 10).margin == evaluate("highest", "lowest", 10).margin


def test_workers_change_nothing_for_bots_with_seeds_of_their_own(tmp_path):
    source = """
        import random
        class Bot:
            made = []
            def __init__(self):
                self.made.append(random.Random(len(self.made)))
            def act(self, view, rng):
                return [self.made[-1].choice(row.nonzero()[0]) for row in view.legal]
    """
    spec = bot(tmp_path / "bot.py", source, "Bot")
    assert evaluate(spec, spec, 510, workers=2, **SMALL) == evaluate(spec, spec, 510, **SMALL)


def test_a_bot_edited_during_a_run_plays_on_as_it_was(tmp_path):
    source = """
        from pathlib import Path
        FILE, CALLS = Path(__file__), []
        def play(seat):
            FILE.write_text("def play(seat): return max(seat.hand)")
            CALLS.append(seat.table)
            assert len(CALLS) <= 2 * 500
            return min(seat.hand)
    """
    result = evaluate(bot(tmp_path / "bot.py", source), deals=510, **SMALL)
    assert result.margin == evaluate("lowest", deals=510, **SMALL).margin


def test_a_bot_may_change_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = """
        import os
        os.chdir(os.path.dirname(__file__))
        play = lambda seat: open("bot.py").close() or seat.hand[0]
    """
    bot(tmp_path / "own" / "bot.py", source)
    evaluate("own/bot.py:play", deals=2, record="games.jsonl")
    assert tmp_path.cwd() == tmp_path and (tmp_path / "games.jsonl").exists()


def test_without_rotation_every_game_has_its_own_deal(tmp_path):
    deals = {}
    for agent in ("random", "greedy"):
        games = evaluate(agent, deals=20, rotate=False, record=(path := tmp_path / agent)).games
        lines = map(json.loads, path.read_text().splitlines())
        deals[agent] = [str(line["hands"]) for line in lines if "hands" in line]
    assert deals["random"] == deals["greedy"] and len(set(deals["greedy"])) == 80
    assert games.deal.tolist() == list(range(80))
    assert Counter(games.seat.tolist()) == dict.fromkeys(range(4), 20)


@pytest.mark.parametrize("rotate", [True, False])
@pytest.mark.parametrize("rules", [Rules(target=30), Rules(variant="buffalo", players=2)])
def test_the_figures_follow_from_the_games(rotate, rules):
    result = evaluate("random", deals=30, rules=rules, rotate=rotate)
    games = result.games
    assert len(games) == 30 * rules.players
    assert result.bullheads == pytest.approx(games.bullheads.sum() / games.rounds.sum())
    assert result.margin == pytest.approx(games.margin.sum() / games.rounds.sum())
    assert result.win_share == pytest.approx(games.win_share.mean())


def test_a_share_of_nothing_has_an_interval():
    result = evaluate("random", "random", 200, 0, variant="buffalo", players=6)
    assert (result.win_share, result.win_share_ci) == (0, pytest.approx(0.01828, abs=1e-5))


def test_each_bot_keeps_its_own_working_folder(tmp_path):
    source = """
        import os, pathlib
        os.chdir(os.path.dirname(__file__))
        play = lambda seat: seat.hand[int(pathlib.Path("slot.txt").read_text())]
    """
    specs = [bot(tmp_path / slot / "bot.py", source) for slot in ("0", "-1")]
    for slot in ("0", "-1"):
        (tmp_path / slot / "slot.txt").write_text(slot)
    assert evaluate(*specs, 5).margin == evaluate("lowest", "highest", 5).margin
