"""What the page draws, as JSON: an event with the table after it, and a seat's moves."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from nimmt_agents.advice.opinions import Opinion
from nimmt_agents.advice.options import Option
from nimmt_env import Event

Json = dict[str, Any]
Names = Sequence[str] | None

# What a player must know to choose among the specials.
_SPECIALS = {
    "take7": "One row holds six cards until it is taken.",
    "stop": "One row is closed until the team lifts the card.",
    "replace": "A player takes back a revealed card, and plays another.",
    "insert": "A player's revealed card goes into any row, in order.",
    "push": "A card moves from one row into another, in order.",
    "first": "A player's card is placed next.",
    "last": "A player's card is placed last.",
    "sort": "The team sets the order of the cards still to place.",
    "lift": "A closed row is opened. It costs no card.",
}


def frames(events: Iterable[Event], seat: int, names: Names) -> list[Json]:
    """Of the events that have something to say. No other seat's hidden card is in them."""
    return [
        {
            **{key: getattr(event, key) for key in ("kind", "card", "row", "took", "taker")},
            "text": line,
            "reason": _reason(event),
            "scene": event.draw(seat, names).to_dict(),
        }
        for event in events
        if (line := event.text(names).plain)
    ]


def _reason(event: Event) -> str:
    """Why a card took the row that it went to."""
    if event.too_low:
        flipped = f", as {event.value}," * (event.value != event.card)
        return f"The {event.card}{flipped} fits no row, so it must take one."
    return f"The row is full, so the {event.card} takes it." * (event.row in event.took)


def moves(options: Iterable[Option], opinion: Opinion | None = None) -> list[Json]:
    def move(option: Option) -> Json:
        plain = asdict(option) | {"about": _SPECIALS.get(str(option.value))}
        if opinion is None:
            return plain
        chance, margin = opinion.figures(option.action)
        chosen = option.action == opinion.choice
        return plain | {"chance": chance, "margin": margin, "chosen": chosen}

    return [move(option) for option in options]
