"""`nimmt review`, and the review behind it."""

import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from nimmt_agents import from_model
from nimmt_agents.advice.opinions import opinions
from nimmt_agents.advice.review import Replay, review
from nimmt_agents.cli import app
from nimmt_env import (
    AgentError,
    Driver,
    Entrant,
    Phase,
    Seat,
    Tables,
    load_agent,
    read_records,
    record_games,
)
from support.commands import bot
from support.paths import SAMPLES
from support.spy import Spy

SAMPLE = SAMPLES / "games-v1.jsonl"
RECORDS = [*read_records(SAMPLE), *read_records(SAMPLES / "two-ended-v1.jsonl")]
# It expects a tenth of the card from playing it, and its bullheads from taking a row.
JUDGE = """
    import numpy as np

    class Judge:
        def values(self, view):
            costs = np.hstack([view.hand / 10, view.row_bullheads, view.row_bullheads[:, :1]])
            return np.where(view.legal, costs, np.inf)

        def policy(self, view):
            best = np.eye(15)[self.values(view).argmin(axis=1)]
            return 0.4 * best + 0.6 * view.legal / view.legal.sum(axis=1, keepdims=True)

        def act(self, view, rng):
            return view.random_actions(rng)
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nimmt_review(*words):
    result = CliRunner().invoke(app, ["review", *map(str, words)], catch_exceptions=False)
    return re.sub(" +", " ", result.output).replace(" \n", "\n")


def recorded(agents, **rules):
    record_games(tables := Tables.deal(1, 5, **rules), "game.jsonl")
    Driver(tables, agents, np.random.default_rng(0)).run()
    return [*read_records("game.jsonl")][-1]


def test_the_figures_of_the_rulebooks_example():
    """Ann plays 14, 21 and 3, takes row B for 1, and the others take 6 between them."""
    shown = nimmt_review(SAMPLE, "--agent", bot(Path("j.py"), JUDGE, "Judge"))
    assert " 3 60% +0.3 its choice\n 14 20% +1.4 played, loss 1.1\n 21 20% +2.1\n" in shown
    assert " Row A 15% +4.0\n Row B 55% +1.0 played, its choice, loss 0.0\n" in shown
    assert "Cy placed 30(3) in row A and took row A: 6 bullheads" in shown
    worst = (
        " Round 1, turn 9: 21 instead of 3 lost 1.8\n Round 1, turn 8: 14 instead of 3 lost 1.1\n"
    )
    assert f"Costliest decisions\n{worst}\nTotals\n" in shown
    totals = re.findall(r"^ (Margin|Loss|Luck|Agreed) (\S+(?: of \d+)?)", shown, re.M)
    assert dict(totals) == {"Margin": "-1.0", "Loss": "2.9", "Luck": "-3.9", "Agreed": "1 of 3"}


def test_an_agent_with_only_act_shows_its_choice():
    shown = nimmt_review(SAMPLE, "--agent", "highest", "--seat", 2)
    assert " Move\n 30\n 44 played\n 68 its choice\n" in shown
    assert "Agreed 0 of 2" in shown
    assert not re.search("Loss|Luck|Chance|Costliest", shown)


@pytest.mark.slow
def test_the_master_reviews_the_nine_games_and_search_the_others():
    assert "Ann, as master sees it" in (brief := nimmt_review(SAMPLE, "--brief"))
    assert "Loss" in brief and "Row A" not in brief
    assert "as master sees it" in nimmt_review(SAMPLE, "--brief", "--game", 8)
    recorded("greedy", rows=3, hand_size=3)
    assert "as search sees it" in (other := nimmt_review("game.jsonl", "--brief"))
    assert "blames some good moves too" in other


def test_a_special_and_its_choices_are_one_decision():
    class Judge(Spy):
        """A special seems free until its choices are seen. Of those, each later one costs more."""

        def values(self, view):
            costs = (view.phase == Phase.SPECIAL)[:, None] * (1 + view.legal.cumsum(axis=1))
            return np.where(view.legal, costs, np.inf)

    record = recorded("random", variant="buffalo", players=2, backend="numpy")
    decisions = review(record, 1, Entrant("judge", Judge())).decisions
    specials = [each for each in decisions if ": " in each.options[each.made].label]
    assert specials and all(each.view.phase[0] == Phase.CONFER for each in specials)
    for each in specials:
        margins = each.opinion.margins
        assert each.loss == margins[each.made] and margins[each.best] == 0
        assert f"instead of {each.options[each.best].label} lost" in each.verdict
    assert max(each.loss for each in specials) >= 1


def test_whoever_takes_the_best_at_each_choice_of_a_special_loses_nothing():
    class Judge(Spy):
        """It likes the last option, and is gloomier within a special than before it."""

        def values(self, view):
            gloom = 20 * (view.phase == Phase.SPECIAL)[:, None]
            return np.where(view.legal, gloom - view.legal.cumsum(axis=1), np.inf)

        def act(self, view, rng):
            return self.values(view).argmin(axis=1)

    record = recorded(Judge(), variant="buffalo", players=2, backend="numpy")
    found = review(record, 1, Entrant("judge", Judge()))
    assert any(": " in each.options[each.made].label for each in found.decisions)
    assert found.loss == 0


def _begun(decisions):
    return [seen for seen, _ in decisions if seen["phase"] != Phase.SPECIAL]


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.rules.variant)
def test_the_adviser_is_shown_what_an_agent_in_that_seat_was(record):
    seat, spy = record.rules.players - 1, Spy()
    found = review(record, seat, Entrant("spy", spy))
    tables, expected = record.start(), []
    for actions in record.actions:
        if tables.deciding[0, seat]:
            expected.append((Seat(tables.view(seat)).to_dict(), actions[seat]))
        tables.step(actions[None])
    shown = [(Seat(each.view).to_dict(), each.made) for each in found.decisions]
    if record.rules.cooperative:  # where a special and its choices are one decision
        assert _begun(shown) == _begun(expected)
    else:
        assert shown == expected
    assert (len(spy.decisions), len(spy.rounds)) == (len(expected), len(record.deals))
    assert all(
        len({o.label for o in d.options.values()}) == len(d.options) for d in found.decisions
    )


def test_an_agent_with_a_memory_agrees_with_its_own_game():
    layer = np.random.default_rng(0).normal(size=(140, 15))

    def recurrent():
        return from_model(lambda obs, mask, memory: [np.sin(memory + obs @ layer)] * 2, memory=15)

    for make in (recurrent, lambda: load_agent("master,temperature=0")):
        record = recorded(["highest", make(), "lowest", "greedy"], rounds=4)
        decisions = review(record, 1, Entrant("itself", make())).decisions
        assert [each.opinion.choice for each in decisions] == [each.made for each in decisions]


def test_scores_that_a_game_began_with_are_not_part_of_its_margin():
    lines = SAMPLE.read_text().splitlines()[:7]
    lines[1], lines[6] = lines[1][:-1] + ', "scores": [30, 0, 0, 0]}', '{"final": [31, 0, 6, 0]}'
    Path("late.jsonl").write_text("\n".join(lines))
    assert "Margin -1.0" in nimmt_review("late.jsonl", "--brief")


def test_an_infinite_margin_and_a_slow_review_are_refused():
    class Hopeless(Spy):
        def values(self, view):
            return np.full(view.legal.shape, np.inf)

    with pytest.raises(AgentError, match="a finite margin for each legal action"):
        review(RECORDS[0], 0, Entrant("hopeless", Hopeless()))
    with pytest.raises(AgentError, match="only 0 of 5 positions"):
        next(opinions(Entrant("spy", Spy()), Replay(RECORDS[0], 0).views, seconds=-1))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["none.jsonl"], "There is no file none.jsonl"),
        ([SAMPLE, "--game", 99], r"holds \d+ games. Give a lower --game"),
        ([SAMPLE, "--seat", 4], "--seat must be from 0 to 3"),
        ([SAMPLE, "--game", 8, "--agent", "champion"], "only the classic game"),
    ],
)
def test_bad_input(words, message):
    with pytest.raises(ValueError, match=message):
        nimmt_review(*words)


def test_the_master_gives_no_total_loss_in_a_game_with_a_draft():
    record = next(each for each in RECORDS if "draft" in each.rules.actions)
    found = review(record, 0, Entrant("master", load_agent("master")))
    totals = {title: figure for title, figure, _ in found.totals}
    assert totals["Loss"] == "not given" and "Luck" not in totals
