"""The two-ended variant: a card joins whichever end of a row is the closest."""

from nimmt_env.engine.branchless import highest, only, sort_cards
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.state import State
from nimmt_env.engine.variant import Fact
from nimmt_env.plumbing import Array

_TWIST = (
    "In this variant rows grow at both ends: a card may also go before a higher first card. It "
    "goes to the end with the smallest difference, and after a last card if two are equal. Only "
    "a card that lies between the first and last cards of every row fits none."
)


class TwoEnded(Classic[State]):
    setup = Setup(standard_board=True, twist=_TWIST)
    two_ended = True

    def destination(self, state: State, value: Array) -> Array:
        card, firsts = value[..., None, :], state.rows[:, 0]
        after = only(self.accepts(state, card), 255 - 2 * (card - state.ends))
        before = only((card < firsts) & (card > 0), 254 - 2 * (firsts - card))  # it loses a tie
        return highest(after | before)

    def after_placing(self, state: State, row: Array, taken: Array, owner: Array) -> None:
        """A card that was lower than its row moves to the front."""
        sort_cards(state.rows)
        state.ends[...] = state.rows.max(axis=1)
        super().after_placing(state, row, taken, owner)

    def neighbours(self, state: State, values: Array) -> Array:
        firsts = state.rows[:, 0]
        before = values[..., None, :] < firsts
        return only(before, firsts) | only(~before, state.ends)

    def facts(self, state: State) -> dict[str, Fact]:
        firsts = Fact(state.rows[:, 0], self.rules.cards, "by row, its first card", by="row")
        return super().facts(state) | {"row_starts": firsts}
