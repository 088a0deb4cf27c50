"""The numpy engine beside the plain-Python reference, compared after every step."""

import numpy as np
import pytest

from nimmt_env import BatchEnv
from support.reference import SPECIALS, new_table, total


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
        case "two_ended":
            return {"row_starts": [row[0] for row in table.rows]}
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

    def __init__(self, tables, seed=0, position=None, reward=None, backend="numpy", **rules):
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
