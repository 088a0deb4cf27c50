import csv
import io
import json

import numpy as np
import pytest
from scipy import stats

from nimmt_agents import compare, evaluate, ladder, load_results
from nimmt_agents.evaluation import intervals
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


def test_twins_differ_only_by_their_own_chance():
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


def test_the_ladder_command_keeps_names_as_text(tmp_path):
    bot(tmp_path / "=1+1" / "[red]a|$b_{.py", LOW)
    bot(tmp_path / "=1+1" / "broken.py", "play = 3")
    name = "=1+1/[red]a|$b_{.py:play"
    command = "ladder", "=1+1", "greedy", "--games", 20, "--on-fault", "forfeit"
    done = nimmt(*command, "--markdown", "--csv", "t.csv", "--plot", "t.svg", cwd=tmp_path)
    assert r"| =1+1/\[red\]a\|\$b\_{.py\:play |" in done.stdout
    assert "Retired, and played at random" in done.stdout and "is not an agent" in done.stderr
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert {row["agent"]: row["faults"] != "0" for row in rows} == {
        "greedy": False,
        f"'{name}": False,
        "'=1+1/broken.py:play": True,
    }
    assert (tmp_path / "t.svg").stat().st_size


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
        ("comparison", lambda: compare(["greedy", "lowest"], "random", deals=5)),
        ("ladder", lambda: ladder(["greedy", "lowest", "random"], 48, players=3)),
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
