"""`rebuild_view`: the View of the real game, from one seat's knowledge."""

import numpy as np
import pytest

from nimmt_env import (
    Driver,
    Phase,
    Rules,
    Seat,
    Tables,
    encoder,
    load_agent,
    rebuild_view,
    record_games,
)
from support.sightings import rounds_of

HAND, ROWS = [3, 14, 21, 55, 60, 77, 80, 91, 99, 104], [12, 37, 43, 58]
TURNS = [[14, 15, 44, 61], [21, 26, 30, 36], [3, 9, 68, 93]]


class Watcher:
    """Plays at random, and keeps the View of each round's end by table."""

    def __init__(self, master=None):
        self.ends, self.master = {}, master

    def act(self, view, rng):
        return view.random_actions(rng)

    def observe(self, view):
        for entry, table in enumerate(view.table.tolist()):
            self.ends.setdefault(table, []).append(view[entry])
        if self.master:
            self.master.observe(view)


def played(rules, games, seat, watcher):
    """For each game: its rounds as `seat` saw them, and that seat's View before each step."""
    tables, texts, views = Tables.deal(games, 10 * rules.players + seat, rules=rules), {}, []
    record_games(tables, texts.__setitem__)
    others = Watcher()
    seats = [watcher if each == seat else others for each in range(rules.players)]
    driver = Driver(tables, seats, np.random.default_rng(0))
    while not tables.done.all():
        views.append(tables.view(seat))
        driver.step()
    return [(rounds_of(texts[t], seat), [view[t] for view in views]) for t in range(games)]


def fields(view):
    return Seat(view).to_dict() | {"table": 0}


@pytest.mark.parametrize(("players", "seat"), [(4, 0), *((n, n // 2) for n in range(2, 11))])
@pytest.mark.slow
def test_on_1000_games_it_gives_the_same_observations_and_the_same_advice(players, seat, rng):
    rules = Rules(players=players, rounds=2)
    real_master, master, heuristic = map(load_agent, ["master", "master", "heuristic"])
    for rounds, views in played(rules, 100, seat, Watcher(real_master)):
        given, step = {"seat": seat, "rules": rules}, 0
        hand, rows, moves = rounds[0]
        if rng.random() < 0.3:  # the second round, in which the master knows its opponents
            master.observe(ended := rebuild_view(hand, rows, moves, **given))
            given |= {"round": 1, "scores": np.roll(ended.scores[0], seat)}
            step, (hand, rows, moves) = len(moves), rounds[1]
        cut = rng.choice([i for i in range(len(moves)) if views[step + i].deciding[0]])
        real, rebuilt = views[step + cut], rebuild_view(hand, rows, moves[:cut], **given)
        for name in ("features", "planes", "entities"):
            assert np.array_equal(encoder(name).encode(rebuilt), encoder(name).encode(real))
        assert np.array_equal(master.values(rebuilt), real_master.values(real))
        assert np.array_equal(master.policy(rebuilt), real_master.policy(real))
        assert heuristic.act(rebuilt, rng) == heuristic.act(real, rng)


@pytest.mark.parametrize(
    "options",
    [
        *({"variant": name} for name in ("tactics", "even_odd", "mountain", "jumping_cow")),
        {"variant": "two_ended", "row_choice": "cheapest"},
        {"players": 10},
        {"cards": 20, "rows": 2, "row_size": 2, "hand_size": 3},
    ],
    ids=str,
)
def test_every_field_is_the_real_one_at_every_step_and_at_each_rounds_end(options):
    rules, watcher = Rules(**options, rounds=2), Watcher()
    ((rounds, views),) = played(rules, 1, 1, watcher)
    real, scores = iter(views), None
    for number, (hand, rows, moves) in enumerate(rounds):
        for cut in range(len(moves) + 1):
            given = {"seat": 1, "rules": rules, "round": number, "scores": scores}
            rebuilt = rebuild_view(hand[::-1], rows, moves[:cut], **given)
            expected = next(real) if cut < len(moves) else watcher.ends[0][number]
            assert fields(rebuilt) == fields(expected)
        scores = np.roll(rebuilt.scores[0], 1)
    assert rebuilt.phase == Phase.OVER


def test_the_rulebooks_example_with_its_events():
    events = []
    view = rebuild_view(HAND, ROWS, [*TURNS, "b"], watch=events.append)
    assert Seat(view).rows == [[30, 36], [3, 9], [43, 44], [58, 61, 68, 93]]
    takes = [(each.card, each.bullheads, each.too_low) for each in events if each.took]
    assert takes == [(30, 6, False), (3, 1, True)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hand": [3, *HAND[:9]]}, "Card 3 is in your hand twice"),
        ({"hand": HAND[:9]}, "Give 10 cards for your hand, not 9"),
        ({"hand": [105, *HAND[1:]]}, "A card in your hand must be from 1 to 104, but got 105"),
        ({"opening": [12, 37, 43, 55]}, "Card 55 is in your hand, and also in the opening rows"),
        ({"moves": [[14, 15, 44]]}, "Give 4 cards for turn 1, not 3"),
        ({"moves": [[14, 15, 44, 0]]}, "A card in turn 1 must be from 1 to 104, but got 0"),
        ({"moves": [[14, 15, 15, 61]]}, "Card 15 is among the others' cards of turn 1 twice"),
        ({"moves": [[14, 37, 44, 61]]}, "Card 37 is in the opening rows, and also among"),
        ({"moves": [[14, 14, 44, 61]]}, "Card 14 is in your hand, and also among"),
        ({"moves": [TURNS[0], [21, 44, 1, 2]]}, "Card 44 is .* of turn 1, and also .* of turn 2"),
        (
            {"moves": [TURNS[0], [14, 4, 1, 2]]},
            "You do not hold card 14 in turn 2. Play one of 3, 21",
        ),
        ({"moves": [TURNS[0], "A"]}, "No row is to be chosen before turn 2"),
        ({"moves": [*TURNS, [55, 1, 2, 4]]}, "Card 3 of turn 3 fits no row. Give the row"),
        ({"moves": [*TURNS, "E"]}, "'E' is not a legal move.* A, B, C, D"),
        ({"moves": [*TURNS, 1]}, "a list of cards or a row's letter, but got 1"),
        ({"variant": "flip"}, "other moves than cards and rows"),
        ({"variant": "tactics"}, "from 1 to 44, but got 55"),
        ({"seat": 4}, "seat must be from 0 to 3"),
        ({"round": 1}, "round must be from 0 to 0"),
        ({"target": 66, "scores": [66, 0, 0, 0]}, "A score must be from 0 to 65"),
        ({"score": [1, 0, 0, 0]}, "Did you mean 'scores'"),
    ],
)
def test_an_impossible_card_is_named(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rebuild_view(**{"hand": HAND, "opening": ROWS} | changes)


@pytest.mark.parametrize("more", ["A", [5, 6]])
def test_nothing_can_follow_the_last_turn(more):
    with pytest.raises(ValueError, match="Begin the next one"):
        rebuild_view([9], [1], [[9, 4], more], players=2, hand_size=1, rows=1)


def test_a_round_joined_late_goes_on_as_the_whole_one():
    whole = Seat(rebuild_view(HAND, ROWS, [*TURNS, "B"]))
    then = Seat(rebuild_view(HAND, ROWS, TURNS[:2]))
    late = Seat(rebuild_view(then.hand, then.rows, [TURNS[2], "B"], turn=2, scores=then.scores))
    assert (late.turn, late.rows, late.hand, late.scores) == (
        3,
        whole.rows,
        whole.hand,
        [1, 0, 6, 0],
    )
    with pytest.raises(ValueError, match="Give 7 cards for your hand, not 8"):
        rebuild_view(then.hand, then.rows, turn=3)
    with pytest.raises(ValueError, match="Card 3 is in your hand, and also in the rows"):
        rebuild_view(then.hand, [[1, 3], [4], [5], [6]], turn=2)


def test_corrections_are_added_to_the_scores():
    view = rebuild_view(HAND, ROWS, [*TURNS, "B"], corrections=[0, 70, -2, 0], target=66)
    assert Seat(view).scores == [1, 70, 4, 0]
