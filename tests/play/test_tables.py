"""Tables: dealing, positions, copies, and the events of a step."""

import copy
import pickle

import numpy as np
import pytest

from nimmt_env import BatchEnv, Move, Phase, Tables, bullheads
from support.forms import TOO_LOW, WAIT, both_backends, every_variant, same


def finish(tables, seed=0, watch=None):
    rng = np.random.default_rng(seed)
    while not tables.done.all():
        tables.step(tables.random_actions(rng), watch=watch)
    return tables.scores


def test_deals_are_those_of_a_batch_from_any_table_on():
    batch = BatchEnv(9, players=3)
    batch.reset(seed=4)
    tables = Tables.deal(4, seed=4, first=5, players=3)
    assert tables.numbers.tolist() == [5, 6, 7, 8]
    assert same(tables.hands[:, 2], np.ascontiguousarray(batch.view(2).hand[5:]))


def test_the_kernels_serve_where_they_can():
    tables, rng = Tables.deal(2, 0), np.random.default_rng(0)
    made = (
        tables,
        tables[0],
        tables.copy(),
        Tables.from_position(TOO_LOW),
        tables.view(0).sample(rng),
    )
    assert {each.backend for each in made} == {"numba"}
    assert Tables.deal(2, 0, variant="flip").backend == "numba"
    assert tables.view(0).sample(rng, backend="numpy").backend == "numpy"


@every_variant
@pytest.mark.parametrize(
    "duplicate",
    [
        Tables.copy,
        copy.copy,
        copy.deepcopy,
        lambda t: pickle.loads(pickle.dumps(t)),
        lambda t: t[:],
    ],
)
def test_a_copy_is_exact_and_independent(variant, duplicate):
    """Unseeded and in mid-round, so later deals must travel with the copy."""
    rounds = None if variant == "buffalo" else 2
    tables, rng = (
        Tables.deal(3, variant=variant, players=2, rounds=rounds),
        np.random.default_rng(0),
    )
    for _ in range(5):
        tables.step(tables.random_actions(rng))
    clone, hands = duplicate(tables), tables.hands
    scores = finish(clone)
    assert same(tables.hands, hands)
    assert same(finish(tables), scores)
    assert same(tables.view(1).history, clone.view(1).history)


@both_backends
def test_children_part_ways_and_keep_their_later_deals(backend):
    tables = Tables.deal(6, 0, rounds=2, hand_size=2, row_choice="cheapest", backend=backend)
    children = tables[[0, 0, 5]]
    assert children.numbers.tolist() == [0, 0, 5]
    children.step([[0] * 4, [1] * 4, [0] * 4])
    assert same(children.hands[:2, :, 0], tables.hands[0, :, ::-1].T.copy())
    children.step(np.zeros((3, 4), int))
    for _ in range(2):
        tables.step(np.zeros((6, 4), int))
    assert same(children.hands, tables.hands[[0, 0, 5]])
    assert [len(tables[i]) for i in (-1, slice(0), np.arange(6) > 3)] == [1, 0, 2]


def test_results_by_seat():
    tables = Tables.from_position(TOO_LOW)
    tables.step([[0] * 4])
    assert tables.deciding.tolist() == [[False, True, False, False]]
    assert not tables.win_shares.any()
    assert tables.step([[WAIT, 11, WAIT, WAIT]]).tolist() == [[6, 1, 0, 0]]
    assert tables.margins[0] == pytest.approx([17 / 3, -1, -7 / 3, -7 / 3])
    assert tables.win_shares.tolist() == [[0, 0, 0.5, 0.5]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tables.deal(0), "number of tables"),
        (lambda: Tables.deal(1, player=3), "Did you mean 'players'"),
        (lambda: Tables.deal(1, backand="numpy"), "Did you mean 'backend'"),
        (lambda: Tables.from_position(TOO_LOW | {"score": [0] * 4}), "Did you mean 'scores'"),
        (lambda: Tables.from_position(TOO_LOW, players=2), "must have 2 entries"),
        (lambda: Tables.from_position([]), "is a dict"),
        (lambda: Tables.deal(2)[2], "out of bounds"),
        (lambda: Tables.deal(2)[[[0]]], "flat list"),
        (lambda: setattr(Tables.deal(2), "numbers", [0, -1]), "table number"),
        (lambda: Tables.deal(1).step([[WAIT] * 4]), "not legal"),
        (lambda: Tables.deal(1).step([[0] * 4], watch=[]), "events.append"),
        (lambda: Tables.deal(1).draw(seat=4), "from 0 to 3"),
        (lambda: Tables.deal(1).draw(names=["Ann"]), "4 names"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        call()


@both_backends
def test_the_events_of_a_turn(backend):
    tables, events = Tables.from_position(TOO_LOW, 2, backend=backend), []
    idle = np.array([True, False])
    tables.step(np.zeros((2, 4), int), idle, events.append)
    tables.step(np.full((2, 4), 11), idle, events.append)
    assert {event.table for event in events} == {1}
    assert [(e.kind, e.seat, e.card, e.row, e.took, e.bullheads) for e in events] == [
        ("reveal", None, None, None, (), 0),
        ("move", 1, None, None, (), 0),
        ("place", 1, 3, 1, (1,), 1),
        ("place", 0, 30, 0, (0,), 6),
        ("place", 2, 61, 3, (), 0),
        ("place", 3, 62, 3, (), 0),
        ("game_over", None, None, None, (), 0),
    ]
    assert (events[0].cards, events[1].move) == ((30, 3, 61, 62), Move("row", 1))
    assert [event.scores for event in events[2:4]] == [[0, 1, 0, 0], [6, 1, 0, 0]]
    assert str(events[3].text(["Ann", "Bo", "Cy", "Di"])) == (
        "Ann placed 30(3) in row A and took row A: 6 bullheads"
    )


@every_variant
def test_events_account_for_every_card_take_and_marker(variant):
    team = variant == "buffalo"
    tables, events = Tables.deal(6, 1, variant=variant, rounds=None if team else 2), []
    scores = finish(tables, watch=events.append)
    for table in range(6):
        own = [event for event in events if event.table == table]
        paid = [sum(e.bullheads for e in own if e.taker == s) for s in range(tables.rules.seats)]
        assert scores[table].tolist() == ([sum(paid[:4])] * 4 + paid[4:] if team else paid)
        ends = [event.kind for event in own if event.kind.endswith("over")]
        assert ends == ["round_over"] * (not team) + ["game_over"]
        if not team:
            placed = sorted(event.card for event in own if event.kind == "place")
            assert placed == sorted(card for event in own for card in event.cards)
        if "marker" in (extras := tables.view(0).extras):
            markers = [event.marker for event in own if event.marker is not None]
            assert markers[-1] == extras["marker"][table].argmax()


def test_what_any_card_would_do_now_and_in_a_past_turn():
    tables = Tables.from_position(TOO_LOW | {"hands": [[30, 99], [38, 98], [61, 97], [62, 96]]})
    tables.step([[0] * 4])
    view, cards = tables.view(0), np.array([[27, 5, 63, 0]])
    then, now = view.landing(cards, turn=8), view.landing(cards)
    assert [part[0].tolist() for part in vars(then).values()] == [
        [0, 1, 3, -1],
        [False, True, False, False],
        [6, 1, 0, 0],
        [0, 4, 4, 0],
        [26, 37, 58, 0],
    ]
    assert (now.too_low[0, 0], now.cost[0, 0], now.row_end[0, 2]) == (True, 1, 62)
    assert view.landing(cards, turn=9).row.tolist() == [[-1] * 4]
    assert view.unseen_below(cards).tolist() == [[21, 4, 50, 0]]
    with pytest.raises(ValueError, match="from 0 to 104"):
        view.landing([[105]])
    with pytest.raises(ValueError, match="past turn cannot be judged"):
        Tables.deal(1, variant="mountain").view(0).landing(cards, turn=0)
    assert bullheads(view.hand[0, view.greedy_slot[0]]) == 5


@every_variant
def test_the_row_outlook_is_what_happens(variant):
    tables, rng = Tables.deal(80, 2, variant=variant, players=3), np.random.default_rng(0)
    compared = 0
    while not tables.done.all() and compared < 30:
        index, seats = np.nonzero(tables.deciding & (tables.phase == Phase.ROW)[:, None])
        view = tables.view(seats, index)
        for row in range(4 * bool(len(index))):
            legal = view.legal[:, 10 + row]
            trial, own = tables[index[legal]], seats[legal]
            actions, before = np.full((len(trial), 3), 10 + row), trial.view(own).history.paid
            while (asking := np.isin(trial.phase, [Phase.ROW, Phase.CONFER])).any():
                trial.step(actions, ~asking)
                seen = trial.view(trial.deciding.argmax(axis=1))
                actions = np.tile(seen.routine_actions(own * 0, rng)[:, None], 3)
            after, outlook = trial.view(own), view.row_outlook
            assert (outlook.paid[legal, row] == (after.history.paid - before).sum(axis=1)).all()
            for name in ("row_ends", "row_lengths", "row_bullheads"):
                assert (getattr(outlook, name)[legal, row] == getattr(after, name)).all()
            assert not outlook.row_ends[~legal, row].any()
        compared += len(index)
        tables.step(tables.random_actions(rng))
    assert compared >= 30
    assert not Tables.deal(2, 0, variant=variant).view(0).row_outlook.paid.any()
