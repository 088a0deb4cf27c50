"""The default observation: facts about each card in hand, the rows and the table.

The layout is fixed. It has the same width at every table size, and seats are own seat first.
"""

from collections.abc import Iterator

import numpy as np

from nimmt_env.encodings.pieces import Piece
from nimmt_env.engine.cards import BULLHEADS
from nimmt_env.engine.state import Phase
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array


def features(view: View) -> Iterator[Piece]:
    """It reads the bytes behind the View's fields, which spares widening and narrowing them."""
    rules, game, state = view.rules, view._game, view._state
    hand = state.hands[0]
    yield Piece("held", hand.T > 0, 1, "by slot, there is a card")
    yield Piece("hand", hand.T, rules.cards, "its number")
    yield Piece("bullheads", BULLHEADS.take(hand).T, 7, "its bullheads")
    yield from _outlook("", view, hand)
    yield Piece("row_ends", state.ends.T, rules.cards, "by row, its last card")
    yield Piece("row_lengths", state.lengths.T, rules.row_width, "its number of cards")
    yield Piece("row_bullheads", state.heads.T, 30, "its bullheads")
    yield Piece("cheapest", game.cheapest(state).T, 1, "it is the first cheapest")
    yield Piece(
        "revealed", _seats(view, state.revealed.T), rules.cards, "by seat, its revealed card"
    )
    yield Piece("scores", _seats(view, state.scores.T), 100, "its score")
    yield Piece("players", np.full(len(view), rules.players, np.uint8), 10, "the number of players")
    yield Piece("turn", state.turn, rules.hand_size, "turns finished this round")
    yield Piece("round", state.round, 20, "rounds finished")
    choosing = state.deciding[0] & (state.phase == Phase.ROW)
    yield Piece("choosing", choosing, 1, "this seat must take a row")

    for name, fact in view._facts.items():
        values = _seats(view, fact.values.T) if fact.by == "seat" else fact.values.T
        yield Piece(name, values, fact.top, fact.meaning)
    if "queue" in game.pieces:
        yield Piece("queue", _seats(view, view.queue), 10, "by seat, when its card is placed")
    if "known_hands" in game.pieces:
        known = view.known_hands[:, :, : game.known_cards]
        known = _widen(known, game.setup.players[-1])
        yield Piece("known_hands", known, rules.cards, "by seat, cards known to be held")
    if "flips" in game.pieces:
        flipped = game.flipped_hand(state)
        yield Piece("flip_hand", flipped.T, rules.cards, "by slot, its value if flipped")
        yield from _outlook("flip_", view, flipped)
    if "rows" in game.pieces:
        yield Piece("rows", view.rows, rules.cards, "every card in the rows")


def _outlook(prefix: str, view: View, cards: Array) -> Iterator[Piece]:
    rules, outlook = view.rules, view._outlook(cards)
    row = (outlook.row + 1).view(np.uint8)
    for name, values, top, meaning in (
        ("too_low", outlook.too_low, 1, "no row accepts it"),
        ("row", row, rules.rows, "the row it goes to, from 1; the cheapest if too low"),
        ("room", outlook.room, rules.row_width, "how many more cards that row holds"),
        ("at_stake", outlook.row_bullheads, 15, "that row's bullheads"),
        ("cost", outlook.cost, 10, "the bullheads it takes if placed at once"),
        ("gap", outlook.gap, 25, "unseen cards between that row's end and it"),
        ("below", outlook.below, rules.cards, "unseen cards below it"),
    ):
        yield Piece(prefix + name, values.T, top, meaning)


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
