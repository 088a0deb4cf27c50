"""The Pro Variant: the players draft their hands from an open deck."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nimmt_env.engine import board, chance
from nimmt_env.engine.branchless import indices, one_hot, only, pick, some
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.control import anywhere
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.state import Field, Phase, State
from nimmt_env.engine.variant import Fact, Hints, Word
from nimmt_env.plumbing import Array, whole

_POOL = 64  # the deck of six players
_CARDS = indices(_POOL) + 1

_TWIST = (
    "The hands are not dealt: the players draft them in turn from the open deck, and the cards "
    "left over begin the rows."
)


class ProState(State):
    opener = Field("players", flag=True)  # who picks first
    pool = Field(_POOL, flag=True)  # by card from 1: it lies face up
    lasting = ("opener",)


class Pro(Classic[ProState]):
    setup = Setup(
        standard_board=True,
        players=range(2, 7),
        short_deck=True,
        twist=_TWIST,
        moves={"draft": range(1, _POOL + 1)},
    )
    fields = ProState
    position_keys, plain_rows = ("first",), True
    pieces, known_cards = ("known_hands",), 10
    deal_example: Mapping[str, str] = {"first": "0"}

    def deal(self, state: ProState, keys: Array) -> None:
        """The first picker is drawn once a game; `opener` arrives set in the later rounds."""
        drawn = one_hot(chance.below(keys, self.rules.players), self.rules.players)
        state.opener[...] = np.roll(state.opener, 1, axis=0) | (drawn & ~state.opener.any(axis=0))
        self.open_draft(state)

    def open_draft(self, state: ProState) -> None:
        state.pool[: self.rules.deck] = True
        state.deciding[...] = state.opener
        state.phase[...] = Phase.DRAFT

    def options(self, state: ProState, seats: int) -> Array:
        options = super().options(state, seats)
        options[:, self.moves["draft"]] = state.pool
        return options

    def decide(self, state: ProState, actions: Array) -> Array:
        action = pick(state.deciding, actions)
        picking = (state.phase == Phase.DRAFT) & (action != self.wait)
        card = only(picking, action + 1 - self.moves["draft"].start)
        chosen = super().decide(state, actions)
        if anywhere(picking):
            picker = state.deciding & picking
            state.pool &= card != _CARDS
            board.insert(state.hands, only(picker, card))
            state.deciding[...] = (state.deciding & ~picking) | np.roll(picker, 1, axis=0)
            state.only_at(picking & ~some(state.hands[:, -1] == 0), self._close_draft)
        return chosen

    def _close_draft(self, state: ProState) -> None:
        """The four cards left open the rows, in ascending order."""
        for row in reversed(range(self.rules.rows)):
            state.rows[row, 0] = card = pick(state.pool, _CARDS)
            state.pool &= card != _CARDS
        self.open_round(state)

    def questions(self) -> tuple[int, int]:
        return self.rules.players, self.rules.hand_size

    def offered(self, state: ProState) -> dict[str, Array]:
        return super().offered(state) | {"draft": only(state.pool, _CARDS)}

    def exposed(self, state: ProState) -> Array:
        return state.hands > 0

    def conceal(self, state: ProState) -> None:
        """Every pick was public."""

    def facts(self, state: ProState) -> dict[str, Fact]:
        return super().facts(state) | {
            "pool": Fact(state.pool, 1, "by card from 1, it can still be drafted", by="card"),
            "opener": Fact(state.opener, 1, "by seat, it picks first this round", by="seat"),
        }

    def lay(self, state: ProState, given: Mapping[str, Any]) -> None:
        state.opener[whole("first", given.get("first", 0), 0, self.rules.players - 1)] = True
        if "rows" in given or "hands" in given:
            super().lay(state, given)
        else:
            self.open_draft(state)

    def read(self, state: ProState, table: int) -> dict[str, Any]:
        return super().read(state, table) | {"first": int(state.opener[:, table].argmax())}

    def question(self, state: ProState) -> str:
        drafting = state.phase == Phase.DRAFT
        return "Pick a card from the pool" if drafting else super().question(state)

    def telling(self, state: ProState, word: Word) -> str:
        return "drafted {}" if word[0] == "draft" else super().telling(state, word)

    def hints(self, state: ProState) -> Hints:
        return replace(super().hints(state), pool=(np.flatnonzero(state.pool) + 1).tolist())
