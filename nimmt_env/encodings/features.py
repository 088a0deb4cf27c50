"""The default observation: facts about each card in hand, the rows and the table.

The layout is fixed. It has the same width at every table size, and seats are own seat first.
"""

from collections.abc import Iterator

import numpy as np

from nimmt_env.backends import run
from nimmt_env.encodings.pieces import Piece, PieceEncoder, batch_first
from nimmt_env.engine import board
from nimmt_env.engine.state import Phase, State
from nimmt_env.play import counting, outlooks
from nimmt_env.play.tables import View, a_view
from nimmt_env.plumbing import Array


class Features(PieceEncoder):
    def __init__(self) -> None:
        super().__init__(_of_view)

    def numbers(self, view: View) -> Array:
        return batch_first(run(numbers, a_view(view)._state))


def numbers(state: State) -> Array:
    """(features, tables) bytes of seat 0, whose `state` hides what it may not know."""
    capped = (np.minimum(each.values, np.uint8(each.top)) for each in _pieces(state))
    return np.concatenate([counting.flat(each).astype(np.uint8) for each in capped])


def _of_view(view: View) -> Iterator[Piece]:
    for piece in _pieces(view._state):
        yield piece._replace(values=np.moveaxis(piece.values, -1, 0))


def _pieces(state: State) -> Iterator[Piece]:
    """With the table axis last."""
    rules, game, hand = state.rules, state.variant, state.hands[0]
    yield Piece("held", hand > 0, 1, "by slot, there is a card")
    yield Piece("hand", hand, rules.cards, "its number")
    yield Piece("bullheads", board.bullheads(state, hand), _top(state, 7), "its bullheads")
    yield from _outlook("", state, outlooks.hand_outlook(state))
    yield Piece("row_ends", state.ends, rules.cards, "by row, its last card")
    yield Piece("row_lengths", state.lengths, rules.row_width, "its number of cards")
    yield Piece("row_bullheads", state.heads, _top(state, 30), "its bullheads")
    yield Piece("cheapest", game.cheapest(state), 1, "it is the first cheapest")
    revealed = _seats(state, state.revealed)
    yield Piece("revealed", revealed, rules.cards, "by seat, its revealed card")
    yield Piece("scores", _seats(state, state.scores), _top(state, 100), "its score")
    yield Piece("players", state.zeros() + rules.players, 10, "the number of players")
    yield Piece("turn", state.turn, rules.hand_size, "turns finished this round")
    yield Piece("round", state.round, 20, "rounds finished")
    choosing = state.deciding[0] & (state.phase == Phase.ROW)
    yield Piece("choosing", choosing, 1, "this seat must take a row")

    for name, fact in game.facts(state).items():
        values = _seats(state, fact.values) if fact.by == "seat" else fact.values
        yield Piece(name, values, fact.top, fact.meaning)
    if "queue" in game.pieces:
        queue = _seats(state, counting.queue(state))
        yield Piece("queue", queue, 10, "by seat, when its card is placed")
    if "known_hands" in game.pieces:
        known = _widen(counting.known_hands(state)[:, : game.known_cards], game.setup.players[-1])
        yield Piece("known_hands", known, rules.cards, "by seat, cards known to be held")
    if "flips" in game.pieces:
        flipped = game.flipped_hand(state)
        yield Piece("flip_hand", flipped, rules.cards, "by slot, its value if flipped")
        yield from _outlook("flip_", state, outlooks.flipped_outlook(state))
    if "rows" in game.pieces:
        yield Piece("rows", state.rows, rules.cards, "every card in the rows")


def _outlook(prefix: str, state: State, outlook: outlooks.Outlook) -> Iterator[Piece]:
    rules, row = state.rules, (outlook.row + 1).view(np.uint8)
    for name, values, top, meaning in (
        ("too_low", outlook.too_low, 1, "no row accepts it"),
        ("row", row, rules.rows, "the row it goes to, from 1; the cheapest if too low"),
        ("room", outlook.room, rules.row_width, "how many more cards that row holds"),
        ("at_stake", outlook.row_bullheads, _top(state, 15), "that row's bullheads"),
        ("cost", outlook.cost, _top(state, 10), "the bullheads it takes if placed at once"),
        ("gap", outlook.gap, 25, "unseen cards between that row's end and it"),
        ("below", outlook.below, rules.cards, "unseen cards below it"),
    ):
        yield Piece(prefix + name, values, top, meaning)


def _top(state: State, usual: int) -> int:
    """Of some bullheads. It grows with the cards' values, where those are above the printed 7."""
    return min(max(usual, -(-usual * int(state.rules.card_bullheads.max()) // 7)), 255)


def _seats(state: State, values: Array) -> Array:
    """Ten seats wide. The buffalo is always the tenth."""
    wide = _widen(values[: state.rules.players], 10)
    if len(values) > state.rules.players:
        wide[-1] = values[-1]
    return wide


def _widen(values: Array, seats: int) -> Array:
    wide = np.zeros_like(values, shape=(seats, *values.shape[1:]))
    wide[: len(values)] = values
    return wide
