import csv
import io
import json
import math
import shutil

import numpy as np
import pytest
from scipy import stats

from nimmt_agents import compare, evaluate, ladder, load_results
from nimmt_agents.evaluation import intervals, report
from nimmt_agents.evaluation.folders import bots_in
from nimmt_agents.evaluation.ratings import rate
from nimmt_agents.evaluation.schedule import waves
from support.commands import bot, nimmt
from support.paths import SAMPLES

LOW = "def play(seat): return min(seat.hand)"


def test_two_agents_get_the_paired_t_test():
    outcome = compare("heuristic", "greedy", "random", 25)
    assert outcome.a == (evaluate("heuristic", "random", 25, rotate=False),)
    test = stats.ttest_rel(outcome.a[0].games.margin, outcome.b[0].games.margin)
    low, high = test.confidence_interval()
    assert outcome.p_value == pytest.approx(test.pvalue)
    assert (outcome.difference, outcome.difference_ci) == pytest.approx(
        ((low + high) / 2, (high - low) / 2)
    )


def test_equal_agents_differ_only_by_their_own_random_draws():
    same = compare("greedy", "greedy", "random", 5)
    assert (same.difference, same.difference_ci, same.p_value) == (0, 0, 1)
    assert compare("random", "random", deals=5).difference_ci > 0


@pytest.mark.parametrize(
    ("sizes", "spread"), [((1, 1), 0), ((5, 5), 0), ((5, 5), 1), ((4, 8), 0.2)]
)
def test_the_interval_covers_the_luck_of_deals_and_seeds(rng, sizes, spread):
    covered = 0
    for _ in range(1000):
        deals = rng.normal(0, 3, 50)
        a, b = (
            deals + rng.normal(0, 1, 50) + rng.normal(0, spread, (n, 1)) + rng.normal(0, 2, (n, 50))
            for n in sizes
        )
        gap, width, p = intervals.difference(a + 1, b)
        assert (p < 0.05) == (abs(gap) > width)
        covered += abs(gap - 1) <= width
    assert 930 <= covered <= 975


@pytest.mark.parametrize(("agents", "players"), [(30, 4), (7, 4), (4, 4), (8, 2), (12, 10)])
def test_seats_and_company_are_balanced(rng, agents, players):
    tables = waves(60, agents, players, rng).reshape(-1, players)
    assert all((np.bincount(seat) == 60).all() for seat in tables.T)
    present = (tables[:, :, None] == np.arange(agents)).sum(axis=1)
    assert present.max() == 1
    met = (present.T @ present)[~np.eye(agents, dtype=bool)]
    assert np.ptp(met) <= 4


def test_ratings_recover_a_true_plackett_luce_model(rng):
    truth, errors = np.linspace(-1, 1, 20), []
    for count in (10, 150):  # resampled whole, and in part
        seated = waves(count, 20, 4, rng).reshape(-1, 4)
        ratings, widths = rate(seated, -truth[seated] - rng.gumbel(size=seated.shape), 20, rng)
        errors.append(np.sqrt(np.mean(((ratings - truth) / (widths / 1.96)) ** 2)))
    assert errors == pytest.approx([1, 1], abs=0.35)


def test_a_ladder_with_fewer_agents_than_seats():
    outcome = ladder(["random", "champion", "heuristic"], 300)
    assert outcome.ranking == ["champion", "heuristic", "random"]
    assert sum(outcome.ratings.values()) == pytest.approx(0, abs=1e-5)
    assert all(0.05 < width < 0.2 for width in outcome.ratings_ci.values())
    own = outcome.games[outcome.games.agent == "random"]
    assert (len(own), own.margin.mean()) == (400, pytest.approx(outcome.standings[2].margin))
    assert outcome.seconds_per_move["champion"] > 0
    assert len(outcome.plot().axes[0].get_yticklabels()) == 3


def test_bots_are_found_in_a_folder_without_running_them(tmp_path):
    for name, source in {
        "a.py": f"raise SystemExit\n{LOW}",
        "b.py": "class Bot:\n  def act(self, view, rng): ...\nclass Mine(Bot): ...\nclass X: ...",
        "c/bot.py": "from strategy import play",
        "c/strategy.py": LOW,
        "d.PY": "try:\n  agent = 1\nfinally: pass",
        "e.py": "def broken(",
        "f.npz": "",
        "g/bot.py": "def choose(seat): ...",
        "g/starter.py": LOW,
        "._a.py": LOW,
        "helper.py": "def f():\n  play = 1",
        "notes.txt": "",
    }.items():
        bot(tmp_path / name, source)
    with pytest.warns(UserWarning, match=r"Not entered .*: g, helper\.py, notes\.txt\.$"):
        found = [spec.removeprefix(f"{tmp_path}/") for spec in bots_in(tmp_path)]
    assert found == ["a.py:play", "b.py:Mine", "c/bot.py:play", "d.PY:agent", "e.py:play", "f.npz"]


def test_a_folder_may_have_ordinary_names_and_data(tmp_path):
    for name in ("bot,lr=0.1.py", "ann/mybot.py", "bo,lr=3/bot.py"):
        bot(tmp_path / name, LOW)
    for name in ("ann/weights.npz", "bo,lr=3/agent.npz", "tables.npz"):
        np.savez(tmp_path / name, w=[1.0])
    shutil.copy(SAMPLES / "mlp-v1.npz", tmp_path / "ann" / "network.npz")
    with pytest.warns(UserWarning, match=r"Not entered .*: tables\.npz\.$"):
        outcome = ladder(tmp_path, 1, hand_size=2)
    names = {name.removeprefix(f"{tmp_path}/") for name in outcome.ranking}
    assert names == {"bot,lr=0.1.py:play", "ann/mybot.py:play", "bo,lr=3/bot.py:play"}


def round_trip(outcome, path):
    path.write_text(json.dumps(outcome.to_dict(), allow_nan=False))
    return load_results(path)


@pytest.mark.filterwarnings("ignore:The first fault")
@pytest.mark.parametrize("source", ["import not_installed", "play = lambda seat: 0"])
def test_a_bot_that_never_moved_has_no_rating_and_shifts_none(tmp_path, source):
    good, broken = ["greedy", "highest", "lowest"], bot(tmp_path / "bot.py", source)
    options = {"games": 48, "players": 3, "hand_size": 2, "on_fault": "forfeit"}
    outcome = ladder([broken, *good], out=tmp_path / "run", **options)
    *rated, last = outcome.standings
    assert (last.agent, last.rating, last.margin, last.retired) == (broken, None, None, True)
    assert sorted(outcome.ranking) == sorted(set(outcome.games.agent)) == good
    assert outcome.deals >= 48 and len(outcome.games) == 3 * outcome.deals
    if "import" in source:
        assert tuple(rated) == ladder(good, **options).standings
    assert ladder([broken, *good], out=tmp_path / "run", **options) == outcome
    assert round_trip(outcome, tmp_path / "ladder.json") == outcome
    assert "retired" in outcome.plot().axes[0].get_yticklabels()[3].get_text()
    alone = ladder([broken, "greedy"], **options)
    assert (alone.ranking, alone.deals) == ([], 0) and report.sheets(alone)[0].markdown()


@pytest.mark.filterwarnings("ignore:The first fault")
@pytest.mark.slow
def test_the_games_of_one_that_is_retired_late_are_made_up_for(tmp_path):
    late = bot(tmp_path / "bot.py", "play = lambda s: s.hand[0] * (s.table < 501)")
    options = {"players": 2, "hand_size": 3, "on_fault": "forfeit"}
    outcome = ladder([late, "greedy", "highest"], 1100, **options)
    assert sorted(outcome.ranking) == ["greedy", "highest"] and 1100 <= outcome.deals < 1140
    assert len(set(outcome.games.deal)) == outcome.deals
    assert outcome.standings[0].margin == -outcome.standings[1].margin
    assert outcome == ladder([late, "greedy", "highest"], 1100, workers=2, **options)


def test_a_sweep_has_no_bound_and_a_near_one_a_wide_one(rng):
    def widths(*orders):
        seated = np.array([order for order, games in orders for _ in range(games)])
        return rate(seated, np.indices(seated.shape)[1], seated.max() + 1, rng)[1].tolist()

    assert widths(([0, 1], 32)) == [math.inf] * 2
    assert widths(([0, 1, 2, 3], 9), ([1, 0, 3, 2], 9)) == [math.inf] * 4
    best, *others = widths(([0, 1, 2], 30), ([0, 2, 1], 30))
    assert best == math.inf and max(others) < 1
    assert min(widths(([0, 1], 3000), ([1, 0], 1))) > 0.9


def test_a_sweep_in_a_report(tmp_path):
    outcome = ladder(["champion", "random"], 32, 0, players=2, target=66)
    assert outcome.standings[0].win_share == 1 and "± inf" in report.sheets(outcome)[0].markdown()
    assert round_trip(outcome, tmp_path / "ladder.json") == outcome
    assert outcome.plot().axes[0].get_xlim()[1] < 10


def test_version_2_of_a_ladder_opens_whole():
    stored = json.loads((path := SAMPLES / "ladder-v2.json").read_text())
    loaded = load_results(path)
    assert loaded.to_dict() | {"versions": stored["versions"]} == stored
    assert [line.rating_ci for line in loaded.standings] == [math.inf, math.inf, None]


@pytest.mark.parametrize(
    "job",
    [
        lambda **rules: evaluate("heuristic", "heuristic", 30, **rules),
        lambda **rules: compare("heuristic", "heuristic", "heuristic", 30, **rules).a[0],
        lambda **rules: ladder(["heuristic", "heuristic"], 60, **rules),
    ],
)
def test_games_that_repeat_for_want_of_a_deal_are_counted(tmp_path, job):
    with pytest.warns(UserWarning, match=r"Only \d of 60 games differ") as said:
        outcome = job(variant="pro", players=2)
    assert str(said[0].message) in report.sheets(outcome)[0].notes
    assert round_trip(outcome, tmp_path / "saved.json").distinct_games == outcome.distinct_games
    assert len({tuple(game)[-5:] for game in outcome.games}) <= 2 * outcome.distinct_games
    assert evaluate("heuristic", "random", 30, variant="pro", players=2).distinct_games is None


@pytest.mark.slow
def test_the_ladder_command_keeps_names_as_text(tmp_path):
    bot(tmp_path / "=1+1" / "[red]a|$b_{.py", LOW)
    bot(tmp_path / "=1+1" / "broken.py", "play = 3")
    name = "=1+1/[red]a|$b_{.py:play"
    command = "ladder", "=1+1", "greedy", "--games", 20, "--on-fault", "forfeit"
    done = nimmt(*command, "--markdown", "--csv", "t.csv", "--plot", "t.svg", cwd=tmp_path)
    assert r"| =1+1/\[red\]a\|\$b\_{.py\:play |" in done.stdout
    assert r"Retired\: =1+1/broken.py" in done.stdout and "is not an agent" in done.stderr
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert {row["agent"]: row["faults"] != "0" for row in rows} == {
        "greedy": False,
        f"'{name}": False,
        "'=1+1/broken.py:play": True,
    }
    assert (tmp_path / "t.svg").stat().st_size


@pytest.mark.slow
def test_the_compare_command_and_its_csv(tmp_path):
    words = "compare", "--csv", "greedy", "heuristic", "vs", "random", "--deals", 3
    done = nimmt(*words, "--plot", "c.png", cwd=tmp_path)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    expected = compare(["greedy", "heuristic"], "random", deals=3)
    assert [row["agent"] for row in rows[::12]] == ["greedy", "heuristic", "random"]
    assert [float(row["margin"]) for row in rows[24:]] == expected.b[0].games.margin.tolist()
    assert "vs between them" in nimmt("compare", "a", "b", "c").stderr


@pytest.mark.parametrize(
    ("kind", "job"),
    [
        ("comparison", lambda: compare(["greedy", "lowest"], "random", deals=5, seed=0)),
        ("ladder", lambda: ladder(["greedy", "lowest", "random"], 48, 0, players=3)),
    ],
)
def test_version_1_opens_whole(kind, job):
    stored = json.loads((path := SAMPLES / f"{kind}-v1.json").read_text())
    loaded, played = load_results(path), job()
    assert loaded.to_dict() | {"versions": stored["versions"]} == stored
    if kind == "ladder":
        assert loaded.ratings == pytest.approx(played.ratings, abs=1e-5) and loaded.games is None
    else:
        assert (loaded.a, loaded.p_value) == (played.a, pytest.approx(played.p_value))


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: ladder("greedy"), "2 to 200 agents"),
        (lambda: ladder(["greedy", "random"], variant="buffalo"), "Use compare"),
        (lambda: ladder(SAMPLES.with_name("playthroughs")), "no bot in"),
        (lambda: compare([], "greedy"), "at least one agent"),
        (lambda: compare("random", "greedy", rotate=True), "a deal of its own"),
    ],
)
def test_bad_input(job, message):
    with pytest.raises(ValueError, match=message):
        job()
