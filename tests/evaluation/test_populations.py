import csv
import json
import pickle
import re
from collections import Counter

import numpy as np
import pytest

from nimmt_agents import compare, evaluate, load_results, population
from nimmt_agents.evaluation import blocks
from nimmt_agents.evaluation.report import sheets
from nimmt_env import AgentError, read_records
from support.commands import bot, nimmt
from support.paths import SAMPLES

THREE = ["greedy", "heuristic", "highest"]
BROKEN = "def play(seat): raise KeyError('oops')"


@pytest.fixture(scope="module")
def found():
    return population(THREE, 2000, seed=0)


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("nimmt_agents.populations.measuring.RESAMPLES", 10)


def test_a_payoff_is_what_the_arena_measures(found):
    assert len(found.payoffs) == 3 * 10
    for agent, others in [("greedy", ["highest", "heuristic", "highest"]), ("highest", "greedy")]:
        own, arena = found.payoff(agent, others), evaluate(agent, others, 2000, seed=1)
        assert abs(own["margin"] - arena.margin) < own["margin_ci"] + arena.margin_ci < 1
        assert abs(own["win_share"] - arena.win_share) < own["win_share_ci"] + arena.win_share_ci


def test_a_tables_margins_add_up_to_0_and_its_win_shares_to_1(found):
    table = ["greedy", "highest", "heuristic", "greedy"]
    seats = [(agent, table[:i] + table[i + 1 :]) for i, agent in enumerate(table)]
    assert sum(found.margin(*each) for each in seats) == pytest.approx(0, abs=1e-9)
    assert sum(found.win_share(*each) for each in seats) == pytest.approx(1)
    assert found.tensor()[0, 2, 1, 0] == found.margin(*seats[0])
    assert (found.margin("greedy", "greedy"), found.win_share("greedy", "greedy")) == (0, 0.25)


def test_highest_invades_heuristic_which_invades_greedy_and_ends_up_alone(found):
    assert found.margin("highest", "heuristic") < -2 and found.margin("heuristic", "greedy") < -2
    assert found.margin("highest", "greedy") > 2
    assert found.nash == found.alpha_rank == {"greedy": 0, "heuristic": 0, "highest": 1}
    assert found.nash_margins["greedy"] == pytest.approx(found.margin("greedy", "highest"))


def test_a_mixed_equilibrium_holds_on_new_deals_and_moves_within_its_range(monkeypatch):
    monkeypatch.setattr("nimmt_agents.populations.measuring.RESAMPLES", 100)
    agents = ["greedy", "highest"]
    first, again = (population(agents, games, seed) for games, seed in ((1000, 0), (30_000, 1)))
    assert [np.count_nonzero([*e["weights"].values()]) for e in first.equilibria] == [1, 1, 2]
    mixed = first.equilibria[2]
    low, high = mixed["range"]["highest"]
    assert mixed["recurs"] == 1 and 0.01 < high - low < 0.15
    assert low < again.equilibria[2]["weights"]["highest"] < high
    result = evaluate("greedy", [again.equilibria[2]["weights"]] * 3, 4000, seed=2)
    assert abs(result.margin) < result.margin_ci + 0.05


def test_every_agent_has_every_seat_and_every_game_its_own_deal(tmp_path):
    population(["lowest", "highest"], 60, players=3, record=tmp_path / "games.jsonl")
    records = [*read_records(tmp_path / "games.jsonl")]
    assert len({each.start().hands.tobytes() for each in records}) == len(records) == 4 * 60
    seatings = Counter(tuple(each.names) for each in records)
    assert len(seatings) == 8 and min(seatings.values()) > 10


def test_json_and_pickles_give_it_back(found, tmp_path):
    (path := tmp_path / "found.json").write_text(json.dumps(found.to_dict()))
    assert load_results(path) == found == pickle.loads(written := pickle.dumps(found))
    assert set(re.findall(rb"nimmt_[a-z_.]+", written)) == {b"nimmt_agents", b"nimmt_env"}
    path.write_text(json.dumps(found.to_dict() | {"payoffs": [*found.payoffs[::-1]]}))
    with pytest.raises(ValueError, match=r"is damaged.*one for each agent and composition"):
        load_results(path)


def test_a_version_1_file_opens_and_is_played_again_alike():
    stored = load_results(SAMPLES / "population-v1.json")
    again = population(["greedy", "highest"], 200, 0, players=3)
    assert stored.payoffs == again.payoffs and stored.nash == pytest.approx(again.nash)


def test_ctrl_c_keeps_the_games_that_every_composition_has_and_a_folder_goes_on(
    tmp_path, monkeypatch
):
    play, played = blocks.Block.play, []

    def interrupted(*arguments):
        if len(played) == 4:
            raise KeyboardInterrupt
        played.append(play(*arguments))
        return played[-1]

    run = {"agents": ["random", "greedy"], "games": 1200, "players": 2}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        patch.setattr(blocks.Block, "play", interrupted)
        population(**run, out=tmp_path / "out")
    assert caught.value.so_far.games == 500
    assert population(**run, out=tmp_path / "out") == population(**run)


def test_a_retired_agent_leaves_the_population(tmp_path):
    broken = bot(tmp_path / "broken.py", BROKEN)
    with pytest.warns(UserWarning, match="first fault"):
        found = population(["greedy", broken, "highest"], 600, players=2, on_fault="forfeit")
        with pytest.raises(AgentError, match=r"Every agent was retired.*oops"):
            population([broken], 10, on_fault="forfeit")
    assert (found.agents, found.retired, found.games) == (("greedy", "highest"), (broken,), 600)
    assert found.faults[broken] > 0 == found.faults["greedy"]
    assert f"Retired, and left out: {broken}." in sheets(found)[-1].notes


def test_a_team_and_a_single_agent_are_populations_too(uncompiled):
    assert population(["random", "greedy"], 30, variant="buffalo", players=2).nash["greedy"] == 1
    assert population("greedy", 2).nash == {"greedy": 1}


def test_a_live_agent_does_not_pass_for_the_shipped_one_of_its_name():
    def greedy(seat):
        return seat.hand[-1]

    assert [*population([greedy, "lowest"], 5, players=2).nash] == ["greedy (yours)", "lowest"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: population(["greedy"] * 11), "1,001 compositions.*at most 10.*nimmt ladder"),
        (lambda _: population([]), "at least one"),
        (lambda _: population(THREE, 1), "15 compositions, games must be"),
        (lambda _: population(THREE, rotate=True), "Leave out rotate"),
        (lambda found: found.margin("gredy", "highest"), "greedy"),
        (lambda found: found.margin("greedy", ["highest"] * 2), "or 3, not 2"),
        (lambda _: evaluate("greedy", {"random": -1}), "random has -1"),
        (lambda _: evaluate("greedy", {}), "weight above 0"),
    ],
)
def test_bad_input_is_refused(found, call, message):
    with pytest.raises(ValueError, match=message):
        call(found)


@pytest.mark.slow
def test_the_command_gives_every_output_and_the_same_in_workers(tmp_path):
    (tmp_path / "bots").mkdir()
    bot(tmp_path / "bots" / "=low$.py", "def play(seat): return seat.hand[0]")
    words = "population", "bots", "greedy", "--games=40", "--players=3"
    files = "--csv", "payoffs.csv", "--plot", "found.svg"
    plain = json.loads(nimmt(*words, "--json", *files, cwd=tmp_path).stdout)
    apart = json.loads(nimmt(*words, "--json", "--workers=2", "--isolate", cwd=tmp_path).stdout)
    assert plain["payoffs"] == apart["payoffs"] and plain["nash"]["greedy"] == 1
    with (tmp_path / "payoffs.csv").open() as file:
        rows = [*csv.DictReader(file)]
    assert [float(row["margin"]) for row in rows] == [each["margin"] for each in plain["payoffs"]]
    assert "Replicator dynamics" in (tmp_path / "found.svg").read_text()
    assert "| 1 | greedy | 100.0% " in nimmt(*words, "--markdown", cwd=tmp_path).stdout


def test_each_seat_draws_from_its_pool_for_each_game(tmp_path):
    field = [{"greedy": 3, "random": 1, "absent": 0}, "lowest", {"greedy": 1, "highest": 1}]
    result = evaluate("median", field, 500, record=tmp_path / "games.jsonl")
    assert result.opponents == ("{greedy=0.75, random=0.25}", "lowest", "{greedy=0.5, highest=0.5}")
    games = [[*each.names] * 2 for each in read_records(tmp_path / "games.jsonl")]
    drawn = Counter(tuple(each[each.index("median") + 1 :][:3]) for each in games)
    assert len(drawn) == 4
    assert drawn["greedy", "lowest", "greedy"] / 2000 == pytest.approx(3 / 8, abs=0.03)
    assert drawn["random", "lowest", "highest"] / 2000 == pytest.approx(1 / 8, abs=0.03)


@pytest.mark.parametrize("players", [2, 4])
def test_one_pool_fills_the_table_with_one_member_as_in_the_envs(players, tmp_path):
    pool, games = {"greedy": 3, "random": 1}, tmp_path / "games.jsonl"
    result = evaluate("median", pool, 1000 // players, record=games, players=players)
    assert set(result.opponents) == {"{greedy=0.75, random=0.25}" + " alike" * (players > 2)}
    drawn = Counter(frozenset(each.names) for each in read_records(games))
    assert len(drawn) == 2
    assert drawn[frozenset(["median", "random"])] / 1000 == pytest.approx(0.25, abs=0.04)


def test_both_sides_of_a_comparison_meet_the_same_draws():
    assert compare("lowest", "lowest", {"greedy": 1, "highest": 2}, 50).difference_ci == 0


def test_a_member_that_is_never_drawn_is_not_retired():
    result = evaluate("greedy", {"greedy": 1, "random": 1e-9}, 5, on_fault="forfeit")
    assert (result.retired, result.margin) == ((), 0)


def test_a_folder_refuses_other_weights(tmp_path):
    evaluate("lowest", {"greedy": 1, "highest": 1}, 5, out=tmp_path)
    with pytest.raises(ValueError, match="schedule"):
        evaluate("lowest", {"greedy": 1, "highest": 2}, 5, out=tmp_path)


@pytest.mark.slow
def test_the_commands_take_a_pool_as_toml_or_json():
    def run(pool):
        return nimmt("arena", "lowest", "--against", pool, "--deals=20", "--json")

    wanted = evaluate("lowest", {"greedy": 3, "random": 1}, 20).margin
    for pool in ("{greedy=3, random=1}", '{"greedy": 0.75, "random": 0.25}'):
        assert json.loads(run(pool).stdout)["margin"] == wanted
    assert "quote any but a plain name" in run("{agent.npz=1}").stderr
