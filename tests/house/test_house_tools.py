"""The commands, agents and OpenSpiel under a house rule, and with its own moves."""

import json
import pickle
import subprocess
import sys

import pytest

import nimmt_agents
from nimmt_env import Rules, Seat, Tables
from nimmt_env.variants import Classic
from support.commands import NIMMT, nimmt
from support.house import house

SMALL = {"players": 2, "cards": 40, "rows": 2, "row_size": 2, "hand_size": 2}


def test_every_move_of_its_own_has_one_spelling(tmp_path):
    seat = Seat(Tables.deal(1, 0, variant=house(tmp_path, "Tokens"), backend="numpy").view(0))
    card = seat.hand[0]
    assert {f"shield {card}", f"swap {card}", "b200", "bet all", "dump"} < set(seat.moves)
    assert [seat.parse(move) for move in seat.moves] == [n for n, ok in enumerate(seat.legal) if ok]
    with pytest.raises(ValueError, match="not a legal move"):
        seat.parse(f"s{card}")


@pytest.mark.parametrize("name", ["Reach", "Tokens"])
@pytest.mark.parametrize("agent", ["random", "greedy", "heuristic", "search,samples=4"])
def test_the_shipped_agents_play_it(tmp_path, agent, name):
    result = nimmt_agents.evaluate(agent, "random", 2, variant=house(tmp_path, name), players=2)
    assert result.bullheads >= 0


def test_a_language_model_may_use_its_moves_or_think_again(tmp_path, rng):
    view = Tables.deal(1, 0, variant=house(tmp_path, "Tokens"), backend="numpy").view(0)
    card = Seat(view).hand[0]
    replies = iter([f"I choose {card}. I shield it.", f"I choose shield {card}."])
    agent = nimmt_agents.TextAgent(lambda prompt: next(replies))
    assert agent.act(view, rng) == view.rules.actions["shield"].start


@pytest.mark.slow
def test_workers_and_isolated_entrants_play_the_same_games(tmp_path):
    house(tmp_path)
    words = "arena", "greedy", "--against=random", "--deals=600", "--json"
    runs = [
        nimmt(*words, "--variant=house.py:Reach", *more, cwd=tmp_path)
        for more in ([], ["--workers=2"], ["--isolate"])
    ]
    assert [run.stderr for run in runs if run.returncode] == []
    alone, shared, isolated = (json.loads(run.stdout) for run in runs)
    assert alone == shared
    assert isolated["rules"] == alone["rules"]
    classic = json.loads(nimmt(*words).stdout)["bullheads"]
    assert abs(isolated["bullheads"] - alone["bullheads"]) < abs(isolated["bullheads"] - classic)


@pytest.mark.slow
def test_a_person_plays_it_and_the_game_is_replayed_and_reviewed(tmp_path):
    house(tmp_path, "Tokens")
    rule = "--variant=house.py:Tokens"
    played = subprocess.run(
        [NIMMT, "play", rule, "--rounds=1", "--hand-size=2", "--seed=1", "--record=game.jsonl"],
        input="bet all\nA\n\nA\n",
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert "or shield one, as in shield " in played.stdout
    assert "or dump, as in dump" in played.stdout
    assert '{"seat": 0, "bet": "all"}' in (tmp_path / "game.jsonl").read_text()
    assert "--variant house.py:Tokens" in nimmt("replay", "game.jsonl", cwd=tmp_path).stderr
    assert "Checked 1 game" in nimmt("replay", "game.jsonl", rule, cwd=tmp_path).stdout
    assert "Bet all" in nimmt("review", "game.jsonl", rule, cwd=tmp_path).stdout


def test_openspiel_plays_it_and_keeps_two_forms_apart(tmp_path):
    pyspiel = pytest.importorskip("pyspiel")
    from nimmt_env import openspiel

    old, new = (Rules(variant=house(tmp_path, reach=reach), **SMALL) for reach in (3, 30))
    for rules in (old, new, Rules(variant=house(tmp_path, "Tokens"), **SMALL)):
        game = openspiel.load_game(rules)
        assert game.rules == pickle.loads(pickle.dumps(game)).rules == rules
        pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)


def test_openspiel_refuses_what_it_cannot_follow(tmp_path):
    pytest.importorskip("pyspiel")
    from nimmt_env import openspiel

    class Doubled(Classic):
        def penalties(self, state):
            return 2 * state.cost

    with pytest.raises(ValueError, match="overrides penalties"):
        openspiel.load_game(variant=Doubled)
    with pytest.raises(ValueError, match="Give rounds as well"):
        openspiel.load_game(variant=house(tmp_path), target=66)


@pytest.mark.slow
def test_a_class_of_the_running_script_reaches_workers(tmp_path):
    house(tmp_path)
    ending = """
import nimmt_agents
if __name__ == "__main__":
    a = nimmt_agents.evaluate("greedy", "random", 600, variant=Tokens)
    b = nimmt_agents.evaluate("greedy", "random", 600, variant=Tokens, workers=2)
    print(a == b, b.rules.variant)
"""
    (script := tmp_path / "house.py").write_text(script.read_text() + ending)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.stdout == "True __main__:Tokens\n", done.stderr
