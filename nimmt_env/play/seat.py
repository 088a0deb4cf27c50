"""One entry of a View, in plain Python: for simple bots, text agents and people."""

from collections.abc import Callable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from nimmt_env.engine.variant import Word
from nimmt_env.play import moves, sampling
from nimmt_env.play.knowledge import Knowledge
from nimmt_env.play.tables import View, a_view
from nimmt_env.plumbing import unknown
from nimmt_env.render import Drawing
from nimmt_env.render.scene import seat_names

_FIELDS = [
    name
    for kind in reversed(Knowledge.__mro__)
    for name, member in vars(kind).items()
    if isinstance(member, cached_property) and not name.startswith("_")
]
_PADDED = ("hand", "rows", "known_hands")
Names = Sequence[str] | None


class Seat:
    """One entry of a View as Python lists and ints, with the same field names.

    `hand`, `rows` and `known_hands` hold only cards, with no zeros for padding.
    """

    def __init__(self, view: View, entry: int = 0, rng: np.random.Generator | None = None) -> None:
        self._view, self._entry, self._rng = a_view(view), entry, rng
        self.rules = view.rules
        self.seat = int(view.seat[entry])

    def __getattr__(self, name: str) -> Any:
        if name not in _FIELDS:
            own = [each for each in vars(Seat) if not each.startswith("_")]
            known = ["rules", "seat", *_FIELDS, *own]
            raise AttributeError(unknown("field of a seat", name, known))
        value = self._field(name, SimpleNamespace)
        setattr(self, name, value)
        return value

    def _field(self, name: str, group: Callable[..., Any]) -> Any:
        value = getattr(self._view, name)
        if not isinstance(value, np.ndarray):  # a dict or a dataclass of arrays
            parts, group = (value, dict) if isinstance(value, dict) else (vars(value), group)
            return group(**{key: part[self._entry].tolist() for key, part in parts.items()})
        value = value[self._entry].tolist()
        if name in _PADDED:
            return _cards(value) if name == "hand" else [_cards(each) for each in value]
        return value

    @cached_property
    def rng(self) -> np.random.Generator:
        """The generator that the agent was given, so that a seeded run repeats."""
        return np.random.default_rng(self._rng)

    @cached_property
    def _options(self) -> dict[Word, int]:
        slots = np.flatnonzero(self._view.legal[self._entry]).tolist() if self.deciding else []
        return {moves.word(self._view._state, self._entry, 0, s, self.seat): s for s in slots}

    @property
    def moves(self) -> list[str]:
        """The legal moves as people type them, in the order of their actions."""
        return [self.spell(slot) for slot in self._options.values()]

    @property
    def question(self) -> str:
        """What this seat is asked, in words, or nothing if it has no decision."""
        return self._view._game.question(self._view[self._entry]._state) if self.deciding else ""

    def spell(self, action: int, names: Names = None) -> str:
        """A legal slot action as people type it. `names` are the players', by seat."""
        for move, slot in self._options.items():
            if slot == action:
                shown = names and seat_names(self.rules, names)
                return moves.spellings(self.rules, move, shown)[0]
        raise ValueError(f"Action {action!r} is not among {list(self._options.values())}.")

    def parse(self, move: str | int, names: Names = None) -> int:
        """The slot action of a move in any of its spellings. ValueError lists the legal ones."""
        return moves.parse(self.rules, move, self._options, names and seat_names(self.rules, names))

    def to_dict(self) -> dict[str, Any]:
        """Every field, the rules and the legal moves, ready for JSON."""
        fields = {name: self._field(name, dict) for name in _FIELDS}
        return {"rules": self.rules.to_dict(), "seat": self.seat, **fields, "moves": self.moves}

    def draw(self, names: Names = None) -> Drawing:
        """The table as this seat sees it."""
        own = self._view[self._entry]
        # Any cards will do for the hidden ones, of which only the backs are drawn.
        sampling.imagine(own._state, sampling.pile_of(own._free), np.zeros(1, np.uint64))
        own._state.rotate(-own.seat % self.rules.players)
        return Drawing(own._state, 0, self.seat, names)

    def describe(self, names: Names = None) -> str:
        """The table, the cards seen and the legal moves, as plain text."""
        seen = " ".join(str(card) for card, shown in enumerate(self.seen) if shown) or "none"
        listed = ", ".join(self.spell(slot, names) for slot in self._options.values())
        asked = f"{self.question}\nMoves: {listed}" if listed else "You have no move to make."
        you = seat_names(self.rules, names)[self.seat]
        return f"{self.draw(names)}Cards seen this round: {seen}\nYou are {you}. {asked}"


def _cards(padded: list[int]) -> list[int]:
    return [card for card in padded if card]
