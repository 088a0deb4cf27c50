"""The engine and the plain-Python reference agree at every step of seeded random play."""

from bisect import bisect_left

import pytest

from support.match import Match
from support.reference import VARIANTS, total

PLAYERS = dict.fromkeys(VARIANTS, range(2, 11)) | {"pro": range(2, 7), "buffalo": range(1, 7)}
ODD_BOARDS = [
    {"players": 2, "cards": 3, "rows": 1, "row_size": 1, "hand_size": 1},
    {"players": 2, "cards": 12, "rows": 2, "row_size": 2, "hand_size": 3},
    {"players": 5, "cards": 40, "rows": 3, "row_size": 1, "hand_size": 6},
    {"players": 10, "cards": 104, "rows": 1, "row_size": 10, "hand_size": 7},
    {"players": 6, "cards": 104, "rows": 8, "row_size": 3, "hand_size": 16},
    {"players": 2, "cards": 104, "rows": 2, "row_size": 10, "hand_size": 51},
]


@pytest.mark.parametrize("row_choice", ["agent", "cheapest"])
@pytest.mark.parametrize(
    ("variant", "players"),
    [(variant, players) for variant in VARIANTS for players in PLAYERS[variant]],
)
def test_every_player_count(variant, players, row_choice):
    rules = {"variant": variant, "players": players, "row_choice": row_choice}
    Match(6, seed=players + 20 * len(row_choice), **rules).play()


@pytest.mark.parametrize("variant", VARIANTS)
def test_many_tables_in_different_phases(variant):
    players = 6 if variant == "buffalo" else 4
    match = Match(37, seed=1, variant=variant, players=players)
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
@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "buffalo"])
def test_longer_games(variant, length, reward):
    Match(4, seed=2, reward=reward, variant=variant, players=3, **length).play()


def test_the_full_game_to_66():
    Match(4, seed=3, reward="win", players=5, target=66).play()


@pytest.mark.parametrize("reward", ["penalty", "win"])
@pytest.mark.parametrize("players", [2, 3])
def test_the_teams_other_rewards(players, reward):
    Match(6, seed=4, reward=reward, variant="buffalo", players=players).play()


@pytest.mark.parametrize("row_choice", ["agent", "cheapest"])
@pytest.mark.parametrize("board", ODD_BOARDS, ids=lambda board: "-".join(map(str, board.values())))
def test_odd_boards(board, row_choice):
    rounds = 2 if board["hand_size"] < 10 else 1
    Match(4, seed=5, row_choice=row_choice, rounds=rounds, **board).play()


def placed_at_once(table, seat, card, **how):
    """What the reference does with this card, in the terms of an Outlook."""
    trial = table.trial(seat, card, **how)
    value = trial.value(seat)
    fitting = trial.row_for(value)
    row = trial.cheapest_row() if fitting is None else fitting
    unseen = sorted(set(range(1, table.cards + 1)) - table.seen() - set(table.hands[seat]))
    cards = table.rows[row] or [0]
    at_front = isinstance(table, VARIANTS["two_ended"]) and value < cards[0]
    low, high = sorted([value, cards[0 if at_front else -1]])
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
