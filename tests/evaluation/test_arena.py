import json
import sys

import numpy as np
import pytest

import nimmt_env
from nimmt_agents import benchmark, evaluate, load_results, tournament
from nimmt_agents.evaluation import suite
from nimmt_agents.evaluation.runner import SEED
from support.commands import nimmt
from support.paths import SAMPLES


def test_a_game_that_every_rotation_repeats_is_recorded_once(tmp_path):
    for agent, games in (("greedy", 5), ("random", 20)):
        evaluate(agent, agent, 5, record=tmp_path / agent)
        assert len(list(nimmt_env.read_records(tmp_path / agent))) == games


def test_figures_follow_from_the_recorded_games(tmp_path):
    result = evaluate("greedy", ["lowest", "random"], 40, players=3, record=tmp_path / "g.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "g.jsonl").read_text().splitlines() if line]
    names = [line["names"] for line in lines if "names" in line]
    assert names[:3] == [
        ["greedy", "lowest", "random"],
        ["random", "greedy", "lowest"],
        ["lowest", "random", "greedy"],
    ]
    deals = [line["hands"] for line in lines if "hands" in line]
    assert deals[0] == deals[1] == deals[2] != deals[3]
    scores = np.array([line["final"] for line in lines if "final" in line])
    own = scores[np.arange(120), np.arange(120) % 3]
    best = scores == scores.min(axis=1, keepdims=True)
    for name, by_game in {
        "bullheads": own,
        "margin": own - (scores.sum(axis=1) - own) / 2,
        "win_share": (own == scores.min(axis=1)) / best.sum(axis=1),
    }.items():
        by_deal = by_game.reshape(40, 3).mean(axis=1)
        assert getattr(result, name) == pytest.approx(by_deal.mean())
        width = 2.0227 * by_deal.std(ddof=1) / 40**0.5  # Student's t, 39 degrees of freedom
        assert getattr(result, f"{name}_ci") == pytest.approx(width, rel=1e-4)
    assert len(list(nimmt_env.read_records(tmp_path / "g.jsonl"))) == 120
    with pytest.raises(ValueError, match="already exists"):
        evaluate("greedy", deals=2, record=tmp_path / "g.jsonl")


@pytest.mark.parametrize("players", [2, 7])
def test_equals_split_everything(players):
    result = evaluate("greedy", "greedy", 50, players=players, target=30)
    assert (result.margin, result.margin_ci) == (0, 0)
    assert result.win_share == pytest.approx(1 / players)


def test_bullheads_are_per_round():
    assert evaluate("random", "random", 400, target=66).bullheads == pytest.approx(12.13, abs=0.2)


def test_intervals_cover_the_truth():
    results = [evaluate("random", "random", 30, seed, players=2) for seed in range(100)]
    assert 88 <= sum(abs(r.bullheads - 8.19) <= r.bullheads_ci for r in results) < 100


def test_tournament():
    outcome = tournament(["random", "heuristic", "greedy"], 200, seed=1, players=3)
    assert [result.agent for result in outcome.ranking] == ["heuristic", "greedy", "random"]
    assert outcome.matchups[1][2] == evaluate("greedy", "random", 200, seed=1, players=3)
    assert outcome.ranking[0].margin == pytest.approx(
        np.mean([r.margin for r in outcome.matchups[0]])
    )


@pytest.mark.slow
def test_workers_change_nothing_and_a_killed_one_is_redone(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import os, pathlib\n"
        "def play(seat):\n"
        f"    mark = pathlib.Path({str(tmp_path / 'died')!r})\n"
        "    if seat.table == 1500 and not mark.exists():\n"
        "        mark.touch()\n"
        "        os._exit(1)\n"
        "    return max(seat.hand)\n"
    )
    bot = f"{tmp_path / 'bot.py'}:play"
    shared = evaluate(bot, "random", 1100, players=2, workers=2)
    assert (tmp_path / "died").exists()
    assert shared == evaluate(bot, "random", 1100, players=2)


@pytest.mark.slow
def test_the_command_prints_json_a_table_and_a_plot(tmp_path):
    (tmp_path / "[red]$b_{.py").write_text("def play(s):\n    return print(1) or min(s.hand)\n")
    bot = "[red]$b_{.py:play"
    printed = json.loads(
        nimmt("arena", bot, "--deals", 20, "--players", 3, "--json", cwd=tmp_path).stdout
    )
    expected = evaluate("lowest", "greedy", 20, players=3).to_dict()
    assert printed == expected | {"agent": bot}
    assert (printed["version"], printed["seed"], printed["rules"]["players"]) == (1, SEED, 3)
    table = nimmt("arena", bot, "greedy", "--deals", 20, "--plot", "t.png", cwd=tmp_path)
    assert bot in table.stdout
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["arena", "gredy"], "Did you mean 'greedy'"),
        (["arena", "greedy", "--players", 11], "from 2 to 10"),
        (["arena", "champion", "--variant", "flip"], "only the classic game"),
        (["arena", "master", "--rows", "3"], "trained with rows=4"),
        (["arena", "master,temperature=-1"], "from 0 to 100"),
        (["arena", "greedy", "--against", "random", "--against", "random"], "or 3 for a table"),
        (["arena", "greedy", "--plot", "no/such/folder.png"], "create the folder"),
        (["benchmark", "bot.py:play"], "'bot.py:play' raised ZeroDivisionError"),
    ],
)
def test_the_commands_explain_bad_input(tmp_path, arguments, message):
    (tmp_path / "bot.py").write_text("def play(seat):\n    return 1 // 0\n")
    done = nimmt(*arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def check_against_the_stored_scorecard(card, name):
    assert list(card.shipped) == ["master", "champion", "search", "heuristic", "greedy", "random"]
    assert len(card.results) == len(suite.LINES) == 28
    for line, played, stored in zip(suite.LINES, card.results, card.shipped[name], strict=True):
        # A network's near-ties can fall the other way on another processor.
        rounding = 0.15 if "selfplay" in line or name != "greedy" else 1e-5
        assert played.margin == pytest.approx(stored.margin, abs=rounding)


@pytest.mark.slow
def test_the_stored_scorecards_are_what_the_suite_gives():
    check_against_the_stored_scorecard(card := benchmark("champion", quick=True), "champion")
    assert card.plot().axes[0].get_title().startswith("champion")


@pytest.mark.slow
def test_the_benchmark_prints_markdown_with_names_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a|*b.py").write_text("from nimmt_agents.bots.baselines import Greedy\n")
    text = nimmt("benchmark", "a|*b.py:Greedy", "--quick", "--markdown", "--out=run").stdout
    assert text.startswith(r"### a\|\*b.py\:Greedy on nimmt-v1-quick")
    header, *_, overall = (
        line.strip("| ").split(" | ") for line in text.split("\n\n")[3].splitlines()
    )
    assert overall[header.index("yours")] == overall[header.index("greedy")]
    check_against_the_stored_scorecard(benchmark("a|*b.py:Greedy", quick=True, out="run"), "greedy")


def test_version_1_results_open_whole():
    loaded = {}
    for kind in ("result", "tournament", "scorecard"):
        path = SAMPLES / f"{kind}-v1.json"
        loaded[kind] = load_results(path)
        stored = json.loads(path.read_text())
        assert loaded[kind].to_dict() | {"versions": stored["versions"]} == stored
    assert loaded["result"] == evaluate("greedy", ["random", "lowest"], 20, 3, players=3, target=30)
    assert loaded["tournament"] == tournament(["random", "greedy"], 20, 0)
    assert loaded["scorecard"].results[3].opponents == ("selfplay",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saved_results_in_other_encodings_and_damaged(tmp_path, encoding):
    result, path = evaluate("greedy", deals=2), tmp_path / "saved.json"
    path.write_text(json.dumps(result.to_dict()), encoding)
    assert load_results(path) == result
    for change, message in [
        ({"version": 3}, "Upgrade"),
        ({"format": "other"}, "not results"),
        ({"margin": "1,5"}, "margin must be a valid number"),
        ({"margin": True}, "margin must be a valid number"),
        ({"deals": -1}, "deals must be at least 0"),
        ({"opponents": [7]}, "must be a valid string"),
        ({"rules": {"seats": 4}}, "seats"),
        ({"margin": float("nan")}, "margin must be a finite number"),
    ]:
        path.write_text(json.dumps(result.to_dict() | change), encoding)
        with pytest.raises(ValueError, match=message):
            load_results(path)


def test_a_bot_that_raises_is_told_how_to_see_where(tmp_path):
    (tmp_path / "bot.py").write_text("play = lambda seat: 1 / 0\nwrong = lambda seat: 0\n")
    assert "NIMMT_TRACEBACK=1" in nimmt("arena", "bot.py:play", cwd=tmp_path).stderr
    assert "NIMMT_TRACEBACK" not in nimmt("arena", "bot.py:wrong", cwd=tmp_path).stderr


def test_any_exception_in_check_names_the_agent():
    class Duellist:
        def check(self, rules):
            raise AssertionError

        def act(self, view, rng):
            raise NotImplementedError

    with pytest.raises(nimmt_env.AgentError, match=r"'Duellist' raised AssertionError.* in check"):
        evaluate(Duellist(), deals=2)


def test_a_run_folder_as_an_agent_points_to_its_model(tmp_path):
    for name in ("checkpoint.npz", "agent.npz"):
        (tmp_path / name).touch()
    with pytest.raises(ValueError, match=r"is a folder.*agent\.npz"):
        evaluate(tmp_path)


def test_the_title_of_a_buffalo_plot():
    figure = evaluate("greedy", deals=2, variant="buffalo", players=1, rounds=1).plot()
    assert figure.get_suptitle().startswith("With nobody: buffalo, 1 player, 1 round;")


def test_ray_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ModuleNotFoundError, match="`ray` extra: pip install"):
        evaluate("greedy", deals=2, ray="local")
