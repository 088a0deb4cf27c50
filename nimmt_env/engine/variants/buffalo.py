"""Beat the Buffalo: the players are one team against a pile that plays itself, in the last seat."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from nimmt_env.engine import board, chance
from nimmt_env.engine.branchless import (
    assign,
    count,
    first,
    highest,
    index_of,
    indices,
    lowest,
    one_hot,
    only,
    pick,
    some,
    sort_cards,
)
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.control import anywhere
from nimmt_env.engine.position import items
from nimmt_env.engine.setup import Moves, Setup
from nimmt_env.engine.state import PLACING, Phase
from nimmt_env.engine.variant import Fact, Hints, Word
from nimmt_env.engine.variants import specials
from nimmt_env.engine.variants.specials import LIFT, PARTS, SPECIALS, BuffaloState
from nimmt_env.plumbing import Array, one_of, plural

_MOVES: Moves = {
    "go_on": [None],
    "special": list(PARTS),
    "seat": [*range(6), "buffalo"],  # counted from the deciding one
    "position": range(6),
}
SPECIALS_DEALT = {1: 0, 2: 2, 3: 4, 4: 6, 5: 11, 6: 16}

_TWIST = (
    "The players are one team against the buffalo, which plays a random card each turn. The "
    "team's bullheads are pooled, doubled with one or two players, and must stay below the "
    "buffalo's. After the reveal the team may use special cards, which change a row, a card or "
    "the order of placing."
)


def _title(special: str) -> str:
    return special.replace("7", " 7").title()


def _in_use(state: BuffaloState) -> tuple[str, str]:
    """At a lone table: the special in use, and what it asks for now."""
    name = list(PARTS)[state.using.item() - 1]
    return name, PARTS[name][state.stage.item()].about


class Buffalo(Classic[BuffaloState]):
    setup = Setup(
        standard_board=True,
        players=range(1, 7),
        one_round=True,
        rival="buffalo",
        spare_slots=1,
        rows_taken=4,
        moves=_MOVES,
        twist=_TWIST,
    )
    fields, position_keys = BuffaloState, ("pile", "specials")
    alone = "its specials move cards in ways that no other variant allows for"
    pieces, known_cards = ("queue", "known_hands", "rows"), 2

    @property
    def _go_on(self) -> int:
        return self.moves["go_on"].start

    def deal(self, state: BuffaloState, keys: Array) -> None:
        super().deal(state, keys)
        dealt = SPECIALS_DEALT[self.rules.players]
        if dealt:
            state.specials[:dealt] = (chance.draw(16, dealt, ~keys) + 1) // 2

    def options(self, state: BuffaloState, seats: int) -> Array:
        options = super().options(state, seats)
        of = {kind: options[0, span] for kind, span in self.moves.items()}
        of["go_on"][...] = conferring = state.phase == Phase.CONFER
        of["special"][...] = state.offers & conferring
        named = state.zeros(self.rules.seats, flag=True)
        for part, here in specials.in_progress(state, state.phase == Phase.SPECIAL):
            allowed = named if part.asks == "seat" else of[part.asks]
            allowed |= part.options(state) & here
        if anywhere(named):
            numbers = self._seat_numbers(state) | only(~named, 255)
            of["seat"][...] = one_hot(numbers, len(of["seat"])).any(axis=0)
        return options

    def _seat_numbers(self, state: BuffaloState) -> Array:
        """By seat: how many places after the deciding one it is. The buffalo is 6."""
        players, decider = self.rules.players, index_of(state.deciding)
        numbers = indices(players + 1) - decider + only(indices(players + 1) < decider, players)
        numbers[-1] = 6
        return numbers

    def decide(self, state: BuffaloState, actions: Array) -> Array:
        action = pick(state.deciding, actions)
        moving = only(action != self.wait, state.phase)
        conferring, continuing = moving == Phase.CONFER, moving == Phase.SPECIAL
        chosen = super().decide(state, actions)

        going_on = conferring & (action == self._go_on)
        assign(state.phase, going_on, PLACING)
        state.deciding &= ~going_on
        assign(state.phase, conferring & ~going_on, Phase.SPECIAL)
        assign(state.using, conferring, action - self._go_on)
        seats = self._seat_numbers(state)
        for part, here in specials.in_progress(state, continuing):
            span = self.moves[part.asks]
            numbers = seats if part.asks == "seat" else indices(span.stop - span.start)
            part.apply(state, numbers == (action - span.start) | only(~here, 255))
        state.stage += continuing
        if anywhere(done := specials.complete(state)):
            self._discard(state, done)
        self._confer(state, done | (moving == Phase.PLAY))
        return chosen

    def _discard(self, state: BuffaloState, done: Array) -> None:
        """A used special is replaced from the pile."""
        place = first(state.specials[:2] == state.using) & done
        assign(state.specials[:2], place, board.pull(state.specials[2:], only(~some(place), 255)))
        state.spent += one_hot(state.using - 1, len(SPECIALS)) & done
        for field in (state.using, state.stage, state.pushed, state.subject, state.source):
            assign(field, done, 0)
        assign(state.phase, done, PLACING)
        state.deciding &= ~done

    def _confer(self, state: BuffaloState, where: Array) -> None:
        """Before each card, one seat decides for the team, if there is anything to use."""
        if not anywhere(where & (some(state.specials[:2] > 0) | some(state.liftable))):
            return
        offers = specials.on_offer(state, where & (state.cursor < self.rules.seats))
        if not anywhere(where := some(offers)):
            return
        state.offers[...] = (state.offers & ~where) | offers
        up_next = state.order == state.cursor
        state.deciding |= where & (up_next[:-1] | (up_next[-1] & lowest(state.revealed[:-1])))
        assign(state.phase, where, Phase.CONFER)

    def reveal(self, state: BuffaloState, slots: Array, playing: Array) -> None:
        super().reveal(state, np.concatenate([slots, only(~playing, 255)[None]]), playing)
        state.returned *= ~(state.returned[:, None] == state.revealed).any(axis=1)

    def destination(self, state: BuffaloState, value: Array) -> Array:
        """An emptied row receives the next card."""
        usual, empty = super().destination(state, value), state.lengths == 0
        if not anywhere(empty := empty & (value[..., None, :] > 0)):
            return usual
        return first(empty) | (usual & ~some(empty)[..., None, :])

    def accepts(self, state: BuffaloState, value: Array) -> Array:
        return super().accepts(state, value) & ~state.stopped

    def room(self, state: BuffaloState) -> Array:
        return super().room(state) + state.roomy

    def takable(self, state: BuffaloState) -> Array:
        return ~state.stopped

    def forced_row(self, state: BuffaloState, owner: Array, chosen: Array) -> Array:
        """The buffalo takes the cheapest row; on a tie, the one with the highest last card."""
        heads = state.heads | only(state.stopped, 255)
        buffalo = highest(only(heads == heads.min(axis=0), state.ends))
        return (buffalo & owner[-1]) | (super().forced_row(state, owner, chosen) & ~owner[-1])

    def after_placing(self, state: BuffaloState, row: Array, taken: Array, owner: Array) -> None:
        placed = some(row)
        state.roomy &= ~taken
        state.liftable |= state.stopped & placed
        self._confer(state, placed)

    def penalties(self, state: BuffaloState) -> Array:
        """The team's takes are pooled, and doubled with one or two players."""
        penalties = state.cost.astype(np.int32)
        penalties[:-1] = penalties[:-1].sum(axis=0) * (2 if self._doubled else 1)
        return penalties

    @property
    def _doubled(self) -> bool:
        return self.rules.players <= 2

    def margins(self, bullheads: Array) -> Array:
        return bullheads[:-1] - bullheads[-1]

    def win_shares(self, scores: Array) -> Array:
        """The team wins with strictly fewer bullheads than the buffalo."""
        return (scores[:-1] < scores[-1]).astype(float)

    def questions(self) -> tuple[int, int]:
        """Before each card the team confers, and the card may be too low. Specials add to that."""
        each_turn, specials_dealt = 2 * self.rules.seats, SPECIALS_DEALT[self.rules.players]
        further = specials_dealt * (1 + max(map(len, PARTS.values())))
        return each_turn, specials_dealt and min(specials_dealt + 2, 10) + further // each_turn

    def routine(self, state: BuffaloState) -> Array:
        return np.where(state.phase == Phase.CONFER, np.uint8(self._go_on), super().routine(state))

    def offered(self, state: BuffaloState) -> dict[str, Array]:
        return super().offered(state) | {"position": specials.source_cards(state)}

    def taken_back(self, state: BuffaloState) -> Array:
        return state.returned

    def exposed(self, state: BuffaloState) -> Array:
        return (state.hands[:, :, None] == state.returned).any(axis=2) & (state.hands > 0)

    def conceal(self, state: BuffaloState) -> None:
        state.hands[1:] *= self.exposed(state)[1:]
        sort_cards(state.hands[1:])
        state.specials[2:] = only(state.specials[2:] > 0, 255)  # the pile's height is public

    def imagine(self, state: BuffaloState, keys: Array) -> None:
        kinds = indices(len(SPECIALS)) + 1
        unseen = 2 - state.spent - count(kinds[:, None] == state.specials[:2])
        pile = np.concatenate([only(unseen > 0, kinds), only(unseen > 1, kinds)])
        sort_cards(pile)
        state.specials[2:] = chance.deal(pile, state.specials[2:] > 0, ~keys)

    def facts(self, state: BuffaloState) -> dict[str, Fact]:
        face_up = count(indices(len(SPECIALS))[:, None] + 1 == state.specials[:2])
        return super().facts(state) | {
            "face_up": Fact(face_up, 2, "by kind, the specials that lie face up"),
            "spent": Fact(state.spent, 2, "by kind, the specials used"),
            "pile": Fact(count(state.specials[2:] > 0), 14, "hidden specials left"),
            "using": Fact(one_hot(state.using - 1, LIFT), 1, "the special in use; lastly a lift"),
            "stage": Fact(state.stage, 5, "how many of its choices are made"),
            "subject": Fact(state.subject, 1, "by seat, the special names it", by="seat"),
            "source": Fact(state.source, 1, "the row pushed from", by="row"),
            "pushed": Fact(state.pushed, 104, "the card being pushed"),
            "take7": Fact(state.roomy, 1, "the rows that hold six", by="row"),
            "stopped": Fact(state.stopped, 1, "the closed rows", by="row"),
            "liftable": Fact(state.liftable, 1, "the closed rows that may be opened", by="row"),
        }

    def lay(self, state: BuffaloState, given: Mapping[str, Any]) -> None:
        super().lay(state, given)
        listed = items("specials", given.get("specials", []))
        names = [one_of("special", name, SPECIALS) for name in listed]
        if max(Counter(names).values(), default=0) > 2:
            raise ValueError(f"There are two of each special, but got {names}.")
        state.specials[: len(names), 0] = [SPECIALS.index(name) + 1 for name in names]

    def read(self, state: BuffaloState, table: int) -> dict[str, Any]:
        return super().read(state, table) | {
            "pile": [card for card in state.hands[-1, :, table].tolist() if card],
            "specials": [SPECIALS[kind - 1] for kind in state.specials[:, table].tolist() if kind],
        }

    def word(self, state: BuffaloState, table: int, seat: int, kind: str, value: Any) -> Word:
        match kind:
            case "seat" if value != "buffalo":
                return "player", (seat + value) % self.rules.players
            case "seat":
                return "player", value
            case "position":
                return "card", int(state.rows[state.source[:, table].argmax(), value, table])
            case "go_on":
                return "special", "none"
        return super().word(state, table, seat, kind, value)

    def question(self, state: BuffaloState) -> str:
        if state.phase == Phase.SPECIAL:
            return f"Choose {_in_use(state)[1]}"
        return "Use a special?" if state.phase == Phase.CONFER else super().question(state)

    def telling(self, state: BuffaloState, word: Word) -> str:
        if state.phase == Phase.SPECIAL:
            return f"chose {_in_use(state)[1]}: {{}}"
        if word[0] != "special" or word[1] == "none":
            return ""
        return "lifted a Stop" if word[1] == "lift" else f"used {_title(word[1])}"

    def hints(self, state: BuffaloState) -> Hints:
        marks = {
            row: ["Take 7"] * state.roomy[row].item() + ["Stop"] * state.stopped[row].item()
            for row in range(self.rules.rows)
        }
        face_up = [_title(SPECIALS[kind - 1]) for kind in state.specials[:2, 0].tolist() if kind]
        note = f"{plural(int(np.count_nonzero(state.specials[2:])), 'hidden special')} left"
        if state.using.item():
            note += f"; using {_title(_in_use(state)[0])}"
        doubled = "The team's bullheads count double." * self._doubled
        return Hints(marks=marks, specials=face_up, footnote=note, team_note=doubled, queued=True)
