"""What the page draws, as JSON: events, the table after each, and a seat's moves."""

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


def log_lines(events: Iterable[Event], names: Names) -> list[Json]:
    """Of the events that have something to say."""
    return [line for event in events if (line := _line(event, names))["text"]]


def frames(events: Iterable[Event], names: Names) -> list[Json]:
    """Those lines, each with the table after it as seat 0 sees it."""
    return [
        line
        | {key: getattr(event, key) for key in ("card", "row", "end", "took", "taker")}
        | {"scene": event.draw(0, names).to_dict()}
        for event in events
        if (line := _line(event, names))["text"]
    ]


def _line(event: Event, names: Names) -> Json:
    return {"kind": event.kind, "text": event.text(names).plain, "reason": event.reason}


def moves(options: Iterable[Option], opinion: Opinion | None = None) -> list[Json]:
    def move(option: Option) -> Json:
        plain = asdict(option) | {"about": _SPECIALS.get(str(option.value))}
        if opinion is None:
            return plain
        chance, margin = opinion.figures(option.action)
        chosen = option.action == opinion.choice
        return plain | {"chance": chance, "margin": margin, "chosen": chosen}

    return [move(option) for option in options]
