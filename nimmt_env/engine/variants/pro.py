"""The Pro Variant: the players draft their hands from an open deck."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nimmt_env.engine import board, chance
from nimmt_env.engine.branchless import assign, ladder, one_hot, only, pick, sort_cards
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.rules import Setup
from nimmt_env.engine.state import Field, Phase, State
from nimmt_env.engine.variant import Fact, Hints, Word
from nimmt_env.plumbing import Array, whole

_POOL = 64  # the deck of six players

_TWIST = (
    "The hands are not dealt: the players draft them in turn from the open deck, and the cards "
    "left over begin the rows."
)


class ProState(State):
    opener = Field("players", flag=True)  # who picks first
    lasting = ("opener",)


class Pro(Classic[ProState]):
    setup = Setup(
        "pro", range(2, 7), short_deck=True, twist=_TWIST, moves={"draft": range(1, _POOL + 1)}
    )
    fields = ProState
    position_keys = (*Classic.position_keys, "first")
    pieces, known_cards = ("known_hands",), 10
    deal_example: Mapping[str, str] = {"first": "0"}

    def deal(self, state: ProState, keys: Array) -> None:
        """The first picker is drawn once a game; `opener` arrives set in the later rounds."""
        drawn = one_hot(chance.below(keys, self.rules.players), self.rules.players)
        state.opener[...] = np.roll(state.opener, 1, axis=0) | (drawn & ~state.opener.any(axis=0))
        self.open_draft(state)

    def open_draft(self, state: ProState) -> None:
        state.deciding[...] = state.opener
        state.phase[...] = Phase.DRAFT

    def pool(self, state: ProState) -> Array:
        """The cards that lie face up, as a mask from card 1."""
        free = np.zeros((_POOL + 1, state.size), bool)
        drafting = np.flatnonzero(state.phase == Phase.DRAFT)
        free[: self.rules.deck + 1, drafting] = True
        free[state.hands.take(drafting, axis=-1), drafting] = False
        return free[1:]

    def legal(self, state: ProState, seats: int) -> Array:
        legal = super().legal(state, seats)
        legal[:, self.wait + 1 :] = self.pool(state) & state.deciding[:seats, None]
        return legal

    def decide(self, state: ProState, actions: Array) -> Array:
        card = pick(state.deciding, actions) - self.wait
        picking = (state.phase == Phase.DRAFT) & (card > 0)
        chosen = super().decide(state, actions)
        if picking.any():
            self._draft(state, card, picking)
        return chosen

    def _draft(self, state: ProState, card: Array, picking: Array) -> None:
        picker = state.deciding & picking
        state.hands[:, -1] |= only(picker, card)
        sort_cards(state.hands)
        state.deciding[...] = (state.deciding & ~picking) | np.roll(picker, 1, axis=0)
        complete = picking & (state.hands[:, -1] > 0).all(axis=0)
        if complete.any():  # the four cards left open the rows, in ascending order
            left = only(self.pool(state) & complete, ladder(_POOL) + 1)
            left = np.sort(left, axis=0)[-self.rules.rows :]
            state.rows[:, 0] |= left
            state.opening[:, 0] |= left
            board.recount(state)
            assign(state.phase, complete, Phase.PLAY)
            state.deciding |= complete

    def offered(self, state: ProState) -> dict[str, Array]:
        return {"draft": only(self.pool(state), ladder(_POOL) + 1)}

    def exposed(self, state: ProState) -> Array:
        return state.hands > 0

    def conceal(self, state: ProState) -> None:
        """Every pick was public."""

    def facts(self, state: ProState) -> dict[str, Fact]:
        return {
            "pool": Fact(self.pool(state), 1, "by card from 1, it can still be drafted", by="card"),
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
        return "drafted {}" if word[0] == "draft" else ""

    def hints(self, state: ProState) -> Hints:
        return Hints(pool=(np.flatnonzero(self.pool(state)) + 1).tolist())
