"""What the "entities" features are made from: the rules' answers about a View, as plain arrays."""

from typing import Any, NamedTuple

import numpy as np

from nimmt_env.engine import board
from nimmt_env.engine.branchless import indices, only, pick, some
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.rules import moves_of
from nimmt_env.engine.state import State
from nimmt_env.engine.trials import for_each
from nimmt_env.play import counting, outlooks
from nimmt_env.plumbing import Array
from nimmt_env.tracing import tree_map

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


def widened(found: Inputs) -> Inputs:
    """With int16 for the bytes that `inputs` gives, in arrays of any kind."""
    kept: Any = {"hindsight": found.hindsight, "scores": found.scores}
    narrow = {name: each for name, each in found._asdict().items() if name not in kept}
    return Inputs(**kept, **tree_map(lambda x: x if x.dtype == bool else x.astype("int16"), narrow))


def inputs(state: State) -> Inputs:
    """Of seat 0, whose `state` hides what it may not know."""
    game, rules = state.variant, state.rules
    hand, offered = state.hands[0], game.offered(state)
    offered = {kind: offered[kind] for kind in rules.actions if kind in offered}
    printed = [hand if moves_of(rules)[kind] is None else each for kind, each in offered.items()]
    cards = _cards(
        state,
        np.concatenate([hand, *offered.values(), state.revealed]),
        np.concatenate([hand, *printed, state.revealed]),
    )
    parts = slice(len(hand)), slice(len(hand), -rules.seats), slice(-rules.seats, None)
    own, others, revealed = (Cards(*(field[part] for field in cards)) for part in parts)
    played = only(indices(rules.hand_size)[..., None] < state.turn, state.played[:, 1:])
    return Inputs(
        hand=own,
        offered=others,
        revealed=revealed,
        queue=counting.queue(state),
        scores=state.scores,
        known=state.hands[1 : rules.players, : game.known_cards],  # the rest is concealed
        played=played,
        hindsight=_hindsight(state, played[:HINDSIGHT]),
        ends=state.ends,
        below_ends=counting.unseen_below(state, state.ends),
        lengths=state.lengths,
        room=game.room(state),
        bullheads=state.heads,
        cheapest=game.cheapest(state),
        marked=_marked(state),
        paid=outlooks.row_outlook(state).paid,
        unseen=counting.unseen_count(state),
        turn=state.turn,
        round=np.minimum(state.round, 10_000),
        phase=state.phase,
        spare=_spare(state),
    )


def _cards(state: State, values: Array, printed: Array) -> Cards:
    of = outlooks.outlook(state, only(values > 0, printed), values)
    facts = of.row, of.too_low, of.cost, of.room, of.row_bullheads, of.gap, of.below
    row = of.row[:, None] == indices(state.rules.rows).view(np.int8)
    end = pick(row, state.variant.neighbours(state, values))
    return Cards(values, board.bullheads(state, printed), *facts, end)


def _hindsight(state: State, played: Array) -> Hindsight:
    """By the base rules in every variant, since the history does not keep markers."""
    base: Classic[State] = Classic(state.rules)
    first, later = np.triu_indices(len(played))

    def judge(then: State, _: Array, cards: Array, *rows: Array) -> Hindsight:
        then.ends[...], then.lengths[...], then.heads[...] = rows
        row, too_low, cost = base.outlook(then, cards, cards)
        room, distance = pick(row, base.room(then)), cards - pick(row, then.ends)
        found = cards, too_low, cost, only(~too_low, room), only(~too_low, distance)
        return Hindsight(*(each.view(np.int8) for each in found))

    cards = only(played[first] > 0, played[later])
    past = (each[first] for each in (state.past_ends, state.past_lengths, state.past_heads))
    return for_each(state, judge, some(cards > 0), cards, *past)


def _marked(state: State) -> Array:
    """By row, the first of the variant's facts that is a yes or no."""
    facts = state.variant.facts(state).values()
    flags = (fact.values > 0 for fact in facts if fact.by == "row" and fact.top == 1)
    return next(flags, state.zeros(state.rules.rows, flag=True))


def _spare(state: State) -> dict[str, Array]:
    members = {"row": state.rules.rows, "seat": state.rules.seats, "table": 1}
    spare = {group: state.zeros(SPARE[group], members[group]) for group in SPARE}
    used = dict.fromkeys(SPARE, 0)
    for fact in state.variant.facts(state).values():
        if (group := fact.by or "table") in spare:
            values = fact.values.astype(np.int16).clip(0, fact.top) * 100 // fact.top
            for feature in values[None] if fact.by else counting.flat(values)[:, None]:
                if used[group] == SPARE[group]:
                    raise ValueError(
                        f"The 'entities' observation has room for {SPARE[group]} of a variant's "
                        f"numbers for each {group}, and {state.rules.variant} has more. Use "
                        "'features', or fewer fields."
                    )
                spare[group][used[group], : len(feature)] = feature
                used[group] += 1
    return spare
