"""Which game is played: the frozen, validated Rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import Any

import numpy as np

from nimmt_env.engine import naming
from nimmt_env.engine.cards import BULLHEADS, HIGHEST, by_card, checked_values
from nimmt_env.engine.setup import Moves, Setup
from nimmt_env.plumbing import Array, flag, one_of, plural, revised, whole

# The limits of the board keep every card, count and row's bullheads within one byte.
_BOARD = {"cards": (3, HIGHEST), "rows": (1, 8), "row_size": (1, 10), "hand_size": (1, 51)}
_MOST_IN_A_ROW, _MOST_IN_A_TURN = 127, 255  # bullheads
MAX_SCORE = 1_000_000
ROW_NAMES = "ABCDEFGH"


class _Derived:
    """What follows from the fields. It lies in slots, so that `vars` gives the fields alone."""

    __slots__ = ("_game", "_hash", "_key", "_values")
    _game: naming.Game | None
    _values: Array
    _key: tuple[Any, ...]
    _hash: int


@dataclass(frozen=True, kw_only=True)
class Rules(_Derived):
    """The game at a table. Without `rounds` and `target`, a game is one round.

    `variant` may name a house rule: "file.py:Class", "module:Class", an entry point or the class.
    It is kept as a str. Rules are equal only if that name stands for the same class in both.
    """

    players: int = 4
    variant: str | Any = "classic"
    rounds: int | None = None
    target: int | None = None
    row_choice: str = "agent"
    cards: int = HIGHEST
    rows: int = 4
    row_size: int = 5
    hand_size: int = 10
    bullheads: tuple[int, ...] | Any = None  # by card from 1, or None for the standard values

    # pydantic would make it anew from the variant's bare name, and so run a stored rule's code.
    __pydantic_config__ = MappingProxyType({"revalidate_instances": "never"})

    def __post_init__(self) -> None:
        vars(self)["variant"] = naming.named(self.variant)
        game = naming.class_of(self.variant)
        setup = game.setup if game else Setup(rival="rival" if self.cooperative else None)
        if not (sizes := setup.table_sizes):
            raise ValueError(f"The {self.variant} game allows no number of players. See its setup.")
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
        if self.bullheads is not None:
            self._settle_bullheads(setup)
        self._derive()

    def _settle_bullheads(self, setup: Setup) -> None:
        vars(self)["bullheads"] = values = checked_values(self.bullheads, self.cards)
        width = self.row_size + setup.spare_slots
        for cards, limit, where in (
            (width, _MOST_IN_A_ROW, "A row holds"),
            (setup.rows_taken * width, _MOST_IN_A_TURN, "In one turn a seat can take"),
        ):
            if (most := sum(sorted(values or ())[-cards:])) > limit:
                raise ValueError(
                    f"{where} {plural(cards, 'card')}, which could carry {most:,} bullheads, and "
                    f"the limit is {limit}. Lower the highest values in bullheads."
                )

    def _derive(self) -> None:
        key = *vars(self).values(), (game := naming.class_of(self.variant))
        derived = {"_game": game, "_values": by_card(self.bullheads), "_key": key}
        for name, value in (derived | {"_hash": hash(key)}).items():
            object.__setattr__(self, name, value)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self._key == other._key if isinstance(other, Rules) else NotImplemented

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value or name != "bullheads"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state.get(name) for name in self.__dataclass_fields__})
        self._derive()

    def _settle(self, name: str, low: int, high: int, context: str = "") -> None:
        object.__setattr__(self, name, whole(context + name, getattr(self, name), low, high))

    @staticmethod
    def variants(*house_rules: Any) -> dict[str, range]:
        """The name of each variant and of these `house_rules`, with the players that it allows."""
        names = [*naming.BUILT_IN, *map(naming.named, house_rules)]
        return {name: naming.loaded_class(name).setup.table_sizes for name in names}

    def to_dict(self, brief: bool = False) -> dict[str, Any]:
        """For JSON. A `brief` one has only the players, and what differs from the defaults."""
        fields = self.__getstate__()
        fields |= {"bullheads": list(self.bullheads)} if self.bullheads else {}
        if brief:
            return {k: v for k, v in fields.items() if k == "players" or v != getattr(Rules, k)}
        return fields | ({"cooperative": True} if self.is_house_rule and self.cooperative else {})

    @staticmethod
    def from_dict(stored: Mapping[str, Any], variant: Any = None) -> "Rules":
        """What `to_dict` gave. It never runs code that `stored` names.

        A house rule is the one of that class name in `variant`, which may be a list, or else the
        one of that name that this process loaded last. Without either, the Rules are not `loaded`.
        """
        fields = {**stored}
        cooperative = flag("cooperative", fields.pop("cooperative", False))
        name = naming.recalled(fields.get("variant", Rules.variant), cooperative, variant)
        return revised(Rules, None, fields | {"variant": name})

    def describe(self) -> str:
        """The game in a few sentences, for a person or a language model."""
        ends = [f"after {plural(self.last_round, 'round')}"] if self.last_round else []
        ends += [f"after the round in which someone reaches {self.target}"] if self.target else []
        row = "a row of your choice" if self.row_choice == "agent" else "the cheapest row"
        card = min(55, self.cards) if self.bullheads else 55
        heads = int(self.card_bullheads[card])
        values = " ".join(f"{n}({each})" for n, each in enumerate(self.bullheads or (), 1))
        house = f"The house rule {naming.title(self.variant)} changes this." * self.is_house_rule
        cards = values and f"The cards have other bullheads than usual: {values}."
        own = house, self._setup.twist, cards
        return (
            f"This is the card game 6 nimmt!, for {plural(self.players, 'player')}, with the cards "
            f"1 to {self.deck}. Each player holds {self.hand_size}, and there are "
            f"{plural(self.rows, 'row')}. Cards carry bullheads, which are penalty points: "
            f"{card}({heads}) is card {card}, with {plural(heads, 'bullhead')}. "
            "In each turn everyone plays one card unseen. The cards "
            "are then placed lowest first, each in the row whose last card is the closest below "
            f"it. If that row already holds {self.row_size}, you take them, and your card begins "
            f"the row anew. If your card fits no row, you take {row}. A round ends when the hands "
            f"are empty, and the game {', or '.join(ends)}. The fewest bullheads win. "
            f"{' '.join(filter(None, own))}"
        ).rstrip()

    @property
    def is_house_rule(self) -> bool:
        return isinstance(self.variant, naming.HouseRule)

    @property
    def loaded(self) -> bool:
        """They can be played. Stored ones cannot if their house rule has not been named."""
        return self._game is not None

    @property
    def _setup(self) -> Setup:
        setup: Setup = (self._game or naming.loaded_class(self.variant)).setup
        return setup

    @property
    def card_bullheads(self) -> Array:
        """By card number, as bytes. Card 0 has none."""
        return self._values

    @property
    def _dealt(self) -> int:
        return self.players * self.hand_size + self.rows

    @property
    def cooperative(self) -> bool:
        """The players are one team, against a seat that plays itself."""
        if isinstance(self.variant, naming.HouseRule):
            return self.variant.cooperative
        return self._setup.rival is not None

    @property
    def seats(self) -> int:
        """How many cards a turn reveals: one per player, and the buffalo's."""
        return self.players + self.cooperative

    @property
    def deck(self) -> int:
        """The highest card in use."""
        return self._dealt if self._setup.short_deck else self.cards

    @property
    def row_width(self) -> int:
        """The most cards that a row can ever hold."""
        return self.row_size + self._setup.spare_slots

    @property
    def last_round(self) -> int | None:
        """The most rounds in a game, or None when only the target ends it."""
        return self.rounds or (None if self.target else 1)

    @property
    def actions(self) -> Mapping[str, range]:
        """The slot actions of each kind of move."""
        return _numbered(self)


@cache
def game_of(rules: Rules) -> Any:
    """The variant's object, which states these rules."""
    return naming.loaded_class(rules.variant)(rules)


def bullheads(cards: Any, rules: Rules | None = None) -> Any:
    """The bullheads on one card as an int, or on an array of cards as an array. 0 has none.

    They are the standard ones, or those of `rules`.
    """
    if not isinstance(rules, Rules | None):
        raise TypeError(f"rules must be a nimmt_env.Rules, but got {rules!r}.")
    values, highest = (rules.card_bullheads, rules.cards) if rules else (BULLHEADS, HIGHEST)
    numbers = np.asarray(cards)
    if numbers.size == 0:
        return np.zeros(numbers.shape, np.int32)
    if numbers.dtype.kind not in "iu":
        raise TypeError(f"Cards are whole numbers, but got {cards!r}.")
    if numbers.min() < 0 or numbers.max() > highest:
        raise ValueError(f"Cards run from 1 to {highest}, with 0 for none, but got {cards!r}.")
    return values[numbers].astype(np.int32) if numbers.ndim else int(values[numbers])


def moves_of(rules: Rules) -> Moves:
    """Every kind of move, in the order of the actions. All action numbers follow from this."""
    return {"card": None, "row": range(rules.rows), "wait": [None], **rules._setup.moves}


@cache
def _numbered(rules: Rules) -> Mapping[str, range]:
    spans, start = {}, 0
    for kind, values in moves_of(rules).items():
        spans[kind] = range(start, start := start + len(values or range(rules.hand_size)))
    return MappingProxyType(spans)
