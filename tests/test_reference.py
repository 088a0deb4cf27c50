"""The engine and the plain-Python reference agree at every step of seeded random play."""

from bisect import bisect_left

import numpy as np
import pytest

from nimmt_env import BatchEnv
from reference import SPECIALS, VARIANTS, new_table, total

PLAYERS = dict.fromkeys(VARIANTS, range(2, 11)) | {"pro": range(2, 7), "buffalo": range(1, 7)}
ENGINES = [(variant, "numpy") for variant in VARIANTS]
ENGINES += [("classic", "numba"), ("tactics", "numba")]
ODD_BOARDS = [
    {"players": 2, "cards": 3, "rows": 1, "row_size": 1, "hand_size": 1},
    {"players": 2, "cards": 12, "rows": 2, "row_size": 2, "hand_size": 3},
    {"players": 5, "cards": 40, "rows": 3, "row_size": 1, "hand_size": 6},
    {"players": 10, "cards": 104, "rows": 1, "row_size": 10, "hand_size": 7},
    {"players": 6, "cards": 104, "rows": 8, "row_size": 3, "hand_size": 16},
    {"players": 2, "cards": 104, "rows": 2, "row_size": 10, "hand_size": 51},
]


def padded(values, width, blank=0):
    return [*values, *[blank] * (width - len(values))]


def flags(members, among):
    return [item in members for item in among]


def seat_order(table, seat):
    """Own seat first, and the buffalo last."""
    players = [(seat + step) % table.players for step in range(table.players)]
    return [*players, *range(table.players, len(table.scores))]


def expected_view(table, seat, rules):
    seats, seen = seat_order(table, seat), table.seen()
    placing = table.revealed if table.order else {}
    return {
        "hand": padded(table.hands[seat], rules.hand_size),
        "rows": [padded(row, rules.row_width) for row in padded(table.rows, rules.rows, [])],
        "scores": [table.scores[other] for other in seats],
        "revealed": [placing.get(other, 0) for other in seats],
        "queue": [table.order.index(other) + 1 if other in table.order else 0 for other in seats],
        "seen": flags(seen, range(rules.cards + 1)),
        "known_hands": [padded(table.known[s], rules.hand_size) for s in seats[: rules.players]],
        "round": table.rounds_played - table.game_over,
        "turn": len(table.plays) - bool(table.order),
    }


def expected_history(table, seat, rules):
    seats, turns = seat_order(table, seat), rules.hand_size
    paid = [[0] * len(seats) for _ in range(turns)]
    took = np.zeros((turns, len(seats), rules.rows), bool)
    for turn, taker, row, cards in table.takes:
        paid[turn][seats.index(taker)] += total(cards)
        took[turn, seats.index(taker), row] = True

    def per_row(measure):
        known = [[measure(row) if row else 0 for row in board] for board in table.boards]
        return padded(known, turns, [0] * rules.rows)

    return {
        "opening": [padded(row, rules.row_width) for row in padded(table.opening, rules.rows, [])],
        "played": padded(
            [[t.get(other, 0) for other in seats] for t in table.plays], turns, [0] * len(seats)
        ),
        "paid": paid,
        "took": took.tolist(),
        "row_ends": per_row(lambda row: row[-1]),
        "row_lengths": per_row(len),
        "row_bullheads": per_row(total),
    }


def expected_extras(table, seat, rules):
    seats, rows = seat_order(table, seat), range(4)
    match rules.variant:
        case "pro":
            pool = [] if table.rows else set(range(1, table.cards + 1)).difference(*table.hands)
            return {"pool": flags(pool, range(1, 65)), "opener": flags([table.first], seats)}
        case "even_odd":
            return {"marker": flags([table.marker], rows), "odd": table.parity}
        case "mountain":
            return {"marker": flags([table.marker], rows), "forward": table.direction == 1}
        case "jumping_cow":
            return {"marker": flags([table.marker], rows)}
        case "flip":
            return {
                "flip_turn": [table.flips.get(other, -1) + 1 for other in seats],
                "flipped": [bool(table.order) and table.is_flipped(other) for other in seats],
            }
        case "buffalo":
            return {
                "face_up": [table.face_up.count(name) for name in SPECIALS],
                "spent": [table.used_specials.count(name) for name in SPECIALS],
                "pile": len(table.hidden_specials),
                "take7": flags(table.take7, rows),
                "stopped": flags(table.stopped, rows),
                "liftable": flags(table.liftable, rows),
            }
    return {}


class Match:
    """A batch and one reference per table, dealt the same cards and compared after each step."""

    def __init__(self, tables, seed=0, position=None, backend="numpy", reward=None, **rules):
        if backend == "numba":
            pytest.importorskip("numba")
        self.batch = BatchEnv(
            tables,
            observation=None,
            illegal="raise",
            autoreset=position is None,
            backend=backend,
            reward=reward,
            **rules,
        )
        self.out = self.batch.reset(seed=seed, options=position)
        self.rules, self.keywords, self.autoreset = self.batch.rules, rules, position is None
        self.reward = reward or ("relative" if self.rules.variant == "buffalo" else "penalty")
        self.rng = np.random.default_rng(seed)
        self.games = [0] * tables
        self.tables = [new_table(**rules) for _ in range(tables)]
        for index, table in enumerate(self.tables):
            table.deal(position or self.batch._engine.position(index))
        self.compare()

    def random_step(self):
        """The moves come from the reference, so that the engine's own mask cannot steer them."""
        draws = self.rng.random((len(self.tables), self.rules.players)).tolist()
        actions = []
        for table, row in zip(self.tables, draws, strict=True):
            options = map(table.legal, range(table.players))
            actions.append(
                [legal[int(x * len(legal))] for legal, x in zip(options, row, strict=True)]
            )
        self.step(actions)

    def step(self, actions):
        self.out = out = self.batch.step(np.array(actions))
        for index, table in enumerate(self.tables):
            gained = table.step(actions[index])
            over = table.game_over
            assert out.reward[index].tolist() == pytest.approx(
                self.rewards(table, gained), abs=1e-4
            )
            assert out.done[index] == over
            assert out.final_scores[index].tolist() == [score * over for score in table.scores]
            if over and self.autoreset:
                self.games[index] += 1
                self.tables[index] = new_table(**self.keywords)
                self.tables[index].deal(self.batch._engine.position(index))
            elif table.round_over and not over:
                position = self.batch._engine.position(index)
                assert position.pop("scores") == table.scores
                table.deal(position)
        self.compare()

    def rewards(self, table, gained):
        own = gained[: table.players]
        if self.reward == "penalty":
            return [-amount for amount in own]
        if self.reward == "win":
            return [share * table.game_over for share in table.win_shares()]
        if self.rules.variant == "buffalo":
            return [gained[-1] - amount for amount in own]
        return [(sum(own) - amount) / (table.players - 1) - amount for amount in own]

    def compare(self):
        """Every seat's legal actions, and all that one seat per table, drawn anew, can see."""
        masks = self.out.mask
        seats = self.rng.integers(self.rules.players, size=len(self.tables))
        self.view = view = self.batch.view(seats)
        assert view.game.tolist() == self.games
        assert np.array_equal(view.legal, masks[np.arange(len(seats)), seats])
        legal = [
            [index, seat, action]
            for index, table in enumerate(self.tables)
            for seat in range(table.players)
            for action in table.legal(seat)
        ]
        assert np.argwhere(masks).tolist() == legal
        for expect, actual in [
            (expected_view, lambda name: getattr(view, name)),
            (expected_history, lambda name: getattr(view.history, name)),
            (expected_extras, view.extras.get),
        ]:
            pairs = zip(self.tables, seats.tolist(), strict=True)
            expected = [expect(table, seat, self.rules) for table, seat in pairs]
            for name in expected[0]:
                assert actual(name).tolist() == [entry[name] for entry in expected], name

    def play(self, games=1):
        while min(self.games) < games:
            self.random_step()


@pytest.mark.parametrize("row_choice", ["agent", "cheapest"])
@pytest.mark.parametrize(
    ("variant", "backend", "players"),
    [(variant, backend, players) for variant, backend in ENGINES for players in PLAYERS[variant]],
)
def test_every_player_count(variant, backend, players, row_choice):
    rules = {"variant": variant, "players": players, "row_choice": row_choice}
    Match(6, seed=players + 20 * len(row_choice), backend=backend, **rules).play()


@pytest.mark.parametrize(("variant", "backend"), ENGINES)
def test_many_tables_in_different_phases(variant, backend):
    players = 6 if variant == "buffalo" else 4
    match = Match(37, seed=1, backend=backend, variant=variant, players=players)
    mixed = False
    while min(match.games) < 1:
        match.random_step()
        mixed |= len(set(match.view.phase.tolist())) > 1
    assert mixed


@pytest.mark.parametrize(
    ("length", "reward"),
    [
        ({"rounds": 2}, "relative"),
        ({"target": 22}, "win"),
        ({"rounds": 2, "target": 15}, "penalty"),
    ],
    ids=["rounds", "target", "both"],
)
@pytest.mark.parametrize(("variant", "backend"), [e for e in ENGINES if e[0] != "buffalo"])
def test_longer_games(variant, backend, length, reward):
    Match(4, seed=2, backend=backend, reward=reward, variant=variant, players=3, **length).play()


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_the_full_game_to_66(backend):
    Match(4, seed=3, backend=backend, reward="win", players=5, target=66).play()


@pytest.mark.parametrize("reward", ["penalty", "win"])
@pytest.mark.parametrize("players", [2, 3])
def test_the_teams_other_rewards(players, reward):
    Match(6, seed=4, reward=reward, variant="buffalo", players=players).play()


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("row_choice", ["agent", "cheapest"])
@pytest.mark.parametrize("board", ODD_BOARDS, ids=lambda board: "-".join(map(str, board.values())))
def test_odd_boards(board, row_choice, backend):
    rounds = 2 if board["hand_size"] < 10 else 1
    Match(4, seed=5, backend=backend, row_choice=row_choice, rounds=rounds, **board).play()


def placed_at_once(table, seat, card, **how):
    """What the reference does with this card, in the terms of an Outlook."""
    trial = table.trial(seat, card, **how)
    value = trial.value(seat)
    fitting = trial.row_for(value)
    row = trial.cheapest_row() if fitting is None else fitting
    unseen = sorted(set(range(1, table.cards + 1)) - table.seen() - set(table.hands[seat]))
    low, high = sorted([value, table.rows[row][-1] if table.rows[row] else 0])
    trial.place(seat, row)
    return {
        "row": row,
        "too_low": fitting is None,
        "cost": sum(total(cards) for *_, cards in trial.takes),
        "row_length": len(table.rows[row]),
        "row_bullheads": total(table.rows[row]),
        "room": table.capacity(row) - len(table.rows[row]),
        "gap": 0 if fitting is None else sum(low < other < high for other in unseen),
        "below": bisect_left(unseen, value),
    }


def compare_outlook(outlook, index, slot, expected):
    assert {name: getattr(outlook, name)[index, slot] for name in expected} == expected


@pytest.mark.parametrize(
    "rules",
    [{"variant": variant, "players": 5} for variant in VARIANTS]
    + [{"variant": "buffalo", "players": 2}, *ODD_BOARDS[1:4]],
    ids=lambda rules: "-".join(map(str, rules.values())),
)
def test_the_outlook_is_what_happens(rules):
    match = Match(10, seed=6, **rules)
    nothing = {"row": -1, "too_low": False, "cost": 0}
    while min(match.games) < 1:
        view = match.view
        for index, (table, seat) in enumerate(zip(match.tables, view.seat.tolist(), strict=True)):
            for slot, card in enumerate(view.hand[index].tolist()):
                expected = placed_at_once(table, seat, card) if card and table.rows else nothing
                compare_outlook(view.outlook, index, slot, expected)
                if match.rules.variant == "flip":
                    allowed = (card, True) in table.card_options(seat).values()
                    expected = placed_at_once(table, seat, card, flip=True) if allowed else nothing
                    compare_outlook(view.flipped_outlook, index, slot, expected)
        match.random_step()
