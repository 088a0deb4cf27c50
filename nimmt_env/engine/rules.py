"""Which game is played: the frozen, validated Rules."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from nimmt_env.engine.cards import HIGHEST
from nimmt_env.plumbing.checks import one_of, unknown, whole

# The fewest and the most players of each variant.
VARIANTS = {
    "classic": (2, 10),
    "tactics": (2, 10),
    "pro": (2, 6),
    "even_odd": (2, 10),
    "mountain": (2, 10),
    "jumping_cow": (2, 10),
    "flip": (2, 10),
    "buffalo": (1, 6),
}
# The limits of the board keep every card, count and row's bullheads within one byte.
_BOARD = {"cards": (3, HIGHEST), "rows": (1, 8), "row_size": (1, 10), "hand_size": (1, 51)}
MAX_SCORE = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The game at a table. Without `rounds` and `target`, a game is one round."""

    players: int = 4
    variant: str = "classic"
    rounds: int | None = None
    target: int | None = None
    row_choice: str = "agent"
    cards: int = HIGHEST
    rows: int = 4
    row_size: int = 5
    hand_size: int = 10

    def __post_init__(self) -> None:
        one_of("variant", self.variant, VARIANTS)
        one_of("row_choice", self.row_choice, ("agent", "cheapest"))
        self._settle("players", *VARIANTS[self.variant], f"In the {self.variant} game, ")
        if self.rounds is not None:
            self._settle("rounds", 1, 10_000)
        if self.target is not None:
            self._settle("target", 1, MAX_SCORE)
        for name, limits in _BOARD.items():
            self._settle(name, *limits)
            if self.variant != "classic" and getattr(self, name) != getattr(Rules, name):
                raise ValueError(
                    f"The {self.variant} variant is played on the standard board, with "
                    f"{name}={getattr(Rules, name)}. Only variant='classic' allows other sizes."
                )
        if self.variant == "buffalo" and (self.target is not None or self.last_round != 1):
            raise ValueError("The buffalo game is exactly one round: leave out rounds and target.")
        needed = self.players * self.hand_size + self.rows
        if needed > self.cards:
            raise ValueError(
                f"{self.players} hands of {self.hand_size} and {self.rows} rows need {needed} "
                f"cards, but there are {self.cards}. Use fewer players or smaller hands."
            )

    def _settle(self, name: str, low: int, high: int, context: str = "") -> None:
        object.__setattr__(self, name, whole(context + name, getattr(self, name), low, high))

    @property
    def seats(self) -> int:
        """How many cards a turn reveals: one per player, and the buffalo's."""
        return self.players + (self.variant == "buffalo")

    @property
    def deck(self) -> int:
        """The highest card in use."""
        return 10 * self.players + 4 if self.variant in ("tactics", "pro") else self.cards

    @property
    def row_width(self) -> int:
        """The most cards that a row can ever hold."""
        return self.row_size + (self.variant == "buffalo")

    @property
    def last_round(self) -> int | None:
        """The most rounds in a game, or None when only the target ends it."""
        return self.rounds or (None if self.target else 1)


def make_rules(rules: Rules | None, given: dict[str, Any], options: Iterable[str] = ()) -> Rules:
    """`rules` with the `given` fields changed. `options` are the caller's other keywords."""
    if rules is not None and not isinstance(rules, Rules):
        raise TypeError(f"rules must be a nimmt_env.Rules, but got {rules!r}.")
    names = [field.name for field in fields(Rules)]
    for name in given:
        if name not in names:
            raise TypeError(unknown("option", name, [*names, *options]))
    return replace(rules or Rules(), **given)
