"""Events: what a step did, card by card, as the engine reports it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from nimmt_env.engine.journal import Entry
from nimmt_env.engine.rules import ROW_NAMES, moves_of
from nimmt_env.engine.state import State
from nimmt_env.engine.variants import game_of
from nimmt_env.play.moves import Move, move_of, word
from nimmt_env.plumbing import plural
from nimmt_env.render import Drawing
from nimmt_env.render.scene import row_names, seat_names, standings

if TYPE_CHECKING:
    from rich.text import Text


@dataclass(frozen=True, kw_only=True)
class Event:
    """One thing that happened at a table. Seats are the table's own numbers.

    `kind` is "reveal", "place", "move" for any decision but the cards, "round_over" if another
    round follows, or "game_over".
    """

    kind: str
    table: int  # its index among the tables that were stepped
    seat: int | None = None  # who placed or moved
    action: int | None = None  # of a move, in the slot encoding
    cards: tuple[int, ...] = ()  # revealed, by seat,
    values: tuple[int, ...] = ()  # and what they count as
    card: int | None = None  # that went to a row,
    value: int | None = None  # what it counted as,
    row: int | None = None  # that row,
    end: str | None = None  # its "front" or "back", where rows grow at both ends,
    too_low: bool = False  # and whether it had to take it, since it fitted none
    took: tuple[int, ...] = ()  # the rows taken,
    taker: int | None = None  # by whom,
    bullheads: int = 0  # and what that cost
    marker: int | None = None  # the row that the marker or the cow moved to
    _after: State = field(repr=False, compare=False)
    _before: State | None = field(default=None, repr=False, compare=False)

    @property
    def scores(self) -> list[int]:
        """By seat, just after it."""
        return self._after.scores[:, 0].tolist()

    @property
    def reason(self) -> str:
        """Why its rows were taken, in words. Empty if none was."""
        if self.taker is None:
            return ""
        card, hints = self.card, game_of(self._after.rules).hints(self._after)
        said = []
        if self.too_low:
            flipped = f", as {self.value}," * (self.value != card)
            said.append(f"The {card}{flipped} fits no row, so it must take one.")
        elif self.row in self.took:
            said.append(f"The row is full, so the {card} takes it.")
        if (trampled := [row for row in self.took if row != self.row]) and hints.cow is not None:
            said.append(f"The cow landed on the full {row_names(trampled)}.")
        if self.taker < self._after.rules.players:
            said.append(hints.team_note)
        return " ".join(filter(None, said))

    @property
    def move(self) -> Move | None:
        if self._before is None or self.action is None:
            return None
        return move_of(self._before.rules, self.action, self._before.hands[self.seat, :, 0])

    def draw(self, seat: int | None = None, names: Sequence[str] | None = None) -> Drawing:
        """The table just after it, as `Tables.draw` shows one."""
        return Drawing(self._after, 0, seat, names)

    def text(self, names: Sequence[str] | None = None) -> "Text":
        """One line of commentary; empty for a move that the next event tells well enough."""
        from rich.text import Text

        names, game = seat_names(self._after.rules, names), game_of(self._after.rules)
        if self.kind == "reveal":
            order = self._after.order[:, 0].argsort().tolist()
            cards = (self._card(self.cards[seat], self.values[seat]) for seat in order)
            return Text("Revealed: ") + Text(", ").join(cards)
        if self.seat is None:
            return Text(self._result(names), "bold")
        words = Text.assemble(*self._action_words(self.seat, names))
        if self.taker is not None:
            words += " and" if self.taker == self.seat else f"; {names[self.taker]}"
            what = f"took {row_names(self.took)}:" if self.took else "paid"
            taken = f" {what} {plural(self.bullheads, 'bullhead')}"
            words.append(taken, "bold red")
        if self.marker is not None:
            words += f"; the {game.marker_moved} to row {ROW_NAMES[self.marker]}"
        return words

    def _action_words(self, seat: int, names: list[str]) -> "list[str | Text]":
        if self._before is None or self.action is None:
            card = self._card(self.card or 0, self.value)
            where = f"at the {self.end} of" if self.end else "in"
            return [f"{names[seat]} placed ", card, f" {where} row {ROW_NAMES[self.row or 0]}"]
        kind, value = move = word(self._before, 0, seat, self.action)
        if not (telling := game_of(self._before.rules).telling(self._before, move)):
            return []
        if isinstance(value, int) and kind == "player":
            value = names[value]
        elif kind == "draft" or moves_of(self._before.rules).get(kind, ()) is None:
            value = self._card(value)
        elif value is not None:
            value = str(value)
        opening, blank, closing = telling.partition("{}")
        return [f"{names[seat]} {opening}", (blank and value) or "", closing]

    def _result(self, names: list[str]) -> str:
        over = self.kind == "game_over"
        listed = standings(self._after.rules, names, self.scores, over)
        round_over = f"Round {self._after.round.item() + 1} is over: {listed}"
        return f"Game over, {listed}" if over else round_over

    def _card(self, printed: int, value: int | None = None) -> "Text":
        from nimmt_env.render.text import card

        rules = self._after.rules
        how = "flipped to" if "flip" in rules.actions else "counting as"
        return card(rules, printed) + ("" if value in (None, printed) else f" {how} {value}")


Watch = Callable[[Event], object]


def reporting(watch: Watch | None) -> Callable[[list[Entry]], object] | None:
    """What `Engine.step` takes, to have `watch` called with each Event."""
    if watch is None:
        return None
    if not callable(watch):
        raise TypeError(f"watch must be a function, such as events.append, but got {watch!r}.")
    return lambda entries: [watch(Event(**entry)) for entry in entries]
