"""Which game is played: the frozen, validated Rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

from nimmt_env.engine.cards import BULLHEADS, HIGHEST
from nimmt_env.engine.setup import Moves, Setup
from nimmt_env.plumbing import Array, one_of, plural, whole

# The limits of the board keep every card, count and row's bullheads within one byte.
_BOARD = {"cards": (3, HIGHEST), "rows": (1, 8), "row_size": (1, 10), "hand_size": (1, 51)}
MAX_SCORE = 1_000_000
ROW_NAMES = "ABCDEFGH"

SETUPS: dict[str, Setup] = {}  # filled as the variants are registered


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
        setup = SETUPS[one_of("variant", self.variant, SETUPS)]
        sizes = setup.table_sizes
        one_of("row_choice", self.row_choice, ("agent", "cheapest"))
        self._settle("players", sizes[0], sizes[-1], f"In the {self.variant} game, ")
        if self.rounds is not None:
            self._settle("rounds", 1, 10_000)
        if self.target is not None:
            self._settle("target", 1, MAX_SCORE)
        for name, limits in _BOARD.items():
            self._settle(name, *limits)
            if setup.standard_board and getattr(self, name) != getattr(Rules, name):
                raise ValueError(
                    f"The {self.variant} variant is played on the standard board, with "
                    f"{name}={getattr(Rules, name)}. Only variant='classic' allows other sizes."
                )
        if setup.one_round and (self.target is not None or self.last_round != 1):
            raise ValueError(
                f"The {self.variant} game is exactly one round: leave out rounds and target."
            )
        if self._dealt > self.cards:
            raise ValueError(
                f"{self.players} hands of {self.hand_size} and {self.rows} rows need {self._dealt} "
                f"cards, but there are {self.cards}. Use fewer players or smaller hands."
            )

    def _settle(self, name: str, low: int, high: int, context: str = "") -> None:
        object.__setattr__(self, name, whole(context + name, getattr(self, name), low, high))

    @staticmethod
    def variants() -> dict[str, range]:
        """The name of each variant, with the numbers of players that it allows."""
        return {name: setup.table_sizes for name, setup in SETUPS.items()}

    def describe(self) -> str:
        """The game in a few sentences, for a person or a language model."""
        ends = [f"after {plural(self.last_round, 'round')}"] if self.last_round else []
        ends += [f"after the round in which someone reaches {self.target}"] if self.target else []
        row = "a row of your choice" if self.row_choice == "agent" else "the cheapest row"
        return (
            f"This is the card game 6 nimmt!, for {plural(self.players, 'player')}, with the cards "
            f"1 to {self.deck}. Each player holds {self.hand_size}, and there are "
            f"{plural(self.rows, 'row')}. Cards carry bullheads, which are penalty points: 55(7) "
            "is card 55, with 7 bullheads. In each turn everyone plays one card unseen. The cards "
            "are then placed lowest first, each in the row whose last card is the closest below "
            f"it. If that row already holds {self.row_size}, you take them, and your card begins "
            f"the row anew. If your card fits no row, you take {row}. A round ends when the hands "
            f"are empty, and the game {', or '.join(ends)}. The fewest bullheads win. "
            f"{SETUPS[self.variant].twist}"
        ).rstrip()

    @property
    def _setup(self) -> Setup:
        return SETUPS[self.variant]

    @property
    def card_bullheads(self) -> Array:
        """By card number, as bytes. Card 0 has none."""
        return BULLHEADS

    @property
    def _dealt(self) -> int:
        return self.players * self.hand_size + self.rows

    @property
    def cooperative(self) -> bool:
        """The players are one team, against a seat that plays itself."""
        return SETUPS[self.variant].rival is not None

    @property
    def seats(self) -> int:
        """How many cards a turn reveals: one per player, and the buffalo's."""
        return self.players + self.cooperative

    @property
    def deck(self) -> int:
        """The highest card in use."""
        return self._dealt if SETUPS[self.variant].short_deck else self.cards

    @property
    def row_width(self) -> int:
        """The most cards that a row can ever hold."""
        return self.row_size + SETUPS[self.variant].spare_slots

    @property
    def last_round(self) -> int | None:
        """The most rounds in a game, or None when only the target ends it."""
        return self.rounds or (None if self.target else 1)

    @property
    def actions(self) -> Mapping[str, range]:
        """The slot actions of each kind of move."""
        return _numbered(self)


def moves_of(rules: Rules) -> Moves:
    """Every kind of move, in the order of the actions. All action numbers follow from this."""
    return {"card": None, "row": range(rules.rows), "wait": [None], **SETUPS[rules.variant].moves}


@cache
def _numbered(rules: Rules) -> Mapping[str, range]:
    spans, start = {}, 0
    for kind, values in moves_of(rules).items():
        spans[kind] = range(start, start := start + len(values or range(rules.hand_size)))
    return MappingProxyType(spans)
