"""Following a game with real cards. The page keeps the entries, and sends them all each time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from nimmt_agents.advice.options import options
from nimmt_agents.defaults import TARGET
from nimmt_agents.web.advising import Advisers
from nimmt_agents.web.forms import Deal, Entry, RealTable, Turn
from nimmt_agents.web.frames import Json, frames, moves
from nimmt_env import Event, Phase, Rules, Seat, View, rebuild_view, seat_names
from nimmt_env.plumbing import whole

Numbers = tuple[int, ...]
Moment = tuple[View, list[Event]]  # after an entry, and what that led to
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
def _rebuilt(so_far: _Round) -> Moment:
    events: list[Event] = []
    return rebuild_view(**so_far._asdict(), watch=events.append), events


def follow(table: RealTable, base: Rules) -> Json:
    """The table after the entries, the frames of the last one, and what to enter next."""
    rules, names, moments = _moments(table, base)
    lines = (event.text(names).plain for _, events in moments for event in events)
    answer: Json = {"names": names, "hand_size": rules.hand_size, "rows": rules.rows}
    answer |= {"log": [*filter(None, lines)], "next": "deal", "frames": [], "moves": []}
    if not moments:
        return answer
    view, events = moments[-1]
    seat = Seat(view)
    answer |= {"scene": seat.draw(names).to_dict(), "frames": frames(events, 0, names)}
    answer["next"] = _NEXT[seat.phase]
    if seat.deciding:
        answer["moves"] = moves(options(view, names))
    if seat.phase == Phase.ROW:
        chooser = seat.queue.index(1)
        answer["chooser"] = {"seat": chooser, "card": seat.revealed[chooser]}
    return answer


def advice(advisers: Advisers, table: RealTable, base: Rules) -> Json:
    _, names, moments = _moments(table, base)
    if not (moments and moments[-1][0].deciding[0]):
        raise ValueError("You have no decision to make. Make the next entry first.")
    shown = [view for view, _ in moments if view.deciding[0] or view.phase[0] != Phase.ROW]
    return advisers.advice(table.agent, shown, names)


def _moments(table: RealTable, base: Rules) -> tuple[Rules, list[str], list[Moment]]:
    rules = replace(base, players=len(table.names), target=TARGET)
    names, scores = seat_names(rules, table.names), _numbers(table.scores, "score")
    if len(scores) != rules.players:
        raise ValueError(f"Give a score for each of the {rules.players} players.")
    for name, score in zip(names, scores, strict=True):
        whole(f"The score of {name}", score, 0, TARGET - 1)
    return rules, names, list(_entered(table.entries, rules, scores))


def _entered(entries: Sequence[Entry], rules: Rules, scores: Numbers) -> Iterator[Moment]:
    so_far, phase, told = _Round(rules, -1, scores, (), ()), int(Phase.ROUND_OVER), 0
    for entry in entries:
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
