"""What views and agents ask of a set of rules. The defaults are the base game's answers."""

from typing import NamedTuple

import numpy as np

from nimmt_env.engine.branchless import Array, only, pick, some
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.state import State


class Fact(NamedTuple):
    """Something public that a variant adds to the game."""

    values: Array  # table axis last
    top: int  # the greatest value
    meaning: str


class Variant(Classic):
    def outlook(self, state: State, values: Array) -> tuple[Array, Array, Array]:
        """For (cards, tables) values each placed at once: the row, if too low, and the cost."""
        row = self.destination(state, values)
        too_low = ~some(row) & (values > 0) & (state.lengths > 0).any(axis=0)
        row |= too_low[:, None] & self.cheapest(state)
        takes = too_low | (row & self.full(state)).any(axis=-2)
        return row, too_low, only(takes, pick(row, state.heads))

    def room(self, state: State) -> Array:
        """How many more cards each row holds before one takes it."""
        return self.rules.row_size - state.lengths

    def exposed(self, state: State) -> Array:
        """Which cards in `state.hands` everyone knows."""
        return np.zeros(state.hands.shape, bool)

    def conceal(self, state: State) -> None:
        """Erase all that seat 0 may not know."""
        state.hands[1:] = 0

    def imagine(self, state: State, keys: Array) -> None:
        """Draw at random whatever `conceal` erased besides the hands."""

    def facts(self, state: State) -> dict[str, Fact]:
        return {}
