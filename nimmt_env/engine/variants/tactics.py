"""The Tactics variant: the deck holds only the cards that are dealt."""

from nimmt_env.engine.classic import Classic
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.state import State

_TWIST = "Every card of this short deck is in a hand or a row."


class Tactics(Classic[State]):
    setup = Setup(standard_board=True, twist=_TWIST, short_deck=True)
    plain_rows = one_row_choice = True
