"""The special cards of Beat the Buffalo, each a short series of masked choices."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nimmt_env.engine import board
from nimmt_env.engine.branchless import (
    assign,
    count,
    index_of,
    indices,
    look_up,
    one_hot,
    only,
    pick,
    some,
    sort_cards,
)
from nimmt_env.engine.control import anywhere
from nimmt_env.engine.state import Field, State
from nimmt_env.plumbing import Array


class BuffaloState(State):
    specials = Field(16)  # kinds from 1: two face up, then the pile
    spent = Field(8)  # specials used, by kind
    offers = Field(9, flag=True)  # `on_offer`, as it was when the team last conferred
    using = Field()  # the special in use,
    stage = Field()  # how many of its parts are done,
    subject = Field("seats", flag=True)  # the seat it names,
    source = Field("rows", flag=True)  # the row that it pushes from,
    pushed = Field()  # and the card that it pushes
    roomy = Field("rows", flag=True)  # under a Take 7
    stopped = Field("rows", flag=True)
    liftable = Field("rows", flag=True)
    returned = Field(2)  # cards taken back and still held


class Part(NamedTuple):
    """One choice within a special. `apply` gets the mask of what was chosen."""

    asks: str  # "row", "seat", "position" in a row, or "card" in the deciding seat's hand
    about: str  # in words
    options: Callable[[BuffaloState], Array]
    apply: Callable[[BuffaloState, Array], None]


def _targets(state: BuffaloState) -> Array:
    return ~state.stopped & (state.lengths > 0)


def _unplaced_team(state: BuffaloState) -> Array:
    unplaced = state.order >= state.cursor
    unplaced[-1] = False
    return unplaced


def _reorder(state: BuffaloState, seat: Array, position: Array | int) -> None:
    """Move `seat`'s card to `position` in the placing order; the others close up."""
    moving, old = count(seat), pick(seat, state.order)
    state.order -= only(state.order > old, moving)
    state.order += only(state.order >= position, moving)
    assign(state.order, seat, position)


def _slide_in(state: BuffaloState, row: Array, card: Array, owner: Array) -> None:
    """Put `card` where `row` stays ascending. On overflow `owner` takes all but the last."""
    state.journal.placed(owner, row, card, card, state.zeros(flag=True))
    overflow = row & (state.lengths == state.rules.row_size + state.roomy.view(np.uint8))
    last = pick(row, state.ends)
    lower, higher = np.minimum(card, last), np.maximum(card, last)
    state.rows -= only(state.rows == last, last)  # the lower takes its place; the higher goes last
    board.insert(state.rows, only(row, lower))
    state.heads += only(row, board.bullheads(state, lower) - board.bullheads(state, last))
    state.variant.take(state, overflow, owner)
    board.append(state, row, higher)
    state.roomy &= ~overflow


def _widen(state: BuffaloState, row: Array) -> None:
    state.roomy |= row


def _stop(state: BuffaloState, row: Array) -> None:
    state.stopped |= row


def _lift(state: BuffaloState, row: Array) -> None:
    state.stopped &= ~row
    state.liftable &= ~row


def _name(state: BuffaloState, seat: Array) -> None:
    state.subject |= seat


def _hand_over(state: BuffaloState, seat: Array) -> None:
    _name(state, seat)
    state.deciding[...] = (state.deciding & ~some(seat)) | seat[:-1]


def _swap(state: BuffaloState, slot: Array) -> None:
    swapping = some(slot)
    seat = state.subject & swapping
    old = pick(seat, state.revealed)
    new = board.pull(state.hands, index_of(slot) | only(~seat, 255)).max(axis=0)
    board.insert(state.hands[:-1], only(seat[:-1], old))
    assign(state.revealed, seat, new)
    board.note(state, swapping, (state.played, only(seat, new - old)))
    sort_cards(returned := only(state.returned != new, state.returned))
    returned[-1] |= old
    assign(state.returned, swapping, returned)


def _insert(state: BuffaloState, row: Array) -> None:
    placed = some(row)
    seat = state.subject & placed
    _slide_in(state, row, pick(seat, state.revealed), seat)
    _reorder(state, seat, state.cursor)
    state.cursor += placed
    state.liftable |= state.stopped & placed


def _push_from(state: BuffaloState, row: Array) -> None:
    state.source |= row


def source_cards(state: BuffaloState) -> Array:
    return only(state.source[:, None], state.rows).max(axis=0)


def _push_card(state: BuffaloState, position: Array) -> None:
    state.pushed |= pick(position, source_cards(state))


def _push_to(state: BuffaloState, row: Array) -> None:
    card = only(some(row), state.pushed)
    board.remove(state, state.source & some(row), card)
    decider = np.concatenate([state.deciding, state.zeros(1, flag=True)])
    _slide_in(state, row, card, decider)


def _can_insert(state: BuffaloState) -> Array:
    return _unplaced_team(state) & some(_targets(state))


def _can_replace(state: BuffaloState) -> Array:
    return _unplaced_team(state) & (state.turn < state.rules.hand_size - 1)


def _can_push(state: BuffaloState) -> Array:
    return _targets(state) & (count(_targets(state)) > 1)


def _first(state: BuffaloState, seat: Array) -> None:
    _reorder(state, seat, state.cursor)


def _last(state: BuffaloState, seat: Array) -> None:
    _reorder(state, seat, state.rules.players)


def _hand(state: BuffaloState) -> Array:
    return indices(state.rules.hand_size) < state.rules.hand_size - 1 - state.turn


def _unsorted(state: BuffaloState) -> Array:
    return state.order >= state.cursor + state.stage


def _sort_next(state: BuffaloState, seat: Array) -> None:
    _reorder(state, seat, state.cursor + state.stage)


# The first part of each offers only what can be carried through. Kinds are numbered from 1 in
# this order. Lifting a Stop is no card, but is done in the same way.
PARTS: dict[str, tuple[Part, ...]] = {
    "take7": (Part("row", "the row that will hold six", lambda s: ~s.stopped & ~s.roomy, _widen),),
    "stop": (Part("row", "the row to close", _targets, _stop),),
    "replace": (
        Part("seat", "whose card to take back", _can_replace, _hand_over),
        Part("card", "the card to play instead", _hand, _swap),
    ),
    "insert": (
        Part("seat", "whose card to insert", _can_insert, _name),
        Part("row", "the row to insert it in", _targets, _insert),
    ),
    "push": (
        Part("row", "the row to push from", _can_push, _push_from),
        Part("position", "the card to push", lambda s: source_cards(s) > 0, _push_card),
        Part("row", "the row to push it to", lambda s: _targets(s) & ~s.source, _push_to),
    ),
    "first": (Part("seat", "who places first", _unplaced_team, _first),),
    "last": (Part("seat", "who places last", _unplaced_team, _last),),
    "sort": (Part("seat", "who is next in the new order", _unsorted, _sort_next),) * 6,
    "lift": (Part("row", "the row to open", lambda s: s.liftable, _lift),),
}
SPECIALS = tuple(PARTS)[:-1]
SORT, LIFT = len(SPECIALS), len(PARTS)
_LENGTHS = np.array([0, *map(len, PARTS.values())], np.uint8)
_DISTINCT = list(dict.fromkeys(part for parts in PARTS.values() for part in parts))
_PLACES = np.zeros((LIFT + 1, 8), np.uint8)  # by special and stage: its part's in that list, from 1
for _kind, _parts in enumerate(PARTS.values(), 1):
    _PLACES[_kind, : len(_parts)] = [_DISTINCT.index(part) + 1 for part in _parts]


def on_offer(state: BuffaloState, where: Array) -> Array:
    """Which specials, and lastly the lift, can begin now at the tables in `where`: (9, tables)."""
    face_up = one_hot(only(where, state.specials[:2]) - 1, LIFT)
    offered = face_up[0] | face_up[1]
    offered[LIFT - 1] = where
    for held, parts in zip(offered, PARTS.values(), strict=True):
        if anywhere(held):
            held &= some(parts[0].options(state))
    return offered


def in_progress(state: BuffaloState, where: Array) -> Iterator[tuple[Part, Array]]:
    """Each part that some table in `where` is at, with those tables."""
    if anywhere(where):
        places = look_up(_PLACES.ravel(), only(where, state.using * 8 + state.stage))
        for place, part in enumerate(_DISTINCT, 1):
            if anywhere(here := places == place):
                yield part, here


def complete(state: BuffaloState) -> Array:
    """Has the special in use had all its parts? A Sort's last card needs no choice."""
    one_left = (state.using == SORT) & (state.cursor + state.stage == state.rules.players)
    return (state.using > 0) & (one_left | (state.stage == look_up(_LENGTHS, state.using)))
