"""Beat the Buffalo: the players are one team against a pile that plays itself, in the last seat."""

import numpy as np

from nimmt_env.engine import board, chance
from nimmt_env.engine.branchless import (
    Array,
    assign,
    first,
    index_of,
    ladder,
    lowest,
    one_hot,
    only,
    pick,
    some,
    sort_cards,
)
from nimmt_env.engine.state import PLACING, Phase, State
from nimmt_env.engine.variant import Fact, Variant
from nimmt_env.engine.variants import specials
from nimmt_env.engine.variants.specials import LIFT, SPECIALS

# The actions after wait (14). Seats count from the deciding one; the seventh is the buffalo.
GO_ON, BEGIN, SEAT, POSITION = 15, 16, 25, 32
_FIRST_ACTION = {"card": 0, "row": 10, "seat": SEAT, "position": POSITION}
SPECIALS_DEALT = {1: 0, 2: 2, 3: 4, 4: 6, 5: 11, 6: 16}


class Buffalo(Variant):
    extra_actions = 23

    def deal(self, state: State, keys: Array) -> None:
        super().deal(state, keys)
        dealt = SPECIALS_DEALT[self.rules.players]
        state.specials[:dealt] = (chance.draw(16, dealt, ~keys) + 1) // 2

    def legal(self, state: State, seats: int) -> Array:
        legal = super().legal(state, seats)
        legal[:, _FIRST_ACTION["row"] : self.wait] &= ~state.stopped
        options = np.zeros((self.actions, state.size), bool)
        options[GO_ON] = state.phase == Phase.CONFER
        options[BEGIN:SEAT] = specials.on_offer(state) & options[GO_ON]
        for part, here in specials.in_progress(state, state.phase == Phase.SPECIAL):
            allowed, start = part.options(state) & here, _FIRST_ACTION[part.asks]
            if part.asks == "seat":
                named = one_hot(self._seat_numbers(state), 7) & allowed[:, None]
                allowed = some(named.swapaxes(0, 1))
            options[start : start + len(allowed)] |= allowed
        return legal | (options & state.deciding[:seats, None])

    def _seat_numbers(self, state: State) -> Array:
        players = self.rules.players
        numbers = (ladder(players + 1) + players - index_of(state.deciding)) % players
        numbers[-1] = 6
        return numbers

    def decide(self, state: State, actions: Array) -> Array:
        action = pick(state.deciding, actions)
        conferring = (state.phase == Phase.CONFER) & (action != self.wait)
        continuing = (state.phase == Phase.SPECIAL) & (action != self.wait)
        chosen = super().decide(state, actions)

        going_on = conferring & (action == GO_ON)
        assign(state.phase, going_on, PLACING)
        state.deciding &= ~going_on
        assign(state.phase, conferring & ~going_on, Phase.SPECIAL)
        assign(state.using, conferring, action - GO_ON)
        for part, here in specials.in_progress(state, continuing):
            number = action - _FIRST_ACTION[part.asks]
            if part.asks == "seat":
                part.apply(state, (self._seat_numbers(state) == number) & here)
            else:
                part.apply(state, one_hot(number, len(part.options(state))) & here)
        state.stage += continuing
        self._discard(state, specials.complete(state))
        return chosen

    def _discard(self, state: State, done: Array) -> None:
        """A used special is replaced from the pile, and the team confers again."""
        if not done.any():
            return
        place = first(state.specials[:2] == state.using) & done
        assign(state.specials[:2], place, board.pull(state.specials[2:], only(~some(place), 255)))
        state.spent += one_hot(state.using - 1, len(SPECIALS)) & done
        for field in (state.using, state.stage, state.pushed, state.subject, state.source):
            field *= ~done
        assign(state.phase, done, PLACING)
        state.deciding &= ~done
        self._confer(state, done)

    def _confer(self, state: State, where: Array) -> None:
        """Before each card, one seat decides for the team, if there is anything to use."""
        where = where & (state.cursor < self.rules.seats) & specials.on_offer(state).any(axis=0)
        up_next = state.order == state.cursor
        state.deciding |= where & (up_next[:-1] | (up_next[-1] & lowest(state.revealed[:-1])))
        assign(state.phase, where, Phase.CONFER)

    def reveal(self, state: State, slots: Array, playing: Array) -> None:
        super().reveal(state, np.concatenate([slots, only(~playing, 255)[None]]), playing)
        state.returned *= ~(state.returned[:, None] == state.revealed).any(axis=1)
        self._confer(state, playing)

    def destination(self, state: State, value: Array) -> Array:
        """An emptied row receives the next card."""
        empty = first(state.lengths == 0)
        usual = super().destination(state, value) & ~some(empty)
        return usual | (empty & (value[..., None, :] > 0))

    def accepts(self, state: State, value: Array) -> Array:
        return (state.ends < value) & ~state.stopped

    def room(self, state: State) -> Array:
        return super().room(state) + state.roomy

    def full(self, state: State) -> Array:
        return self.room(state) == 0

    def cheapest(self, state: State) -> Array:
        return lowest(state.heads, ~state.stopped)

    def forced_row(self, state: State, owner: Array, chosen: Array) -> Array:
        """The buffalo takes the cheapest row; on a tie, the one with the highest last card."""
        tied = (state.heads == pick(self.cheapest(state), state.heads)) & ~state.stopped
        team = super().forced_row(state, owner, chosen)
        return (lowest(~state.ends, tied) & owner[-1]) | (team & ~owner[-1])

    def after_placing(self, state: State, row: Array, taken: Array, owner: Array) -> None:
        placed = some(row)
        state.roomy &= ~taken
        state.liftable |= state.stopped & placed
        self._confer(state, placed)

    def penalties(self, state: State) -> Array:
        """The team's takes are pooled, and doubled with one or two players."""
        penalties = state.cost.astype(np.int32)
        penalties[:-1] = penalties[:-1].sum(axis=0) * (2 if self.rules.players <= 2 else 1)
        return penalties

    def margins(self, bullheads: Array) -> Array:
        return bullheads[:-1] - bullheads[-1]

    def win_shares(self, scores: Array) -> Array:
        """The team wins with strictly fewer bullheads than the buffalo."""
        return (scores[:-1] < scores[-1]).astype(float)

    def exposed(self, state: State) -> Array:
        return (state.hands[:, :, None] == state.returned).any(axis=2) & (state.hands > 0)

    def conceal(self, state: State) -> None:
        state.hands[1:] *= self.exposed(state)[1:]
        sort_cards(state.hands[1:])
        state.specials[2:] = only(state.specials[2:] > 0, 255)  # the pile's height is public

    def imagine(self, state: State, keys: Array) -> None:
        kinds = ladder(len(SPECIALS)) + 1
        unseen = 2 - state.spent - (state.specials[:2, None] == kinds).sum(axis=0)
        pile = np.concatenate([only(unseen > 0, kinds), only(unseen > 1, kinds)])
        sort_cards(pile)
        drawn = chance.shuffle(pile, unseen.sum(axis=0), 14, ~keys)
        state.specials[2:] = only(state.specials[2:] > 0, drawn)

    def facts(self, state: State) -> dict[str, Fact]:
        face_up = one_hot(state.specials[:2] - 1, len(SPECIALS)).sum(axis=0)
        return {
            "face_up": Fact(face_up, 2, "by kind, the specials that lie face up"),
            "spent": Fact(state.spent, 2, "by kind, the specials used"),
            "pile": Fact((state.specials[2:] > 0).sum(axis=0), 14, "hidden specials left"),
            "using": Fact(one_hot(state.using - 1, LIFT), 1, "the special in use; lastly a lift"),
            "stage": Fact(state.stage, 5, "how many of its choices are made"),
            "subject": Fact(state.subject, 1, "by seat, the special names it"),
            "source": Fact(state.source, 1, "the row pushed from"),
            "pushed": Fact(state.pushed, 104, "the card being pushed"),
            "take7": Fact(state.roomy, 1, "the rows that hold six"),
            "stopped": Fact(state.stopped, 1, "the closed rows"),
            "liftable": Fact(state.liftable, 1, "the closed rows that may be opened"),
        }
