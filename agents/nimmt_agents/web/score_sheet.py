"""Working out a real table's sheet, from the top to the first spot that needs an answer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nimmt_agents.web.forms import Deal, Entry, Sheet, Turn
from nimmt_env import Event, Phase, Rules, Seat, View, rebuild_view, seat_names
from nimmt_env.plumbing import whole

Numbers = tuple[int, ...]
_MAX_TOTAL = 9999


class Moment(NamedTuple):
    """After a deal, a turn's cards or a row choice."""

    view: View
    events: list[Event]  # that it led to


class Line(NamedTuple):
    """What came of an entry."""

    totals: Numbers
    paid: Numbers  # bullheads, by seat
    choice: tuple[int, int | None] | None  # the card that fitted no row, and the row that it took


class Spot(NamedTuple):
    """Where the sheet stops. If no entry of the `part` is there, one is to be inserted."""

    entry: int
    part: str  # "deal", "turn", "row" or "totals"
    problem: str = ""  # or it is only waiting to be filled in


class _Round(NamedTuple):
    """What `rebuild_view` takes."""

    rules: Rules
    round: int
    corrections: Numbers  # to scores of 0, since a total in mid-round may be beyond the target
    turn: int = 0
    hand: Numbers = ()
    opening: tuple[int | Numbers, ...] = ()
    moves: tuple[Numbers | str, ...] = ()


@lru_cache(2048)  # each request repeats the last, but for one entry
def _rebuilt(so_far: _Round) -> Moment:
    events: list[Event] = []
    return Moment(rebuild_view(**so_far._asdict(), watch=events.append), events)


class ScoreSheet:
    """Bad players or a bad target raise ValueError. A bad entry is only the `spot`."""

    def __init__(self, sheet: Sheet, base: Rules) -> None:
        (self._target,) = _numbers([sheet.target], "target")
        self.rules = replace(base, players=len(sheet.names), target=self._target)
        self.names = seat_names(self.rules, sheet.names)
        self.totals = self._scores(sheet.scores)
        self.moments: list[Moment] = []
        self.lines: list[Line] = []
        self.spot: Spot | None = None  # when the game is over
        self._round, self._told, self._part = _Round(self.rules, -1, ()), 0, ""
        self._follow(sheet.entries)

    @property
    def phase(self) -> int:
        return int(self.moments[-1].view.phase[0] if self.moments else Phase.ROUND_OVER)

    @property
    def chooser(self) -> tuple[int, int] | None:
        """The seat and the card that fits no row."""
        if self.phase != Phase.ROW:
            return None
        seat = Seat(self.moments[-1].view)
        return seat.queue.index(1), seat.revealed[seat.queue.index(1)]

    def _follow(self, entries: Sequence[Entry]) -> None:
        for index, entry in enumerate([*entries, None]):
            if self.phase == Phase.OVER and (entry is None or entry.draft):
                return
            try:
                if self._enter(entry):
                    continue
                self.spot = Spot(index, self._part)
            except ValueError as error:
                self.spot = Spot(index, self._part, str(error))
            return

    def _enter(self, entry: Entry | None) -> bool:
        """Is it complete? Meanwhile `_part` says which part of it is being read."""
        self._part, number = "turn" if self.phase == Phase.PLAY else "deal", self._round.round + 1
        if entry and self.phase == Phase.OVER:
            self._part = entry.kind
            raise ValueError(
                f"The game ended with round {number}, since someone reached {self._target}. "
                "Remove what follows, or change the scores or the target."
            )
        if isinstance(entry, Turn) and self._part == "deal":
            self._part = "turn"
            raise ValueError("The round has had all its turns. Remove the one that is too many.")
        if isinstance(entry, Deal) and self._part == "turn" and not entry.draft:
            raise ValueError(f"Round {number} lacks a turn. Enter it here, or insert it above.")
        if entry is None or entry.draft:
            return False
        choice = None
        if isinstance(entry, Deal):
            self._deal(entry)
        else:
            self._move(_numbers(entry.cards, "card"))
            if chooser := self.chooser:
                self._part, given = "row", entry.choice
                if not given or given.draft or given.card != chooser[1]:
                    return False
                self._move(given.row)
                placed = next(each for each in self.moments[-1].events if each.too_low)
                choice = given.card, placed.row
        paid = np.subtract(self._shown, self.totals)
        self._part = "totals"
        self._correct(entry.totals)
        self.totals = self._shown
        self.lines.append(Line(self.totals, tuple(paid.tolist()), choice))
        return True

    @property
    def _shown(self) -> Numbers:
        return tuple(self.moments[-1].view.scores[0].tolist())

    def _deal(self, deal: Deal) -> None:
        rows = [_numbers([*filter(str.strip, row)] or [""], "card") for row in deal.rows]
        opening = tuple(rows) if deal.turn else sum(rows, ())
        if not deal.turn and max(self.totals) >= self._target:
            raise ValueError(
                f"Someone has reached {self._target}, so no round begins. Change the scores or the "
                "target, or join at a later turn."
            )
        start = self.rules, self._round.round + 1, self.totals
        self._reach(_Round(*start, deal.turn, _numbers(deal.hand, "card"), opening), told=0)

    def _move(self, move: Numbers | str) -> None:
        so_far = self._round
        self._reach(so_far._replace(moves=(*so_far.moves, move)), len(_rebuilt(so_far).events))

    def _reach(self, so_far: _Round, told: int) -> None:
        """`told` of its events belong to the earlier moments."""
        view, events = _rebuilt(so_far)
        self._round, self._told = so_far, told
        self.moments.append(Moment(view, events[told:]))

    def _correct(self, typed: Sequence[str]) -> None:
        """The last moment is played again, since other totals may end the game, or prolong it."""
        if any(map(str.strip, typed)):
            pairs = zip(typed, self._shown, strict=False)
            totals = self._scores([text.strip() or str(shown) for text, shown in pairs])
            corrections = np.add(self._round.corrections, totals) - self._shown
            self.moments.pop()
            self._reach(self._round._replace(corrections=tuple(corrections.tolist())), self._told)

    def _scores(self, typed: Sequence[str]) -> Numbers:
        if len(scores := _numbers(typed, "score")) != self.rules.players:
            raise ValueError(f"Give a score for each of the {self.rules.players} players.")
        for name, score in zip(self.names, scores, strict=True):
            whole(f"The score of {name}", score, 0, _MAX_TOTAL)
        return scores


def _numbers(typed: Sequence[str], what: str) -> Numbers:
    for text in typed:
        if not text.strip():
            raise ValueError(f"A {what} is missing. Fill in every box.")
        if not text.strip().isdecimal():
            raise ValueError(f"{text.strip()!r} is no {what}. Type its number in digits.")
    return tuple(map(int, typed))
