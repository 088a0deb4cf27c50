"""What the "entities" features are made from: the rules' answers about a View, as plain arrays."""

from typing import NamedTuple

import numpy as np

from nimmt_env.engine.branchless import indices, only, pick
from nimmt_env.engine.cards import BULLHEADS
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.rules import moves_of
from nimmt_env.engine.state import Phase, State
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array

HINDSIGHT = 16  # turns of a round that habits are read from, so that their pairs fit an int8
SPARE = {"row": 4, "seat": 3, "table": 32}  # features that are left to the variant


class Cards(NamedTuple):
    """What each would do if placed at once, as in an Outlook. Each field is (cards, N)."""

    value: Array
    bullheads: Array
    row: Array
    too_low: Array
    cost: Array
    room: Array
    at_stake: Array
    gap: Array
    below: Array
    end: Array  # the card that it would lie next to


class Hindsight(NamedTuple):
    """A card played in or after a turn was in hand then. This is what it would have done.

    Each field is (pairs, other seats, N) int8, the pairs of turns being `np.triu_indices`.
    """

    card: Array
    too_low: Array
    cost: Array
    room: Array
    distance: Array


class Inputs(NamedTuple):
    """The table axis is last, and seats are own seat first. Numbers are int16 but for scores."""

    hand: Cards
    offered: Cards  # those that the variant's own moves name
    revealed: Cards  # by seat
    queue: Array  # seats, N
    scores: Array  # seats, N
    known: Array  # other players, any, N: the cards that all know them to hold
    played: Array  # turns, other seats, N: in finished turns
    hindsight: Hindsight
    ends: Array  # rows, N
    below_ends: Array  # unseen cards under each
    lengths: Array
    room: Array
    bullheads: Array
    cheapest: Array
    marked: Array
    paid: Array  # rows, seats, N: at a row choice, what taking that row would cost each
    unseen: Array  # N
    turn: Array
    round: Array
    phase: Array
    spare: dict[str, Array]  # by group: (features, members, N), from 0 to 100


def inputs_of(view: View) -> tuple[Inputs, Array]:
    """Cards that no entry has are left out, so this gives the places of the others too."""
    state, game, rules = view._state, view._game, view.rules
    hand, offered = state.hands[0], game.offered(state)
    printed = [hand if moves_of(rules)[kind] is None else each for kind, each in offered.items()]
    values = np.concatenate([hand, *offered.values()])
    places = np.flatnonzero(values.any(axis=1) | (np.arange(len(values)) == 0))
    cards = _cards(
        view,
        np.concatenate([values[places], state.revealed]),
        np.concatenate([np.concatenate([hand, *printed])[places], state.revealed]),
    )
    held, turns = np.count_nonzero(places < rules.hand_size), int(state.turn.max(initial=0))
    parts = slice(held), slice(held, len(places)), slice(len(places), None)
    played = only(np.arange(turns)[:, None, None] < state.turn, state.played[:turns, 1:])
    paid = np.zeros((rules.rows, rules.seats, len(view)), np.int16)
    if (state.phase == Phase.ROW).any():
        paid[...] = view.row_outlook.paid.transpose(1, 2, 0)
    numbers = {
        "queue": view.queue.T,
        "known": state.hands[1 : rules.players, : game.known_cards],  # the rest is concealed
        "played": played,
        "ends": state.ends,
        "below_ends": view._unseen_below(state.ends),
        "lengths": state.lengths,
        "room": game.room(state),
        "bullheads": state.heads,
        "unseen": view.unseen_count,
        "turn": state.turn,
        "round": np.minimum(state.round, 10_000),
        "phase": state.phase,
    }
    own, others, revealed = (Cards(*(field[part] for field in cards)) for part in parts)
    seen = Inputs(
        hand=own,
        offered=others,
        revealed=revealed,
        scores=state.scores,
        hindsight=_hindsight(state, played[:HINDSIGHT]),
        cheapest=game.cheapest(state),
        marked=_marked(view),
        paid=paid,
        spare=_spare(view),
        **{name: each.astype(np.int16) for name, each in numbers.items()},
    )
    return seen, places


def _cards(view: View, values: Array, printed: Array) -> Cards:
    of = view._outlook(values)
    facts = of.row, of.too_low, of.cost, of.room, of.row_bullheads, of.gap, of.below
    row = of.row[:, None] == indices(view.rules.rows)
    end = pick(row, view._game.neighbours(view._state, values))
    fields = values, BULLHEADS.take(printed), *facts, end
    return Cards(*(each if each.dtype == bool else each.astype(np.int16) for each in fields))


def _hindsight(state: State, played: Array) -> Hindsight:
    """By the base rules in every variant, since the history does not keep markers."""
    base: Classic[State] = Classic(state.rules)
    then, (turns, others, size) = base.empty(state.size), played.shape
    facts, start = np.empty((5, turns * (turns + 1) // 2 * others, size), np.uint8), 0
    for turn in range(turns):
        then.ends[...], then.lengths[...] = state.past_ends[turn], state.past_lengths[turn]
        then.heads[...] = state.past_heads[turn]
        cards = only(played[turn] > 0, played[turn:]).reshape(-1, size)
        row, too_low, cost = base.outlook(then, cards)
        room, distance = pick(row, base.room(then)), cards - pick(row, then.ends)
        found = cards, too_low, cost, only(~too_low, room), only(~too_low, distance)
        facts[:, start : (start := start + len(cards))] = found
    return Hindsight(*facts.view(np.int8).reshape(5, start // others, others, size))


def _marked(view: View) -> Array:
    """By row, the first of the variant's facts that is a yes or no."""
    flags = (f.values > 0 for f in view._facts.values() if f.by == "row" and f.top == 1)
    return next(flags, np.zeros((view.rules.rows, len(view)), bool))


def _spare(view: View) -> dict[str, Array]:
    rules, size = view.rules, len(view)
    members = {"row": rules.rows, "seat": rules.seats, "table": 1}
    spare = {group: np.zeros((SPARE[group], members[group], size), np.int16) for group in SPARE}
    used = dict.fromkeys(SPARE, 0)
    for fact in view._facts.values():
        if (group := fact.by or "table") in spare:
            values = fact.values.astype(np.int16) * 100 // fact.top
            for feature in values[None] if fact.by else np.atleast_2d(values)[:, None]:
                spare[group][used[group], : len(feature)] = feature
                used[group] += 1
    return spare
