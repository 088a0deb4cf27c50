"""The two action encodings. The engine and agents use slots; an env may offer card numbers."""

from functools import cache
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from nimmt_env.engine.rules import Rules, moves_of
from nimmt_env.engine.variants import game_of
from nimmt_env.play.moves import Move, action_array, action_number, first_illegal, move_of
from nimmt_env.play.tables import View, a_view
from nimmt_env.plumbing import Array, one_of, whole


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
        slot = int(self.to_slots(np.array(number), hand))
        move = move_of(self.rules, slot, hand)
        if slot < 0 or (moves_of(self.rules)[move.kind] is None and not move.value):
            raise ValueError(f"Action {number} names no card in {hand[hand > 0].tolist()}.")
        return move


class CardActions(SlotActions):
    """As the slot encoding, but each run of hand slots is a run of card numbers from card 1."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        hand_runs = [rules.actions[kind][0] for kind, of in moves_of(rules).items() if of is None]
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


class ActionEncoding:
    """An action encoding for any View. Arrays of actions have one per entry."""

    def __init__(self, name: str) -> None:
        self.name = one_of("action encoding", name, _ENCODINGS)

    def space(self, rules: Rules) -> Discrete:
        return Discrete(make_actions(self.name, rules).size)

    def mask(self, view: View) -> Array:
        """(N, actions): the legal ones."""
        return make_actions(self.name, a_view(view).rules).mask(view.legal.copy(), view.hand)

    def to_slots(self, actions: Any, view: View) -> Array:
        """Legal actions of this encoding as slot actions."""
        actions = _legal(actions, self.mask(view))
        return make_actions(self.name, view.rules).to_slots(actions, view.hand)

    def from_slots(self, slots: Any, view: View) -> Array:
        """Legal slot actions in this encoding."""
        return make_actions(self.name, view.rules).from_slots(_legal(slots, view.legal), view.hand)

    def by_slot(self, values: Array, view: View) -> Array:
        """(N, actions) values of this encoding, as (N, slots). Those of illegal slots are junk."""
        if np.shape(values) != (shape := (len(view), make_actions(self.name, view.rules).size)):
            raise ValueError(f"Give values of shape {shape}, not {np.shape(values)}.")
        if self.name == "slot":
            return values
        slots = np.broadcast_to(np.arange(view.legal.shape[1]), view.legal.shape)
        actions = make_actions(self.name, view.rules).from_slots(slots, view.hand[:, None])
        return np.take_along_axis(values, actions, axis=1)

    def decode(self, action: int, view: View, entry: int = 0) -> Move:
        return make_actions(self.name, view.rules).decode(action, view.hand[entry])


def _legal(given: Any, mask: Array) -> Array:
    actions = action_array(given, mask.shape[:1]).astype(np.int64)
    if (entry := first_illegal(actions, mask)) is not None:
        options = np.flatnonzero(mask[entry]).tolist()
        raise ValueError(f"Action {actions[entry]} is illegal at entry {entry}: use {options}.")
    return actions


def action_encoding(name: str) -> ActionEncoding:
    """The encoding that an env's `actions=` names: "slot" or "card"."""
    return ActionEncoding(name)
