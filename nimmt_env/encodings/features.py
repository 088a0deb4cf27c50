"""The default observation: facts about each card in hand, the rows and the table.

The layout is fixed. It has the same width at every table size, and seats are own seat first.
"""

from collections.abc import Iterator

import numpy as np

from nimmt_env.encodings.pieces import Piece
from nimmt_env.engine.cards import BULLHEADS
from nimmt_env.engine.rules import SETUPS
from nimmt_env.engine.state import Phase
from nimmt_env.play.outlooks import Outlook
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array


def features(view: View) -> Iterator[Piece]:
    rules, game, hand = view.rules, view._game, view.hand
    yield Piece("held", hand > 0, 1, "by slot, there is a card")
    yield Piece("hand", hand, rules.cards, "its number")
    yield Piece("bullheads", BULLHEADS.take(hand.T).T, 7, "its bullheads")
    yield from _outlook("", view, view.outlook)
    yield Piece("row_ends", view.row_ends, rules.cards, "by row, its last card")
    yield Piece("row_lengths", view.row_lengths, rules.row_width, "its number of cards")
    yield Piece("row_bullheads", view.row_bullheads, 30, "its bullheads")
    cheapest = (view.cheapest_row == np.arange(rules.rows)[:, None]).T
    yield Piece("cheapest", cheapest, 1, "it is the first cheapest")
    yield Piece("revealed", _seats(view, view.revealed), rules.cards, "by seat, its revealed card")
    yield Piece("scores", _seats(view, view.scores), 100, "its score")
    yield Piece("players", np.full(len(view), rules.players), 10, "the number of players")
    yield Piece("turn", view.turn, rules.hand_size, "turns finished this round")
    yield Piece("round", view.round, 20, "rounds finished")
    choosing = view.legal[:, rules.hand_size : rules.hand_size + rules.rows].any(axis=1)
    yield Piece("choosing", choosing & (view.phase == Phase.ROW), 1, "this seat must take a row")

    for name, fact in view._facts.items():
        values = _seats(view, view.extras[name]) if fact.by == "seat" else view.extras[name]
        yield Piece(name, values, fact.top, fact.meaning)
    if "queue" in game.pieces:
        yield Piece("queue", _seats(view, view.queue), 10, "by seat, when its card is placed")
    if "known_hands" in game.pieces:
        known = view.known_hands[:, :, : game.known_cards]
        known = _widen(known, SETUPS[rules.variant].players[-1])
        yield Piece("known_hands", known, rules.cards, "by seat, cards known to be held")
    if "flips" in game.pieces:
        yield Piece("flip_hand", view.flipped_hand, rules.cards, "by slot, its value if flipped")
        yield from _outlook("flip_", view, view.flipped_outlook)
    if "rows" in game.pieces:
        yield Piece("rows", view.rows, rules.cards, "every card in the rows")


def _outlook(prefix: str, view: View, outlook: Outlook) -> Iterator[Piece]:
    rules = view.rules
    for name, values, top, meaning in (
        ("too_low", outlook.too_low, 1, "no row accepts it"),
        ("row", outlook.row + 1, rules.rows, "the row it goes to, from 1; the cheapest if too low"),
        ("room", outlook.room, rules.row_width, "how many more cards that row holds"),
        ("at_stake", outlook.row_bullheads, 15, "that row's bullheads"),
        ("cost", outlook.cost, 10, "the bullheads it takes if placed at once"),
        ("gap", outlook.gap, 25, "unseen cards between that row's end and it"),
        ("below", outlook.below, rules.cards, "unseen cards below it"),
    ):
        yield Piece(prefix + name, values, top, meaning)


def _seats(view: View, values: Array) -> Array:
    """Ten seats wide. The buffalo is always the tenth."""
    wide = _widen(values[:, : view.rules.players], 10)
    if values.shape[1] > view.rules.players:
        wide[:, -1] = values[:, -1]
    return wide


def _widen(values: Array, seats: int) -> Array:
    wide = np.zeros((len(values), seats, *values.shape[2:]), values.dtype, order="F")
    wide[:, : values.shape[1]] = values
    return wide
