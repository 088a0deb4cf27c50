"""Dealing, stepping and masks under the base placement rules, 64 tables at a time.

`data` is the state's byte matrix, padded to whole blocks with finished tables. `plan[0]` holds
the board's sizes and each field's first row. A kernel covers tables `start` to `stop`. Actions
are only ever compared, never used as an index.
"""

from typing import Any

import numpy as np

from nimmt_env.backends.compiling import inline, kernel
from nimmt_env.backends.kernel_helpers import (
    bullheads,
    cheapest,
    derive,
    destination,
    pull,
    shuffle,
    sort_rows,
)
from nimmt_env.backends.lanes import (
    WIDTH,
    anywhere,
    block,
    scratch,
    shifted,
    spread,
    where,
)
from nimmt_env.engine.state import PLACING, Phase
from nimmt_env.plumbing import Array

PLAY, ROW, ROUND_OVER = Phase.PLAY, Phase.ROW, Phase.ROUND_OVER


@kernel
def deal(
    start: int, stop: int, data: Array, plan: Array, counters: Array, keys: Array, tables: Array
) -> None:
    at = plan[0]
    held = at.players * at.hand_size
    fresh, deck, cards = scratch(2), scratch(2), scratch(104)
    for card in range(2 * WIDTH):
        fresh[0, card] = card + 1
    wanted = np.zeros((1, stop - start + WIDTH), np.uint8)
    for offset, chosen in enumerate(tables[start:stop]):
        wanted[0, offset] = 255 * chosen
    for row in range(len(data)):  # row by row, as memory lies
        for first in range(start, stop, WIDTH):
            block(data, first)[row] &= ~block(wanted, first - start)[0]
    for first in range(start, stop, WIDTH):
        s, dealing = block(data, first), block(wanted, first - start)[0]
        if not anywhere(dealing):
            continue
        for table in range(first, min(first + WIDTH, stop)):
            if tables[table]:
                deck[0], deck[1] = fresh[0], fresh[1]
                game, round_ = counters[at.players + 1, table], counters[at.players + 2, table]
                key = derive(derive(keys[table], game), round_)
                shuffle(deck, at.deck, held + at.row_count, key, cards, table - first)
        for seat in range(at.players):
            sort_rows(shifted(cards, seat * at.hand_size, 0), at.hand_size)
            s[at.deciding + seat] |= dealing & 1
        for slot in range(held):
            s[at.hands + slot] |= dealing & cards[slot]
        for row in range(at.row_count):
            opener = dealing & cards[held + row]
            s[at.rows + row * at.row_size] |= opener
            s[at.opening + row * at.row_size] |= opener
            s[at.ends + row] |= opener
            s[at.lengths + row] |= dealing & 1
            s[at.heads + row] |= bullheads(opener)
        s[at.phase] |= dealing & PLAY


@inline
def _span(s: Any, at: Any, seat: int) -> tuple[Any, Any]:
    """A seat's legal actions are always one run: its first action, and its length."""
    asked = s[at.deciding + seat] != 0
    playing = s[at.phase] == PLAY
    first = where(asked, ~playing & at.hand_size, at.hand_size + at.row_count)
    return first, where(asked, where(playing, at.hand_size - s[at.turn], at.row_count), 1)


@kernel
def admit(
    start: int, stop: int, data: Array, plan: Array, actions: Array, idle: Array, moves: Array
) -> bool:
    """Copy `actions` into `moves` with the waits filled in. Returns whether one is illegal."""
    at = plan[0]
    illegal, resting = spread(0), scratch(1)
    for first in range(start, stop, WIDTH):
        s, m, lanes = block(data, first), block(moves, first), min(WIDTH, stop - first)
        resting[0] = 0
        for lane in range(min(lanes, len(idle))):
            resting[0, lane] = idle[first + lane]
        for seat in range(at.players):
            for lane in range(lanes):
                action = actions[first + lane, seat]
                m[seat, lane] = action if 0 <= action < 255 else 255
            asked = (s[at.deciding + seat] != 0) & (resting[0] == 0)
            lowest, options = _span(s, at, seat)
            illegal |= asked & (m[seat] - lowest >= options)
            m[seat] = where(asked, m[seat], at.hand_size + at.row_count)
    return anywhere(illegal)


@inline
def _turns(s: Any, at: Any, tables: Any) -> tuple[Any, int, int]:
    """The turn of each of these tables, 255 for the others, and the range that holds them all."""
    turns, start, stop = s[at.turn] | ~tables, 0, 0
    for turn in range(at.hand_size):
        start += not anywhere(turns <= turn)
        stop += anywhere(tables & (turns >= turn))
    return turns, start, stop


@inline
def _note(s: Any, turns: tuple[Any, int, int], history: int, field: int, size: int) -> None:
    """Write a field of `size` rows into the line of each table's turn."""
    own, start, stop = turns
    for entry in range(size):
        value = s[field + entry]
        for turn in range(start, stop):
            s[history + turn * size + entry] |= value & (own == turn)


@inline
def _reveal(s: Any, at: Any, m: Any, playing: Any) -> None:
    for seat in range(at.players):
        hand = shifted(s, at.hands + seat * at.hand_size, 0)
        s[at.revealed + seat] |= pull(hand, at.hand_size, m[seat] | ~playing)
    for seat in range(at.players):
        lower = spread(0)
        for other in range(at.players):
            lower -= s[at.revealed + other] < s[at.revealed + seat]
        s[at.order + seat] |= playing & lower
    turns = _turns(s, at, playing)
    _note(s, turns, at.played, at.revealed, at.players)
    _note(s, turns, at.past_ends, at.ends, at.row_count)
    _note(s, turns, at.past_lengths, at.lengths, at.row_count)
    _note(s, turns, at.past_heads, at.heads, at.row_count)


@inline
def _place(s: Any, at: Any, position: int, placing: Any, chosen: Any) -> Any:
    """Place the card at `position`. Returns the tables that go on, without those that must ask."""
    card = spread(0)
    for seat in range(at.players):
        card |= s[at.revealed + seat] & (s[at.order + seat] == position)
    target = destination(shifted(s, at.ends, 0), at.row_count, card)
    too_low = placing & (target == 255)
    forced = cheapest(shifted(s, at.heads, 0), at.row_count) if at.cheapest else chosen
    asking = too_low & (forced == 255)
    target = where(too_low, forced, target) | ~placing
    worth, cost, cleared = bullheads(card), spread(0), spread(0)
    for row in range(at.row_count):
        here = target == row
        taken = here & (too_low | (s[at.lengths + row] == at.row_size))
        cost |= taken & s[at.heads + row]
        cleared |= taken & (1 << row)
        length = s[at.lengths + row] & ~taken
        cards = shifted(s, at.rows + row * at.row_size, 0)
        for place in range(at.row_size):
            cards[place] = (cards[place] & ~taken) | (card & here & (length == place))
        s[at.lengths + row] = length - here
        s[at.heads + row] = (s[at.heads + row] & ~taken) + (worth & here)
        s[at.ends + row] = where(here, card, s[at.ends + row])
    for seat in range(at.players):
        owner = s[at.order + seat] == position
        s[at.cost + seat] |= owner & cost
        s[at.cleared + seat] |= owner & cleared
        s[at.deciding + seat] |= owner & asking & 1
    s[at.phase] = where(asking, ROW, s[at.phase])
    return placing & ~asking


@inline
def _end_turn(s: Any, at: Any, ended: Any) -> Any:
    """Returns the tables whose round is over."""
    turns = _turns(s, at, ended)
    _note(s, turns, at.paid, at.cost, at.players)
    _note(s, turns, at.took, at.cleared, at.players)
    s[at.turn] -= ended
    over = ended & (s[at.turn] == at.hand_size)
    s[at.phase] = where(ended, where(over, ROUND_OVER, PLAY), s[at.phase])
    for seat in range(at.players):
        s[at.revealed + seat] &= ~ended
        s[at.order + seat] &= ~ended
        s[at.deciding + seat] |= ended & ~over & 1
    return over


@kernel
def advance(
    start: int, stop: int, data: Array, plan: Array, counters: Array, moves: Array, scored: Array
) -> bool:
    """Apply admitted `moves`. Returns whether a round is over.

    Only a turn's lowest card can be too low, so a turn pauses before any placement or not at all.
    """
    at = plan[0]
    over = spread(0)
    for first in range(start, stop, WIDTH):
        s, m = block(data, first), block(moves, first)
        playing = (s[at.phase] == PLAY) & (m[0] < at.hand_size)
        chosen = spread(255)
        for seat in range(at.players):
            chosen = where(m[seat] - at.hand_size < at.row_count, m[seat] - at.hand_size, chosen)
        placing = playing | (chosen != 255)
        for seat in range(at.players):
            s[at.cost + seat] = s[at.cleared + seat] = 0
            s[at.deciding + seat] &= ~placing
        s[at.phase] = where(placing, PLACING, s[at.phase])
        if anywhere(playing):
            _reveal(s, at, m, playing)
        for position in range(at.players):
            placing = _place(s, at, position, placing, chosen)
        over |= _end_turn(s, at, placing)
        for seat in range(at.players):
            cost = shifted(s, at.cost + seat, 0)
            for lane in range(min(WIDTH, stop - first)):
                scored[np.uint64(first + lane), seat] = cost[0, lane]
    for seat in range(at.players):
        scores, costs = counters[seat, start:stop], data[at.cost + seat, start:stop]
        for table in range(stop - start):
            scores[table] += costs[table]
    return anywhere(over)


@kernel
def legal(start: int, stop: int, data: Array, plan: Array, masks: Array) -> None:
    """Fill `masks`, one row that is (tables, players, actions) flattened, plus a spare block."""
    at = plan[0]
    size = at.hand_size + at.row_count + 1  # at most 60, so one Lanes value holds a mask
    spans, numbers, packed = scratch(20), scratch(1), scratch(601)
    for action in range(WIDTH):
        numbers[0, action] = action
    for first in range(start, stop, WIDTH):
        s, lanes = block(data, first), min(WIDTH, stop - first)
        for seat in range(at.players):
            spans[seat], spans[10 + seat] = _span(s, at, seat)
        for lane in range(lanes):
            for seat in range(at.players):
                mask = numbers[0] - spans[seat, lane] < spans[10 + seat, lane]
                shifted(packed, 0, (lane * at.players + seat) * size)[0] = mask & 1
        for offset in range(0, lanes * at.players * size, WIDTH):
            block(masks, first * at.players * size + offset)[0] = shifted(packed, 0, offset)[0]


@kernel
def random_actions(
    start: int, stop: int, data: Array, plan: Array, bits: Array, out: Array
) -> None:
    at = plan[0]
    span = scratch(2)
    for first in range(start, stop, WIDTH):
        for seat in range(at.players):
            span[0], span[1] = _span(block(data, first), at, seat)
            drawn, chosen = bits[seat, first:stop], out[seat, first:stop]
            for lane in range(min(WIDTH, stop - first)):
                chosen[lane] = span[0, lane] + (drawn[lane] * span[1, lane] >> 32)
