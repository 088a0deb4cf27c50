"""Following a game with real cards. The page keeps the entries, and sends them all each time."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from nimmt_agents.defaults import TARGET
from nimmt_agents.web.advising import Advisers
from nimmt_agents.web.forms import Deal, RealTable, Turn
from nimmt_agents.web.frames import Json, frames
from nimmt_env import Event, Phase, Rules, Seat, View, rebuild_view, seat_names
from nimmt_env.plumbing import whole

Numbers = tuple[int, ...]
_NEXT = {Phase.ROUND_OVER: "deal", Phase.PLAY: "turn", Phase.ROW: "row", Phase.OVER: None}


class _Round(NamedTuple):
    """What `rebuild_view` takes."""

    rules: Rules
    round: int
    scores: Numbers
    hand: Numbers
    opening: Numbers
    moves: tuple[Numbers | str, ...] = ()


@lru_cache(1024)  # each request repeats the last, but for one entry
def _rebuilt(so_far: _Round) -> tuple[View, list[Event]]:
    events: list[Event] = []
    return rebuild_view(**so_far._asdict(), watch=events.append), events


def follow(advisers: Advisers, table: RealTable) -> Json:
    """The table after the entries, the frames of the last one, what to enter next, and advice."""
    rules = Rules(players=len(table.names), target=TARGET)
    names, scores = seat_names(rules, table.names), _numbers(table.scores, "score")
    if len(scores) != rules.players:
        raise ValueError(f"Give a score for each of the {rules.players} players.")
    for name, score in zip(names, scores, strict=True):
        whole(f"The score of {name}", score, 0, TARGET - 1)
    answer: Json = {"names": names, "next": "deal", "log": []}
    answer |= {"hand_size": rules.hand_size, "rows": rules.rows, "frames": []}
    views: list[View] = []
    for view, events in _moments(table, rules, scores):
        if view.deciding[0] or view.phase[0] != Phase.ROW:  # an agent is not shown a wait
            views.append(view)
        answer["log"] += filter(None, (event.text(names).plain for event in events))
    if not table.entries:
        return answer
    seat = Seat(view)
    answer |= {"scene": seat.draw(names).to_dict(), "frames": frames(events, 0, names)}
    answer["next"] = _NEXT[seat.phase]
    if seat.phase == Phase.ROW:
        chooser = seat.queue.index(1)
        answer["chooser"] = {"seat": chooser, "card": seat.revealed[chooser]}
    try:
        answer["advice"] = advisers.advice(table.agent, views, names) if seat.deciding else None
    except ValueError as fault:  # the entry stands, whatever becomes of the adviser
        answer["fault"] = str(fault)
    return answer


def _moments(table: RealTable, rules: Rules, scores: Numbers) -> Iterator[tuple[View, list[Event]]]:
    """After each entry: the View, and the events that the entry led to."""
    so_far, phase, told = _Round(rules, -1, scores, (), ()), int(Phase.ROUND_OVER), 0
    for entry in table.entries:
        if phase == Phase.OVER:
            raise ValueError("The game is over. Undo the last entry, or set up a new table.")
        if isinstance(entry, Deal) != (phase == Phase.ROUND_OVER):
            raise ValueError(f"Enter the next {_NEXT[phase]} now.")
        if isinstance(entry, Deal):
            cards = _numbers(entry.hand, "card"), _numbers(entry.rows, "card")
            so_far, told = _Round(rules, so_far.round + 1, scores, *cards), 0
        else:
            move = _numbers(entry.cards, "card") if isinstance(entry, Turn) else entry.row
            so_far = so_far._replace(moves=(*so_far.moves, move))
        view, events = _rebuilt(so_far)
        yield view, events[told:]
        phase, scores, told = view.phase[0], tuple(view.scores[0].tolist()), len(events)


def _numbers(typed: Sequence[str], what: str) -> Numbers:
    for text in typed:
        if not text.strip():
            raise ValueError(f"A {what} is missing. Fill in every box.")
        if not text.strip().isdecimal():
            raise ValueError(f"{text.strip()!r} is no {what}. Type its number in digits.")
    return tuple(map(int, typed))
