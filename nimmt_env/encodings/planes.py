"""The raw observation: cards and the round's whole public history, with nothing derived.

The layout is fixed. A plane has one entry per card, from card 1. Seats are own seat first.
"""

from collections.abc import Iterator

import numpy as np

from nimmt_env.encodings.pieces import Piece
from nimmt_env.engine.state import Phase
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array


def planes(view: View) -> Iterator[Piece]:
    rules, history = view.rules, view.history

    def plane(cards: Array, numbered: bool = False) -> Array:
        """Mark each card on the last axis: with 1, or with its place from 1."""
        marks = np.zeros((*cards.shape[:-1], rules.cards + 1), np.uint8)
        places = np.arange(1, cards.shape[-1] + 1) if numbered else 1
        np.put_along_axis(marks, cards, places, axis=-1)
        return marks[..., 1:]

    width, played = rules.row_width, history.played.transpose(0, 2, 1)
    yield Piece("hand", plane(view.hand), 1, "the card is in hand")
    yield Piece("rows", plane(view.rows, True), width, "by row, the card's place in it from 1")
    yield Piece("opening", plane(history.opening, True), width, "likewise, as the round began")
    yield Piece("played", plane(played, True), rules.hand_size, "by seat, the card's turn from 1")
    yield Piece("took", history.took, 1, "by turn, seat and row, that seat took that row")
    yield Piece("revealed", view.revealed, rules.cards, "by seat, its revealed card")
    yield Piece("queue", view.queue, rules.seats, "when that card is placed")
    yield Piece("scores", view.scores, 255, "its score")
    yield Piece("round", view.round, 255, "rounds finished")
    yield Piece("phase", view.phase[:, None] == np.arange(Phase.SPECIAL + 1), 1, "the phase")
    for name, fact in view._game.facts(view._state).items():
        yield Piece(name, view.extras[name], fact.top, fact.meaning)
    if view._game.known_cards:
        yield Piece("known_hands", plane(view.known_hands), 1, "by seat, the card is known held")
