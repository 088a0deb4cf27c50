"""The Pro Variant: the players draft their hands from an open deck."""

import numpy as np

from nimmt_env.engine import board, chance
from nimmt_env.engine.branchless import Array, assign, ladder, one_hot, only, pick, sort_cards
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variant import Fact, Variant


class Pro(Variant):
    extra_actions = 64  # draft card 1, 2, ...: the deck of six players

    def deal(self, state: State, keys: Array) -> None:
        """The first picker is drawn once a game; `opener` arrives set in the later rounds."""
        drawn = one_hot(chance.below(keys, self.rules.players), self.rules.players)
        state.opener[...] = np.roll(state.opener, 1, axis=0) | (drawn & ~state.opener.any(axis=0))
        self.open_draft(state)

    def open_draft(self, state: State) -> None:
        state.deciding[...] = state.opener
        state.phase[...] = Phase.DRAFT

    def pool(self, state: State) -> Array:
        """The cards that lie face up, as a mask from card 1."""
        free = np.zeros((self.extra_actions + 1, state.size), bool)
        drafting = np.flatnonzero(state.phase == Phase.DRAFT)
        free[: self.rules.deck + 1, drafting] = True
        free[state.hands.take(drafting, axis=-1), drafting] = False
        return free[1:]

    def legal(self, state: State, seats: int) -> Array:
        legal = super().legal(state, seats)
        legal[:, self.wait + 1 :] = self.pool(state) & state.deciding[:seats, None]
        return legal

    def decide(self, state: State, actions: Array) -> Array:
        card = pick(state.deciding, actions) - self.wait
        picking = (state.phase == Phase.DRAFT) & (card > 0)
        chosen = super().decide(state, actions)
        if picking.any():
            self._draft(state, card, picking)
        return chosen

    def _draft(self, state: State, card: Array, picking: Array) -> None:
        picker = state.deciding & picking
        state.hands[:, -1] |= only(picker, card)
        sort_cards(state.hands)
        state.deciding[...] = (state.deciding & ~picking) | np.roll(picker, 1, axis=0)
        complete = picking & (state.hands[:, -1] > 0).all(axis=0)
        if complete.any():  # the four cards left open the rows, in ascending order
            left = only(self.pool(state) & complete, ladder(self.extra_actions) + 1)
            left = np.sort(left, axis=0)[-self.rules.rows :]
            state.rows[:, 0] |= left
            state.opening[:, 0] |= left
            board.recount(state)
            assign(state.phase, complete, Phase.PLAY)
            state.deciding |= complete

    def exposed(self, state: State) -> Array:
        return state.hands > 0

    def conceal(self, state: State) -> None:
        """Every pick was public."""

    def facts(self, state: State) -> dict[str, Fact]:
        return {
            "pool": Fact(self.pool(state), 1, "by card from 1, it can still be drafted"),
            "opener": Fact(state.opener, 1, "by seat, it picks first this round"),
        }
