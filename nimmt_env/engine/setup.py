"""What a variant needs on the table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# By kind of move: what each of its actions names, or None for the cards in hand.
Moves = Mapping[str, Sequence[int | str | None] | None]


@dataclass(frozen=True, kw_only=True)
class Setup:
    """A subclass's own is added to those of the variants that it inherits from."""

    players: range = range(1, 11)
    twist: str = ""  # how it differs from the base game, in words for a player
    standard_board: bool = False  # it allows no other
    one_round: bool = False
    short_deck: bool = False  # no more cards than are dealt
    rival: str | None = None  # a seat that plays itself, against the players as one team
    spare_slots: int = 0  # by how many cards a row can outgrow its size
    rows_taken: int = 1  # the most that a seat can take in one turn
    moves: Moves = field(default_factory=dict)  # numbered after the cards, the rows and wait

    @property
    def table_sizes(self) -> range:
        """A lone player needs a rival."""
        return range(max(self.players.start, 1 if self.rival else 2), self.players.stop)

    def __add__(self, other: "Setup") -> "Setup":
        ours, theirs = self.players, other.players
        return Setup(
            players=range(max(ours.start, theirs.start), min(ours.stop, theirs.stop)),
            twist=f"{self.twist} {other.twist}".strip(),
            standard_board=self.standard_board or other.standard_board,
            one_round=self.one_round or other.one_round,
            short_deck=self.short_deck or other.short_deck,
            rival=other.rival or self.rival,
            spare_slots=self.spare_slots + other.spare_slots,
            rows_taken=max(self.rows_taken, other.rows_taken),
            moves={**self.moves, **other.moves},
        )
