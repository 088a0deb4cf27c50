"""The base rules of 6 nimmt!, for all tables at once.

Arrays have the table axis last. A `row` or an `owner` is a mask over rows or seats, and is empty
at the tables that an operation must leave alone. Actions are cards, then rows, then wait.
"""

import numpy as np

from nimmt_env.engine import board, chance
from nimmt_env.engine.branchless import assign, count, lowest, one_hot, only, pick, some, sort_cards
from nimmt_env.engine.rules import Setup
from nimmt_env.engine.state import PLACING, Phase
from nimmt_env.engine.variant import S, Variant
from nimmt_env.plumbing import Array


class Classic(Variant[S]):
    setup = Setup("classic", compiled=True, any_board=True)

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

    def legal(self, state: S, seats: int) -> Array:
        """What the first `seats` seats may do: (seats, actions, tables)."""
        size, deciding = self.rules.hand_size, state.deciding[:seats, None]
        legal = np.zeros((seats, self.actions, state.size), bool)
        legal[:, :size] = (state.hands[:seats] > 0) & (state.phase == Phase.PLAY)
        legal[:, size : self.wait] = deciding & (state.phase == Phase.ROW)
        legal[:, self.wait] = ~deciding[:, 0]
        return legal

    def step(self, state: S, actions: Array) -> None:
        """Apply legal (players, tables) actions, then play on until someone has a decision.

        A table at which everyone waits stands still.
        """
        state.cost[...] = state.cleared[...] = 0
        chosen = self.decide(state, actions)
        state.journal.settle()
        for position in range(self.rules.seats):
            placing = (state.phase == PLACING) & (state.cursor == position)
            if placing.any():
                self.place(state, (state.order == position) & placing, chosen)
                chosen &= ~placing
                state.journal.settle()
        board.note_takings(state)
        self.end_turn(state, (state.phase == PLACING) & (state.cursor == self.rules.seats))

    def decide(self, state: S, actions: Array) -> Array:
        """Start or resume the placing, and return the row that a too-low card's owner chose."""
        playing = (state.phase == Phase.PLAY) & (actions[0] != self.wait)
        chosen = one_hot(pick(state.deciding, actions) - self.rules.hand_size, self.rules.rows)
        chosen &= state.phase == Phase.ROW
        resuming = playing | some(chosen)
        assign(state.phase, resuming, PLACING)
        state.deciding &= ~resuming
        if playing.any():
            self.reveal(state, actions | only(~playing, 255), playing)
        return chosen

    def reveal(self, state: S, slots: Array, playing: Array) -> None:
        """All cards are revealed together, and will be placed lowest first."""
        state.revealed |= board.pull(state.hands, slots)
        values = self.values(state)
        state.journal.revealed(playing, values)
        assign(state.order, playing, count(values[:, None] > values))
        board.note(
            state,
            playing,
            (state.played, state.revealed),
            (state.past_ends, state.ends),
            (state.past_lengths, state.lengths),
            (state.past_heads, state.heads),
        )

    def place(self, state: S, owner: Array, chosen: Array) -> None:
        """Place `owner`'s card. If it is too low and no row is chosen yet, pause and ask."""
        placing, card = some(owner), pick(owner, state.revealed)
        value = pick(owner, self.values(state))
        row = self.destination(state, value) & placing
        too_low = placing & ~some(row)
        taken = row & (self.room(state) == 0)
        if too_low.any():
            taken |= self.forced_row(state, owner, chosen) & too_low
            asking = too_low & ~some(taken)
            assign(state.phase, asking, Phase.ROW)
            state.deciding |= owner[: self.rules.players] & asking
        row |= taken
        state.journal.placed(owner, row, card, value)
        board.take(state, taken, owner)
        board.append(state, row, card)
        state.cursor += some(row)
        self.after_placing(state, row, taken, owner)

    def values(self, state: S) -> Array:
        """The number that each revealed card counts as: its own."""
        return state.revealed

    def destination(self, state: S, value: Array) -> Array:
        """A card goes to the row whose last card is the closest below it."""
        below = only(self.accepts(state, value[..., None, :]), state.ends)
        return (below == below.max(axis=-2, keepdims=True)) & (below > 0)

    def accepts(self, state: S, value: Array) -> Array:
        return state.ends < value

    def room(self, state: S) -> Array:
        """How many more cards a row holds. Whoever adds another takes it, and opens it anew."""
        return self.rules.row_size - state.lengths

    def forced_row(self, state: S, owner: Array, chosen: Array) -> Array:
        """A too-low card takes any row that its owner chooses."""
        return self.cheapest(state) if self.rules.row_choice == "cheapest" else chosen

    def cheapest(self, state: S) -> Array:
        return lowest(state.heads)

    def after_placing(self, state: S, row: Array, taken: Array, owner: Array) -> None:
        """Nothing more happens."""

    def end_turn(self, state: S, ended: Array) -> None:
        """The round is over when the hands are empty."""
        state.turn += ended
        for field in (state.revealed, state.order, state.cursor):
            field *= (~ended).view(np.uint8)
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
