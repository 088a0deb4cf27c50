"""Rules of one's own: what follows from them, how they combine, and what is refused."""

import itertools

import numpy as np
import pytest

import nimmt_env
from nimmt_env import BatchEnv, Rules, Tables, playouts, variants
from nimmt_env.variants import (
    Classic,
    EvenOdd,
    Field,
    Flip,
    JumpingCow,
    Mountain,
    Pro,
    Setup,
    anywhere,
    assign,
    check_variant,
    highest,
    only,
    pick,
    some,
    total,
)
from support.forms import both_backends, same

NAMES = "Tactics Pro EvenOdd Mountain JumpingCow Flip Buffalo TwoEnded"
EIGHT = [getattr(variants, name) for name in NAMES.split()]
FULL = {"rows": [[10, 11, 12, 13, 14], [40], [60], [80]], "hands": [[15, 99], [61, 98]]}


class Reach(Classic):
    def accepts(self, state, value):
        return (state.ends < value) & (value - state.ends <= 30)


class Capped(Classic):
    def price(self, state, rows, owner):
        return np.minimum(super().price(state, rows, owner), 4)


class CappedInTheEnd(Classic):
    def penalties(self, state):
        return np.minimum(state.cost, 4)


class CappedAfterwards(Classic):
    def after_placing(self, state, row, taken, owner):
        state.cost = np.minimum(state.cost, 4)


@both_backends
@pytest.mark.parametrize("rule", [Capped, CappedInTheEnd, CappedAfterwards])
def test_the_outlook_the_events_and_the_history_say_what_is_paid(rule, backend):
    tables, events = Tables.from_position(FULL, variant=rule, players=2, backend=backend), []
    assert tables.view(0).outlook.cost[0, :2].tolist() == [4, 0]  # of 11 in the base game
    assert tables.step([[0, 0]], watch=events.append).tolist() == [[4, 0]]
    assert [(e.taker, e.bullheads) for e in events if e.bullheads] == [(0, 4)]
    assert tables.view(0).history.paid.sum() == 4


@both_backends
def test_a_card_out_of_reach_takes_a_row(backend):
    position = {"rows": [[10], [11], [12], [20]], "hands": [[50, 51], [100, 101]]}
    tables = Tables.from_position(position, variant=Reach, players=2, backend=backend)
    assert tables.view(0).outlook.too_low[0, :2].tolist() == [False, True]
    tables.step([[0, 0]])
    assert tables.deciding.tolist() == [[False, True]]


def test_the_mask_and_the_outlook_follow_from_the_rows_that_may_be_taken():
    class Longest(Classic):
        def takable(self, state):
            return state.lengths == state.lengths.max(axis=0)

    position = FULL | {"hands": [[1, 99], [61, 98]]}
    tables = Tables.from_position(position, variant=Longest, players=2, backend="numpy")
    assert tables.view(0).outlook.cost[0, 0] == 11
    tables.step([[0, 0]])
    assert np.flatnonzero(tables.legal[0, 0]).tolist() == [10]


def test_a_field_is_public_and_turns_with_the_seats():
    class Counting(Classic):
        takes = Field("players", top=10)

        def take(self, state, rows, owner):
            state.takes += owner & some(rows)
            super().take(state, rows, owner)

    env = BatchEnv(1, variant=Counting, players=2, backend="numpy")
    env.reset(options=FULL)
    seen = env.decode_observation(env.step([[0, 0]]).obs[0])["takes"]
    assert seen[:, :2].tolist() == [[1, 0], [0, 1]]
    assert env.view(1).extras["takes"].tolist() == [[0, 1]]


def test_a_past_turn_is_not_judged_by_rules_that_may_need_more():
    with pytest.raises(ValueError, match="past turn"):
        Tables.deal(1, 0, variant=Reach, backend="numpy").view(0).landing([[5]], turn=0)


def test_the_cards_values_reach_the_rows_the_outlook_and_the_playouts():
    found = []
    for backend in ("numpy", "numba"):
        env = BatchEnv(1, players=2, bullheads=[20] * 104, backend=backend)
        seen = env.decode_observation(env.reset(options=FULL).obs[0, 0])
        assert (seen["bullheads"][0], seen["row_bullheads"].tolist()[1]) == (20, 20)
        assert env.view(0).outlook.cost[0, 0] == 100
        found.append(playouts(env.view(0), np.random.default_rng(0), 9, backend=backend))
        assert env.step([[0, 0]]).reward.tolist() == [[-100, 0]]
    assert same(*found)


@pytest.mark.parametrize("parent", EIGHT, ids=NAMES.split())
def test_the_built_in_games_pass_as_house_rules(parent):
    rule = type("Same", (parent,), {})
    ours, theirs = (Tables.deal(40, 0, variant=v, backend="numpy") for v in (rule, parent))
    while not theirs.done.all():
        actions = theirs.random_actions(np.random.default_rng(0))
        assert same(ours.step(actions), theirs.step(actions))


@pytest.mark.slow
@pytest.mark.parametrize("parents", [(EvenOdd, Reach), (Pro, Mountain), (Flip, JumpingCow)])
def test_variants_combine(parents):
    rule = type("Both", parents, {})
    assert "passed 60 games" in check_variant(rule, 60, jax=False, players=3)
    rules, alone = Rules(variant=rule), [Rules(variant=each) for each in parents]
    extras = [set(Tables.deal(1, rules=r, backend="numpy").view(0).extras) for r in (rules, *alone)]
    assert extras[0] == extras[1] | extras[2]
    assert set(rules.actions) == {*alone[0].actions, *alone[1].actions}


def test_each_pair_combines_in_either_order_or_is_refused_with_the_reason():
    refused = {}
    for pair in itertools.permutations(EIGHT, 2):
        try:
            type("Both", pair, {})
        except TypeError as error:
            refused["+".join(each.__name__ for each in pair)] = str(error)
    assert all("+".join(name.split("+")[::-1]) in refused for name in refused)
    assert len(refused) == 2 * 12
    assert "field 'marker'" in refused["EvenOdd+Mountain"]
    assert "destination()" in refused["Mountain+TwoEnded"]
    assert "specials" in refused["Flip+Buffalo"]
    with pytest.raises(TypeError, match=r"Reach's would hide the other"):
        type("Both", (Reach, EvenOdd), {})


class Branching(Classic):
    def room(self, state):
        return 3 - state.lengths if state.turn > 5 else super().room(state)


class Tenfold(Classic):
    def price(self, state, rows, owner):
        return super().price(state, rows, owner) * 40


class Unmasked(Classic):
    def accepts(self, state, value):
        return value - state.ends - 1 < 30


class Roomy(Classic):
    def room(self, state):
        return super().room(state) + 1


class Meddling(Classic):
    takes = Field()

    def take(self, state, rows, owner):
        if anywhere(rows):
            state.takes = 1
        super().take(state, rows, owner)


class Stuck(Classic):
    def takable(self, state):
        return state.lengths > 3


class Late(Classic):
    def penalties(self, state):
        return state.cost + only(state.turn == 10, state.cost)


class Tied(Classic):
    def forced_row(self, state, owner, chosen):
        return highest(state.lengths)


class Fined(Classic):
    def after_placing(self, state, row, taken, owner):
        state.scores += only(owner & some(taken), 2)


class Passing(Classic):
    setup = Setup(moves={"pass": [0]})

    def options(self, state, seats):
        options = super().options(state, seats)
        options[:, -1] = options[:, 0]
        return options


class Fractional(Classic):
    def after_placing(self, state, row, taken, owner):
        state.cost = (state.cost * np.float32(1.5)).astype(np.uint8)


class Misspelt(Classic):
    def after_placing(self, state, row, taken, owner):
        state.costs = 0


@both_backends
@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (Branching, r"(?s)cannot be traced.*test_house_rules.py, line \d+: return 3 - "),
        (Tenfold, r"(?s)0 to 255.*line \d+: return super\(\).price"),
        (Unmasked, r"(?s)0 to 255.*line \d+: return value - "),
        (Roomy, "outgrows its 5 slots"),
        (Fractional, "uses floats"),
        (Meddling, "state.takes comes out differently"),
        (Stuck, "dead end"),
        (Late, r"Override price\(\)"),
        (Tied, "two rows"),
        (Fined, "state.scores"),
        (Passing, "must reveal one"),
        (Misspelt, "Did you mean 'cost'"),
    ],
)
def test_a_faulty_rule_is_refused_before_it_is_played(rule, cause, backend):
    with pytest.raises(ValueError, match=cause):
        nimmt_env.parallel_env(variant=rule, players=2, backend=backend)


@both_backends
def test_an_overflow_that_random_play_hardly_meets_stops_the_step_and_changes_nothing(backend):
    class Dear(Classic):
        def price(self, state, rows, owner):
            return super().price(state, rows, owner) * 10

    position = {"rows": [[11, 22, 33, 44, 55], [1], [2], [90]], "hands": [[56], [91]]}
    tables = Tables.from_position(position, variant=Dear, players=2, backend=backend)
    with pytest.raises(ValueError, match=r"(?s)0 to 255.*\* 10"):
        tables.step([[0, 0]])
    assert tables.hands[0, :, 0].tolist() == [56, 91]


def test_names_that_would_be_lost_are_refused():
    with pytest.raises(TypeError, match=r"Did you mean accepts\(\)"):
        type("Typo", (Classic,), {"acepts": lambda self, state, value: None})
    for name in ("row_size", "bullheads"):
        with pytest.raises(TypeError, match=rf"Give Rules\({name}="):
            type("Idle", (Classic,), {name: 4})
    with pytest.raises(TypeError, match="'turn' is taken"):
        type("Clash", (Classic,), {"turn": Field()})


class Peeking(Classic):
    top_card = Field("seats")

    def end_turn(self, state, ended):
        assign(state.top_card, ended, state.hands.max(axis=1))
        super().end_turn(state, ended)


class Losing(Classic):
    def after_placing(self, state, row, taken, owner):
        state.rows[:, 0] *= state.lengths < 3


class Crowded(Classic):
    def price(self, state, rows, owner):
        return super().price(state, rows, owner) + (pick(~owner, state.revealed) > 90)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [(Peeking, "another seat's hand"), (Losing, "has lost a card"), (Crowded, "the outlook's row")],
)
def test_the_check_finds_a_leak_a_lost_card_and_a_false_outlook(rule, cause):
    with pytest.raises(ValueError, match=cause):
        check_variant(rule, 64, jax=False, players=4)


def test_spare_slots_hold_a_longer_row():
    rule = type("Six", (Roomy,), {"setup": Setup(spare_slots=1)})
    tables = Tables.from_position(FULL, variant=rule, players=2, backend="numpy")
    assert not tables.step([[0, 0]]).any() and tables.view(0).row_lengths[0, 0] == 6


def test_cards_of_equal_value_are_both_placed_and_a_shared_place_is_refused():
    class Tens(Classic):
        def values(self, state):
            return state.revealed // 10 * 10 + 9

    position = {"rows": [[1], [2], [3], [4]], "hands": [[25, 90], [21, 91]]}
    tables = Tables.from_position(position, variant=Tens, players=2, backend="numpy")
    tables.step([[0, 0]])
    assert tables.view(0).rows[0, 3, :3].tolist() == [4, 21, 25]
    together = type("Together", (Classic,), {"placing_order": lambda _, state: state.zeros(4)})
    with pytest.raises(ValueError, match="Break its ties"):
        Tables.deal(1, variant=together, backend="numpy")


def test_what_lasts_outlives_the_deal_and_a_record(tmp_path):
    class Tally(Classic):
        turns, lasting = Field(), ("turns",)

        def end_turn(self, state, ended):
            state.turns += ended
            super().end_turn(state, ended)

    rules, rng = {"variant": Tally, "rounds": 2, "hand_size": 3}, np.random.default_rng(0)
    env = BatchEnv(1, autoreset=False, backend="numpy", record=tmp_path / "games.jsonl", **rules)
    out = env.reset(seed=0)
    while not out.done.all():
        out = env.step(env.random_actions(rng))
    assert env.view(0).extras["turns"].tolist() == [6]
    *_, last = nimmt_env.read_transitions(tmp_path / "games.jsonl", variant=Tally)
    assert same(last.next_obs, out.obs[0])
    with pytest.raises(TypeError, match="own fields"):
        type("Typo", (Classic,), {"turns": Field(), "lasting": "turns"})


@both_backends
def test_the_cheapest_row_is_that_of_the_lowest_price_in_any_type(backend):
    class ByTheCard(Classic):
        def price(self, state, rows, owner):
            return total(rows, state.lengths).astype(int) * np.where(state.turn == 9, 2, 1)

    position = {"rows": [[10, 11], [31, 32, 34], [55], [70, 71]], "hands": [[3], [99]]}
    rules = Rules(variant=ByTheCard, players=2, row_choice="cheapest")
    tables = Tables.from_position(position, rules=rules, backend=backend)
    assert (tables.view(0).cheapest_row[0], tables.view(0).outlook.cost[0, 0]) == (2, 2)
    assert tables.step([[0, 0]]).tolist() == [[2, 0]]
    assert "house rule ByTheCard" in rules.describe()
