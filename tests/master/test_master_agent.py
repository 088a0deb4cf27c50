"""The shipped master, and the files of its kind."""

import shutil
from dataclasses import replace
from importlib.resources import files
from types import SimpleNamespace

import numpy as np
import pytest

from nimmt_agents import evaluate
from nimmt_env import Driver, Entrant, Tables, load_agent
from nimmt_training import train
from nimmt_training.runs import checkpoint
from support.moments import after, deciders
from support.paths import SAMPLES
from support.runs import logged


def test_it_is_small():
    assert len((files("nimmt_agents") / "weights" / "master.npz").read_bytes()) < 5_000_000


def test_it_draws_its_moves_from_its_policy_and_the_rng(rng):
    master, view = load_agent("master"), deciders(after(3))
    chances = Entrant("master", master).ask("policy", view)
    entry = chances.max(axis=1).argmin()
    assert chances[entry].max() < 0.7
    copies = view[[entry] * 2000]
    moves = master.act(copies, np.random.default_rng(5))
    np.testing.assert_allclose(np.bincount(moves, minlength=15) / 2000, chances[entry], atol=0.04)
    assert (moves == master.act(copies, np.random.default_rng(5))).all()
    for spec in ("master,temperature=0", "master,sample=false"):
        assert (load_agent(spec).act(view, rng) == chances.argmax(axis=1)).all()
    assert load_agent("master,temperature=2").policy(view)[entry].max() < chances[entry].max()


def test_a_saved_master_takes_a_temperature():
    view, path = deciders(after(3)), SAMPLES / "master-v3.npz"
    cold, warm = (load_agent(path, temperature=each, sample=True).policy(view) for each in (0, 2))
    assert (cold.max(axis=1) == 1).all() and warm.max(axis=1).mean() < 0.9


def test_its_values_foretell_what_a_move_costs(rng):
    master, tables = load_agent("master"), after(4, 1500, "champion", row_choice="cheapest")
    values = Entrant("master", master).ask("values", tables.view(0))
    moves = tables.random_actions(rng)
    foretold, before = values[np.arange(1500), moves[:, 0]], tables.margins[:, 0]
    driver = Driver(tables, [None, "champion", "champion", "champion"], rng)
    driver.step(moves)
    paid = Driver(tables, "champion", rng).run().margins[:, 0] - before
    assert np.polyfit(foretold, paid, 1)[0] == pytest.approx(1, abs=0.15)
    assert np.corrcoef(foretold, paid)[0, 1] > 0.33


@pytest.mark.parametrize("spec", ["master", "master,search=2"])
def test_its_values_hold_for_a_seat_that_waits_and_for_a_game_that_is_over(spec, rng):
    """The 1 takes a row for 1, and the 49 takes row A for 5."""
    position = {"rows": [[41, 42, 43, 46, 47], [61], [71], [81]], "hands": [[90], [1], [49]]}
    agent, tables = load_agent(spec), Tables.from_position(position, players=3)
    tables.step([[0, 0, 0]])
    assert agent.values(tables.view(np.array([0, 2]), [0, 0]))[:, 14].tolist() == [-3, 4.5]
    assert agent.values(Driver(tables, "greedy", rng).run().view(0))[0, 14] == 0


@pytest.mark.parametrize(
    ("field", "players", "gain"), [("greedy", 2, 0.5), ("champion", 4, 0.2), ("champion", 10, 0)]
)
def test_its_belief_beats_an_even_deal(field, players, gain, rng):
    tables = after(6, 200, field, players=players, row_choice="cheapest", backend="numpy")
    view = tables.view(0)
    belief = load_agent("master").belief(view)
    assert not belief.swapaxes(1, 2)[~view.unseen].any()
    assert belief.sum(axis=1).max() < 1 + 1e-9
    np.testing.assert_allclose(belief.sum(axis=2), 4, atol=0.01)
    of_the_held = np.take_along_axis(belief, tables.hands[:, 1:, :4], axis=2)
    assert np.log(of_the_held * view.unseen_count[:, None, None] / 4).mean() > gain
    assert (view.sample(rng, belief).view(0).hand == view.hand).all()


def test_it_spares_a_rival_whose_take_would_end_a_game_that_it_is_losing():
    """If it takes row A for 5, the 49 finds room. If it takes another, the 49 takes row A."""

    def chance_of_row_a(scores, **rules):
        position = {
            "rows": [[41, 42, 43, 46, 47], [11, 12, 13], [22, 23, 24], [33, 34, 36]],
            "scores": scores,
        }
        tables = Tables.from_position(position | {"hands": [[1], [49], [90]]}, players=3, **rules)
        tables.step([[0, 0, 0]])
        return load_agent("master").policy(tables.view(0))[0, 10]

    assert chance_of_row_a([15, 62, 14], target=66) > 0.9
    assert chance_of_row_a([5, 62, 14], target=66) < 0.1
    assert chance_of_row_a([15, 62, 14], rounds=2) < 0.5


def test_it_opens_a_round_by_what_it_saw_in_the_last():
    master = load_agent("master")
    tables = after(10, 200, [master, "highest"], players=2, rounds=2, row_choice="cheapest")
    view = tables.view(0)
    assert (view.round == 1).all() and (view.turn == 0).all()
    assert master.values(view).min(1).mean() < load_agent("master").values(view).min(1).mean() - 2


def test_what_it_charges_for_random_moves_is_what_they_cost(rng):
    master, tables, charged = load_agent("master"), Tables.deal(400, 0), np.zeros(400)
    driver = Driver(tables, [None, *["master"] * 3], rng)
    while not tables.done.all():
        actions, asked = tables.random_actions(rng), tables.deciding[:, 0]
        values = master.values(tables.view(0, asked))
        charged[asked] += values[np.arange(len(values)), actions[asked, 0]] - values.min(axis=1)
        driver.step(actions, idle=tables.done)
    assert charged.mean() == pytest.approx(tables.margins[:, 0].mean(), rel=0.12)


def test_it_needs_only_act():
    alone, told = load_agent("master"), load_agent("master")
    opening = []
    for master, seated in ((alone, SimpleNamespace(act=alone.act)), (told, told)):
        tables = after(20, 200, [seated, "highest"], players=2, target=66, row_choice="cheapest")
        opening.append(master.values(view := tables.view(0, ~tables.done)).min(axis=1).mean())
        assert (master.encoder.statistics.recall(view)[:, 0, 1] == 2).all()  # rounds met
    assert opening[0] == pytest.approx(opening[1], abs=0.5)


@pytest.mark.parametrize(("field", "turn", "within"), [("master", 0, 0.3), ("greedy", 3, 1)])
def test_its_values_are_what_then_happens(field, turn, within, rng):
    """Among masters every seat counts, so the true mean is exactly 0."""
    master, seats = load_agent("master"), range(4 if field == "master" else 1)
    tables = after(turn, 2500, [master, *[field] * 3], row_choice="cheapest")
    views, before = [tables.view(seat) for seat in seats], tables.margins
    expected = [master.policy(v) * np.where(v.legal, master.values(v), 0) for v in views]
    paid = (Driver(tables, [master, *[field] * 3], rng).run().margins - before)[:, seats]
    assert np.sum(expected, axis=2).mean() == pytest.approx(paid.mean(), abs=within)


def test_the_released_master_plays_as_it_did():
    result = evaluate("master-v1", deals=200, seed=0)
    assert result.bullheads == pytest.approx(7.255, abs=0.05)


def test_a_version_3_agent_plays_as_it_did():
    result = evaluate(SAMPLES / "master-v3.npz", deals=50, seed=0, rounds=2)
    assert result.bullheads == pytest.approx(21.995, abs=0.1)


def test_a_version_4_run_resumes(tmp_path):
    shutil.copy(SAMPLES / "run-v4.npz", tmp_path / "checkpoint.npz")
    run, arrays = checkpoint.load(tmp_path)
    train(tmp_path, replace(run.config, steps=run.steps + 1), resume=True)
    assert logged(tmp_path)[-2] == run.steps < logged(tmp_path)[-1]
    assert (checkpoint.load(tmp_path)[1]["snapshots/0/card"] == arrays["snapshots/0/card"]).all()
