"""The View of a game that is played elsewhere, from what one seat has seen of it."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from nimmt_env.engine.position import items
from nimmt_env.engine.rules import ROW_NAMES, Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.play.events import Watch, reporting
from nimmt_env.play.seat import Seat
from nimmt_env.play.tables import Tables, View
from nimmt_env.plumbing import Array, plural, revised, whole

_MOST = 10**6  # rounds, and bullheads of a correction
_OPTIONS = ("seat", "scores", "round", "turn", "corrections", "rules", "watch")


def rebuild_view(
    hand: Sequence[int],
    opening: Sequence[int | Sequence[int]],
    moves: Sequence[Sequence[int] | str] = (),
    *,
    seat: int = 0,
    scores: Sequence[int] | None = None,
    round: int = 0,
    turn: int = 0,
    corrections: Sequence[int] | None = None,
    rules: Rules | None = None,
    watch: Watch | None = None,
    **fields: Any,
) -> View:
    """What `seat` knows after `moves`, in a round that began with `hand` and the `opening` cards.

    A move is a turn's revealed cards by seat, or the letter of the row that a too-low card took.
    `scores` are by seat, as the round began. After the last turn, it is the View of `observe`.
    To join at a later `turn`, give the hand, the rows as lists and the scores as they are then.
    `corrections` are added to the scores, as when those on paper turn out to differ.
    """
    rules = revised(Rules, rules, fields, _OPTIONS)
    if rules.actions.keys() - {"card", "row", "wait"}:
        raise ValueError(
            f"The {rules.variant} variant has other moves than cards and rows, so its View cannot "
            "be rebuilt. Use a variant without them, such as classic."
        )
    seat, moves = whole("seat", seat, 0, rules.players - 1), items("moves", moves)
    seen = _SeenCards(rules, seat, hand, opening, whole("turn", turn, 0, rules.hand_size - 1))
    moves = [move if isinstance(move, str) else seen.turn(move) for move in moves]
    position = seen.position() | ({} if scores is None else {"scores": scores})
    tables = Tables.from_position(position, seed=0, rules=rules, backend="numpy")
    tables._state.round[...] = whole("round", round, 0, (rules.last_round or _MOST) - 1)
    if corrections is not None:
        given = items("corrections", corrections, rules.seats)
        tables._state.scores[:, 0] += [whole("A correction", n, -_MOST, _MOST) for n in given]
    report, ended = reporting(watch), list[State]()
    for move in moves:
        if ended:
            raise ValueError(f"The round is over, so {move!r} cannot follow. Begin the next one.")
        actions = _actions(tables, move)[None]
        tables._engine.step(actions, None, report, lambda _, state: ended.append(state))
    return View(ended[0], seat) if ended else tables.view(seat)


class _SeenCards:
    """Where each card of the round has turned up. None can turn up twice."""

    def __init__(self, rules: Rules, seat: int, hand: Any, opening: Any, first: int) -> None:
        self._rules, self._seat, self._first = rules, seat, first
        self._where: dict[int, str] = {}
        self._turns: list[list[int]] = []
        self._hand = self._cards("your hand", hand, rules.hand_size - first)
        self._note(self._hand, "in your hand")
        if first:
            rows = [items("a row", row) for row in items("opening", opening, rules.rows)]
            self._rows = [self._cards("a row", row, len(row)) for row in rows]
        else:
            self._rows = [[card] for card in self._cards("the opening rows", opening, rules.rows)]
        self._note([*chain(*self._rows)], "in the rows" if first else "in the opening rows")

    def _cards(self, what: str, given: Any, count: int) -> list[int]:
        cards = [
            whole(f"A card in {what}", card, 1, self._rules.deck) for card in items(what, given)
        ]
        if len(cards) != count:
            raise ValueError(f"Give {plural(count, 'card')} for {what}, not {len(cards)}.")
        return cards

    def _note(self, cards: list[int], where: str) -> None:
        for card in cards:
            if earlier := self._where.get(card):
                places = f"{where} twice" if earlier == where else f"{earlier}, and also {where}"
                raise ValueError(f"Card {card} is {places}. The deck has only one: check both.")
            self._where[card] = where

    def turn(self, given: Any) -> list[int]:
        if (number := self._first + len(self._turns) + 1) > self._rules.hand_size:
            raise ValueError(f"A round has {plural(number - 1, 'turn')}. Begin the next one.")
        if np.ndim(given) == 0:
            raise TypeError(f"A move is a list of cards or a row's letter, but got {given!r}.")
        cards = self._cards(f"turn {number}", given, self._rules.players)
        held = sorted(set(self._hand) - {turn[self._seat] for turn in self._turns})
        if (own := cards[self._seat]) not in held:
            raise ValueError(
                f"You do not hold card {own} in turn {number}. "
                f"Play one of {', '.join(map(str, held))}."
            )
        others = cards[: self._seat] + cards[self._seat + 1 :]
        self._note(others, f"among the others' cards of turn {number}")
        self._turns.append(cards)
        return cards

    def position(self) -> dict[str, Any]:
        """Any unseen cards will do for those that the others have yet to play."""
        rules = self._rules
        spare = (card for card in range(1, rules.deck + 1) if card not in self._where)
        hands = [[turn[seat] for turn in self._turns] for seat in range(rules.players)]
        hands[self._seat] = self._hand
        hands = [[*hand, *islice(spare, len(self._hand) - len(hand))] for hand in hands]
        return {"rows": self._rows, "hands": hands}


def _actions(tables: Tables, move: list[int] | str) -> Array:
    turn = tables.turn[0] + 1
    if tables.phase[0] == Phase.PLAY:
        if isinstance(move, str):
            raise ValueError(f"No row is to be chosen before turn {turn}: leave out {move!r}.")
        return (tables.hands[0] == np.array(move)[:, None]).argmax(axis=1)
    chooser = Seat(tables.view(tables.deciding[0].argmax()))
    if not isinstance(move, str):
        raise ValueError(
            f"Card {chooser.revealed[0]} of turn {turn} fits no row. Give the row that it took, "
            f"one of {', '.join(ROW_NAMES[: tables.rules.rows])}, before the next turn."
        )
    return np.full(tables.rules.players, chooser.parse(move))
