"""The base rules of 6 nimmt!, for all tables at once.

Arrays have the table axis last. A `row` or an `owner` is a mask over rows or seats, and is empty
at the tables that an operation must leave alone. Actions are cards, then rows, then wait.
"""

import numpy as np

from nimmt_env.engine import board, chance
from nimmt_env.engine.branchless import (
    assign,
    count,
    highest,
    lowest,
    one_hot,
    only,
    pick,
    some,
    sort_cards,
    total,
)
from nimmt_env.engine.control import anywhere, while_any
from nimmt_env.engine.state import PLACING, Phase
from nimmt_env.engine.variant import S, Variant
from nimmt_env.plumbing import Array


class Classic(Variant[S]):
    plain_rows = one_row_choice = True

    def deal(self, state: S, keys: Array) -> None:
        """Everyone gets a hand, and one more card opens each row."""
        rules = self.rules
        cards = chance.draw(rules.deck, rules.seats * rules.hand_size + rules.rows, keys)
        state.hands[...] = cards[: -rules.rows].reshape(state.hands.shape)
        state.rows[:, 0] = cards[-rules.rows :]
        self.open_round(state)

    def open_round(self, state: S) -> None:
        sort_cards(state.hands[: self.rules.players])
        board.recount(state)
        state.opening[...] = state.rows
        state.phase[...] = Phase.PLAY
        state.deciding[...] = True

    def options(self, state: S, seats: int) -> Array:
        """What each of the first `seats` seats could do if asked: (seats or 1, actions, tables)."""
        options = state.zeros(1, self.actions, flag=True)
        options[0, self.moves["card"]] = (state.hands[0] > 0) & (state.phase == Phase.PLAY)
        options[0, self.moves["row"]] = self.takable(state) & (state.phase == Phase.ROW)
        return options

    def step(self, state: S, actions: Array) -> None:
        """Apply legal (players, tables) actions, then play on until someone has a decision.

        A table at which everyone waits stands still.
        """
        state.cost[...] = state.cleared[...] = 0
        chosen = self.decide(state, actions)
        state.journal.settle()
        for owner in while_any(lambda: self.up_next(state), self.rules.seats):
            self.place(state, owner, chosen)
            chosen[...] = False
            state.journal.settle()
        board.note_takings(state)
        if anywhere(ended := state.phase == PLACING):
            self.end_turn(state, ended)

    def decide(self, state: S, actions: Array) -> Array:
        """Start or resume the placing, and return the row that a too-low card's owner chose."""
        playing = (state.phase == Phase.PLAY) & (actions[0] != self.wait)
        chosen = one_hot(pick(state.deciding, actions) - self.rules.hand_size, self.rules.rows)
        chosen &= state.phase == Phase.ROW
        resuming = playing | some(chosen)
        assign(state.phase, resuming, PLACING)
        state.deciding &= ~resuming
        if anywhere(playing):
            self.reveal(state, actions | only(~playing, 255), playing)
        return chosen

    def reveal(self, state: S, slots: Array, playing: Array) -> None:
        """All cards are revealed together, and will be placed lowest first."""
        state.revealed |= board.pull(state.hands, slots)
        state.journal.revealed(playing, self.values(state))
        assign(state.order, playing, self.placing_order(state))
        board.note(
            state,
            playing,
            (state.played, state.revealed),
            (state.past_ends, state.ends),
            (state.past_lengths, state.lengths),
            (state.past_heads, state.heads),
        )

    def placing_order(self, state: S) -> Array:
        """By seat, how many cards go before its own. Of equal values the lower card is first."""
        values, cards = self.values(state), state.revealed
        tied = (values[:, None] == values) & (cards[:, None] > cards)
        return count((values[:, None] > values) | tied)

    def up_next(self, state: S) -> Array:
        return (state.order == state.cursor) & (state.phase == PLACING)

    def place(self, state: S, owner: Array, chosen: Array) -> None:
        """Place `owner`'s card. If it is too low and no row is chosen yet, pause and ask."""
        card, value = pick(owner, state.revealed), pick(owner, self.values(state))
        row = self.destination(state, value) & some(owner)
        taken = row & (self.room(state) == 0)
        if anywhere(too_low := some(owner) ^ some(row)):
            taken |= self.forced_row(state, owner, chosen) & too_low
            asking = too_low & ~some(taken)
            assign(state.phase, asking, Phase.ROW)
            state.deciding |= owner[: self.rules.players] & asking
        if not anywhere(row := row | taken):
            return
        state.journal.placed(owner, row, card, value, too_low)
        self.take(state, taken, owner)
        board.append(state, row, card)
        state.cursor += count(row)
        self.after_placing(state, row, taken, owner)

    def values(self, state: S) -> Array:
        """The number that each revealed card counts as: its own."""
        return state.revealed

    def destination(self, state: S, value: Array) -> Array:
        """A card goes to the row whose last card is the closest below it. Card 0 goes nowhere."""
        return highest(only(self.accepts(state, value[..., None, :]), state.ends))

    def accepts(self, state: S, value: Array) -> Array:
        return state.ends < value

    def room(self, state: S) -> Array:
        """How many more cards a row holds. Whoever adds another takes it, and opens it anew."""
        return self.rules.row_size - state.lengths

    def forced_row(self, state: S, owner: Array, chosen: Array) -> Array:
        """A too-low card takes any row that its owner chooses."""
        if self.rules.row_choice == "cheapest":
            return chosen | (self.cheapest(state) & ~some(chosen))
        return chosen

    def takable(self, state: S) -> Array:
        """The rows that a too-low card may take: all."""
        return np.ones((self.rules.rows, 1), bool)

    def cheapest(self, state: S) -> Array:
        """The first row with the fewest bullheads, among those of the lowest price."""
        rows = self.takable(state)
        if type(self).price is not Classic.price:
            prices = self.prices(state)
            rows = rows & (prices == pick(lowest(prices, rows), prices))
        return lowest(state.heads, rows)

    def take(self, state: S, rows: Array, owner: Array) -> None:
        """`owner` takes every card of `rows`, and pays their price."""
        if anywhere(rows):
            board.take(state, rows, owner, self.price(state, rows, owner))

    def price(self, state: S, rows: Array, owner: Array) -> Array:
        """Cards cost their bullheads."""
        return total(rows, state.heads)

    def after_placing(self, state: S, row: Array, taken: Array, owner: Array) -> None:
        """Nothing more happens."""

    def end_turn(self, state: S, ended: Array) -> None:
        """The round is over when the hands are empty."""
        state.turn += ended
        for field in (state.revealed, state.order, state.cursor):
            assign(field, ended, 0)
        going_on = ended & (state.turn < self.rules.hand_size)
        assign(state.phase, ended, Phase.ROUND_OVER)
        assign(state.phase, going_on, Phase.PLAY)
        state.deciding |= going_on

    def game_over(self, state: S) -> Array:
        """At the end of a round: was it the last, or has someone reached the target?"""
        over = state.round + 1 == (self.rules.last_round or 0)
        return over | (state.scores.max(axis=0) >= self.rules.target) if self.rules.target else over

    def penalties(self, state: S) -> Array:
        """What the latest step adds to each score."""
        return state.cost

    def margins(self, bullheads: Array) -> Array:
        """Each player's (seats, tables) bullheads minus the others' mean."""
        return bullheads - (bullheads.sum(axis=0) - bullheads) / (self.rules.players - 1)

    def win_shares(self, scores: Array) -> Array:
        """The fewest bullheads win, and equal scores share the win."""
        winners = scores == scores.min(axis=0)
        return winners / winners.sum(axis=0)
