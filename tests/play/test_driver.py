"""The driver, and the optional methods of an agent wherever agents play."""

from contextlib import chdir

import numpy as np
import pytest
from typer.testing import CliRunner

from nimmt_agents import benchmark, evaluate, tournament
from nimmt_agents.cli import app
from nimmt_env import (
    AgentError,
    Driver,
    Entrant,
    Phase,
    Rules,
    Seat,
    Tables,
    action_encoding,
    encoder,
    every_decision,
    playouts,
)
from nimmt_training import Config, train
from support import spy
from support.forms import SB3, TOO_LOW, Single, Vector, both_backends
from support.spy import Spy


@pytest.fixture
def made():
    spy.MADE.clear()
    return spy.MADE


@both_backends
def test_each_decision_is_asked_once_and_each_round_shown_once(rng, backend):
    agent, tables = Spy(), Tables.deal(7, 0, players=3, rounds=2, backend=backend)
    with Driver(tables, [agent, "greedy", agent], rng) as driver:
        assert driver.run().done.all()
    driver.close()
    assert len(set(agent.decisions)) == len(agent.decisions)
    assert sum(decision[-1] == Phase.PLAY for decision in agent.decisions) == 7 * 2 * 20
    ends = [(0, Phase.ROUND_OVER), (1, Phase.OVER)]
    assert sorted(agent.rounds) == [
        (t, s, 0, *end) for t in range(7) for s in (0, 2) for end in ends
    ]
    assert agent.closed == 1


def test_the_view_of_a_finished_round_is_whole(rng):
    class Observer(Spy):
        def observe(self, view):
            self.view = view

    tables = Tables.deal(3, 0, rounds=2)
    driver = Driver(tables, agent := Observer(), rng)
    while not hasattr(agent, "view"):
        driver.step()
    view = agent.view
    assert (view.history.paid.sum(axis=1) == view.scores).all()
    assert "round 1, over" in Seat(view).describe()
    assert (view.sample(rng).round == 1).all()
    for backend in ("numpy", "numba"):
        assert not playouts(view, rng, 2, backend=backend)[:, 14].any()


def test_the_caller_keeps_seats_of_its_own(rng):
    agent, tables = Spy(), Tables.from_position(TOO_LOW, 2)
    driver = Driver(tables, [agent], rng, places=[[0, -1, 0, 0], [0, 0, 0, 0]])
    assert driver.run().done.tolist() == [False, True]
    assert driver.paused.all()
    asked = len(agent.decisions)
    for wrong in (None, np.full((2, 4), 1)):
        with pytest.raises(ValueError, match=r"Seat 1 at table 0 .*\[0\]"):
            driver.step(wrong)
    assert len(agent.decisions) == asked
    driver.step(np.zeros((2, 4), int))
    outcome = driver.step(np.full((2, 4), 11))
    assert (outcome.bullheads[0].tolist(), outcome.finished.tolist()) == (
        [6, 1, 0, 0],
        [True, False],
    )


@pytest.mark.parametrize(
    ("agents", "places", "message"),
    [
        (["greedy"] * 3, None, "each of 4 seats"),
        ("greedy", np.zeros((4, 2), int), r"shape \(2, 4\)"),
        ("greedy", np.ones((2, 4), int), "index of one of 1"),
    ],
)
def test_bad_seating(rng, agents, places, message):
    with pytest.raises(ValueError, match=message):
        Driver(Tables.deal(2), agents, rng, places)


@pytest.mark.parametrize("method", ["act", "observe"])
def test_an_agent_that_fails_is_not_asked_again_but_is_closed(method):
    agent, calls = Spy(), []

    def fail(*given):
        calls.append(given)
        raise KeyError("boom")

    vars(agent).update({method: fail, "stateless": True})
    with pytest.raises(AgentError, match=r"'Spy' .*raised KeyError"):
        evaluate(agent, "random", 20)
    assert (len(calls), agent.closed) == (1, 1)


@pytest.mark.parametrize(
    "job",
    [
        lambda agent: evaluate(agent, agent, 600, hand_size=2),
        lambda agent: tournament([agent, "random", agent], 2),
        lambda agent: benchmark(agent, quick=True),
    ],
)
@pytest.mark.slow
def test_the_arena_closes_an_agent_once_at_the_end(job):
    (agent := Spy()).stateless = True
    job(agent)
    assert agent.rounds and agent.closed == 1


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.usefixtures("made")  # or each copy would carry all earlier spies, with their notes
def test_it_closes_each_copy_too(tmp_path, workers):
    evaluate(Spy(tmp_path / "log"), "random", 600, workers=workers, hand_size=2)
    rounds = sorted(map(int, (tmp_path / "log").read_text().split()))
    assert rounds == [0, *[100] * 4, *[500] * 4]


@pytest.mark.parametrize("form", [Single, Vector, SB3])
def test_single_agent_envs_show_and_close_their_opponents(form):
    game = form(opponents=(agent := Spy()), rounds=2)
    game.reset(seed=0)
    game.run(30)
    assert len(set(agent.decisions)) == len(agent.decisions)
    assert {(0, 3, 0, 0, Phase.ROUND_OVER), (0, 3, 0, 1, Phase.OVER)} <= set(agent.rounds)
    game.env.close()
    game.env.close()
    assert agent.closed == 1


@pytest.mark.parametrize("policy", ["mlp", "shared"])
@pytest.mark.slow
def test_training_shows_and_closes_its_opponents(tmp_path, made, policy):
    small = {"steps": 300, "tables": 16, "width": 4, "batch_size": 32, "evaluate_deals": 2}
    train(tmp_path, Config(policy=policy, opponents="support.spy:Spy", **small))
    assert max(len(agent.rounds) for agent in made) >= 3 * 16
    assert {agent.closed for agent in made} == {1}


def test_play_shows_and_closes_opponents_and_adviser(tmp_path):
    agent = f"{spy.__file__}:Spy,log={(log := tmp_path / 'log').name}"
    command = f"play --against {agent} --adviser {agent} --players 2 --rounds 2"
    typed = "?\n?\n\n\n"
    small = "--hand-size 1 --row-choice cheapest"
    with chdir(tmp_path):
        shown = CliRunner().invoke(app, f"{command} {small}".split(), typed).output
    assert "Game over" in shown
    assert log.read_text().split() == ["2", "2"]  # the rounds that each had seen when it was closed


@pytest.mark.parametrize(
    ("adviser", "shown"), [("search", "Expected margins: "), ("champion,sample=1", "Its chances: ")]
)
def test_advice_shows_values_and_a_mixed_policy(adviser, shown):
    command = ["play", "--against", "random", "--adviser", adviser, "--seed", "0"]
    assert shown in CliRunner().invoke(app, command, "?\nq\n").output


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("values", lambda view: view.hand, r"shape \(2, 15\) from values"),
        ("values", lambda view: view.legal * np.nan, "no NaN"),
        ("policy", lambda view: view.legal * 1.0, "add up to 1"),
        ("policy", lambda view: np.full((2, 15), 1 / 15), "0 for the others"),
    ],
)
def test_an_entrant_checks_the_optional_methods(method, answer, message):
    view, agent = Tables.deal(2, 0).view(0), Spy()
    assert Entrant("spy", agent).ask("policy", view) is None
    setattr(agent, method, answer)
    with pytest.raises(AgentError, match=message):
        Entrant("spy", agent).ask(method, view)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda tables: Entrant("spy", Spy()).offers("value"), "Did you mean 'values'"),
        (lambda tables: Entrant("mine", "greedy"), "load_agent"),
        (lambda tables: Tables(3), "Tables.deal"),
        (lambda tables: Seat(tables), "Give a View"),
        (lambda tables: encoder("features").encode(tables), "Give a View"),
        (lambda tables: encoder("features").decode(np.full(140, 7), Rules()), "from 0 to 1"),
        (lambda tables: action_encoding("card").by_slot(tables.legal[0], tables.view(0)), "109"),
        (lambda tables: tables.numbers.fill(3), "read-only"),
        (lambda tables: tables.step([[0] * 4, [0, 0, 12, 0]]), "Seat 2 at table 1"),
        (lambda tables: evaluate(lambda seat: seat.moves[0], deals=2), "every_decision"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake(Tables.deal(2, 0))


def test_a_driver_does_not_ask_twice_after_a_fault(rng):
    driver = Driver(Tables.deal(1, 0, players=2), [first := Spy(), lambda seat: 0], rng)
    with pytest.raises(AgentError):
        driver.run()
    with pytest.raises(RuntimeError, match="twice"):
        driver.run()
    assert len(first.decisions) == 1


def test_every_decision_keeps_the_methods_of_an_object(rng):
    class Player:
        def __init__(self):
            self.calls = []

        def __call__(self, seat):
            return seat.moves[0]

        def observe(self, view):
            self.calls.append("observe")

        def close(self):
            self.calls.append("close")

    agents = [every_decision(player := Player()), "random"]
    with Driver(
        Tables.deal(2, 0, players=2, rounds=2, row_choice="cheapest"), agents, rng
    ) as driver:
        driver.run()
    assert player.calls == ["observe"] * 2 + ["close"]


def test_a_failing_close_spares_no_other_agent_and_costs_no_result():
    first, second = Spy(), Spy()
    first.close = lambda: 1 / 0
    with pytest.warns(UserWarning, match="'Spy' raised ZeroDivisionError.* in close"):
        assert evaluate(first, second, 2).deals == 2
    assert second.closed == 1
