"""The two action encodings. The engine and agents use slots; an env may offer card numbers."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from nimmt_env.engine.branchless import Array
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import buffalo, game_of
from nimmt_env.engine.variants.specials import PARTS
from nimmt_env.play.tables import action_number
from nimmt_env.plumbing.checks import one_of, whole


@dataclass(frozen=True)
class Move:
    """An action in the game's own terms.

    `kind` is "card", "row" or "wait"; in the variants also "flip", "draft", "go_on", "special",
    "seat" or "position". `value` is a printed card number, a row or position from 0, a special's
    name, or a number of seats after the deciding one ("buffalo" for the buffalo).
    """

    kind: str
    value: int | str | None = None


class SlotActions:
    """The i-th lowest card in hand, then the rows, then wait, then the variant's own.

    `hands` arguments have the cards on their last axis, and `actions` one entry per hand.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.size = game_of(rules).actions
        self.wait = game_of(rules).wait

    def mask(self, legal: Array, hands: Array) -> Array:
        """This encoding's mask, from that of the slot encoding."""
        return legal

    def to_slots(self, actions: Array, hands: Array) -> Array:
        return actions

    def from_slots(self, slots: Array, hands: Array) -> Array:
        return slots

    def decode(self, action: int, hand: Array) -> Move:
        """What `action` means to the holder of `hand`."""
        number = whole("action", action_number(action, "the player"), 0, self.size - 1)
        rules, wait = self.rules, game_of(self.rules).wait
        slot = int(self.to_slots(np.array(number), hand))
        in_hand = slot - wait - 1 if rules.variant == "flip" and slot > wait else slot
        if slot < 0 or (in_hand < rules.hand_size and hand[in_hand] == 0):
            raise ValueError(f"Action {number} names no card in {hand[hand > 0].tolist()}.")
        if in_hand < rules.hand_size:
            return Move("card" if slot < wait else "flip", int(hand[in_hand]))
        if slot <= wait:
            return Move("row", slot - rules.hand_size) if slot < wait else Move("wait")
        return Move("draft", slot - wait) if rules.variant == "pro" else _buffalo_move(slot)


def _buffalo_move(slot: int) -> Move:
    if slot >= buffalo.POSITION:
        return Move("position", slot - buffalo.POSITION)
    if slot >= buffalo.SEAT:
        return Move("seat", "buffalo" if slot == buffalo.POSITION - 1 else slot - buffalo.SEAT)
    if slot >= buffalo.BEGIN:
        return Move("special", list(PARTS)[slot - buffalo.BEGIN])
    return Move("go_on")


class CardActions(SlotActions):
    """As the slot encoding, but each run of hand slots is a run of card numbers from card 1."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        hand_runs = [0, self.wait + 1] if rules.variant == "flip" else [0]
        # By action: the card that it names or 0, and its slot or the first slot of its run.
        cards: list[int] = []
        slots: list[int] = []
        slot = 0
        while slot < self.size:
            is_hand = slot in hand_runs
            cards += range(1, rules.cards + 1) if is_hand else [0]
            slots += [slot] * (rules.cards if is_hand else 1)
            slot += rules.hand_size if is_hand else 1
        self._cards, self._slots = np.array(cards), np.array(slots)
        every = np.arange(self.size)
        runs = self._slots[np.searchsorted(self._slots, every, "right") - 1]
        self._first = np.searchsorted(self._slots, runs)  # by slot: the first action of its run,
        self._offset = every - runs  # its place in the hand,
        self._in_hand = np.isin(runs, hand_runs)  # and whether it is a card at all
        self.size, self.wait = len(cards), int(self._first[self.wait])

    def mask(self, legal: Array, hands: Array) -> Array:
        actions = self._first + self._in_hand * (hands[..., self._offset].astype(np.int16) - 1)
        mask = np.zeros((*legal.shape[:-1], self.size + 1), bool)
        np.put_along_axis(mask, np.where(legal, actions, self.size), True, axis=-1)
        return np.ascontiguousarray(mask[..., :-1])

    def to_slots(self, actions: Array, hands: Array) -> Array:
        """Actions that are out of range, or name a card not held, become -1."""
        known = (actions >= 0) & (actions < self.size)
        index = (actions * known).astype(np.intp)
        card = self._cards[index]
        held = (hands == card[..., None]) & (hands > 0)
        valid = known & ((card == 0) | held.any(axis=-1))
        return np.where(valid, self._slots[index] + held.argmax(axis=-1), -1)

    def from_slots(self, slots: Array, hands: Array) -> Array:
        card = np.take_along_axis(hands, self._offset[slots][..., None], axis=-1)[..., 0]
        return self._first[slots] + self._in_hand[slots] * (card.astype(np.int16) - 1)


_ENCODINGS = {"slot": cache(SlotActions), "card": cache(CardActions)}


def make_actions(name: str, rules: Rules) -> SlotActions:
    return _ENCODINGS[one_of("action encoding", name, _ENCODINGS)](rules)
