"""A Seat's moves and words, and functions that make every decision."""

import json
import pickle

import numpy as np
import pytest

from nimmt_agents import evaluate
from nimmt_env import AgentError, Driver, Phase, Seat, Tables, every_decision, load_agent
from support.forms import TOO_LOW, every_variant


@every_decision
def any_move(seat):
    return seat.rng.choice(seat.moves)


@every_variant
def test_moves_spell_the_legal_actions_in_every_phase(variant):
    tables, rng = Tables.deal(2, 1, variant=variant, players=5), np.random.default_rng(0)
    phases = set()
    while not tables.done.all():
        seats = tables.deciding.argmax(axis=1)
        seat = Seat(tables.view(seats), 1)
        legal = np.flatnonzero(seat.legal).tolist() if seat.deciding else []
        assert [seat.parse(move) for move in seat.moves] == legal
        assert [seat.parse(f" {move.upper()} ") for move in seat.moves] == legal
        if seat.phase not in phases:
            phases.add(seat.phase)
            assert json.loads(json.dumps(seat.to_dict())) == seat.to_dict()
            assert seat.to_dict()["outlook"] == vars(seat.outlook)
            assert str(tables.draw(1, seat.seat)) in seat.describe()
            assert ", ".join(seat.moves) in seat.describe()
        tables.step(tables.random_actions(rng))
    assert {Phase.PLAY, Phase.ROW} <= phases


def test_a_description():
    tables = Tables.from_position(TOO_LOW)
    tables.step([[0] * 4])
    assert Seat(tables.view(1)).describe().splitlines()[-3:] == [
        "Cards seen this round: 3 12 14 15 21 26 30 37 43 58 61 62",
        "You are player_1. Your card fits no row. Take one",
        "Moves: A, B, C, D",
    ]
    assert Seat(tables.view(0)).describe().endswith("You have no move to make.")
    assert (Seat(tables.view(0)).moves, Seat(tables.view(1)).parse("2")) == ([], 11)


@every_variant
def test_words_show_no_hidden_card(variant):
    tables, rng = Tables.deal(1, 2, variant=variant), np.random.default_rng(0)
    for _ in range(12):
        tables.step(tables.random_actions(rng))
    real, clone = Seat(tables.view(2)), Seat(tables.view(2).sample(rng).view(2))
    assert (real.describe(), real.to_dict()) == (clone.describe(), clone.to_dict())


@every_variant
def test_a_function_may_make_every_decision_and_repeats_from_its_seed(variant):
    def phases(play):
        asked = set()
        spy = play(lambda seat: (asked.add(seat.phase), any_move(seat))[1])
        spy.stateless = True
        return asked, evaluate(spy, "random", 3, variant=variant)

    asked, result = phases(every_decision)
    extra = {"pro": {Phase.DRAFT}, "buffalo": {Phase.CONFER, Phase.SPECIAL}}
    assert asked == {Phase.PLAY, Phase.ROW} | extra.get(variant, set())
    assert result == phases(every_decision)[1]


def test_a_card_may_be_a_number_but_a_row_may_not():
    def run(play):
        agent = pickle.loads(pickle.dumps(load_agent(any_move))) if play is None else play
        return Driver(Tables.from_position(TOO_LOW), agent, np.random.default_rng(0)).run().scores

    assert run(None).any()
    assert run(every_decision(lambda seat: (seat.hand or ["C"])[0])).tolist() == [[6, 1, 0, 0]]
    with pytest.raises(AgentError, match=r"returned 2. 2 is not a legal move.*A, B, C, D"):
        run(every_decision(lambda seat: (seat.hand or [2])[0]))
