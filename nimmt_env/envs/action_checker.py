"""An env's actions: their encoding, their masks, and what becomes of an illegal one."""

import warnings

import numpy as np

from nimmt_env.encodings.actions import make_actions
from nimmt_env.engine import chance
from nimmt_env.engine.core import IllegalActionError
from nimmt_env.envs.dealer import Dealer
from nimmt_env.plumbing import Array, one_of


class ActionChecker:
    def __init__(self, dealer: Dealer, actions: str, illegal: str) -> None:
        self.engine, self.rules, self._dealer = dealer.engine, dealer.engine.rules, dealer
        self.actions, self.by_card = make_actions(actions, self.rules), actions == "card"
        self.illegal = one_of("illegal option", illegal, ("random", "raise"))
        self._warned = False

    def legalise(self, actions: Array, idle: Array | None = None) -> tuple[Array, Array]:
        """Legal slot actions for the first seats' `actions`, and which had to be replaced."""
        if actions.size == 1 and not self.by_card:  # Python is quicker at one number
            action = actions.item()
            if 0 <= action < self.actions.size and self.engine.legal().item(action):
                return actions, np.zeros((1, 1), bool)
        slots, illegal = self.check(actions, 0, idle)
        if illegal.any():
            if not self._warned:
                warnings.warn(
                    "An illegal action was replaced by a random legal one; see info['illegal']. "
                    "Use the action mask: with SB3, MaskablePPO and evaluate_policy from "
                    "sb3_contrib.common.maskable.evaluation. illegal='raise' makes this an error.",
                    stacklevel=4,
                )
                self._warned = True
            keys = chance.derive(~self.engine.keys, self._dealer.seeding.substitutions)
            bits = chance.derive(keys, np.arange(self.rules.players)[:, None]).astype(np.uint32)
            self._dealer.seeding.substitutions += illegal.any(axis=1)
            slots = np.where(illegal, self.engine.random_actions(bits)[:, : slots.shape[1]], slots)
        return slots, illegal

    def check(self, actions: Array, seat: int, idle: Array | None = None) -> tuple[Array, Array]:
        """The slots of `actions`, from `seat` on, and which are illegal. Raises where it must."""
        seats = slice(seat, seat + actions.shape[1])
        asked = self.engine.state.deciding[seats].T
        asked = asked if idle is None else asked & ~idle[:, None]
        outside = asked & ((actions < 0) | (actions >= self.actions.size))
        if outside.any():
            raise ValueError(
                f"Actions run from 0 to {self.actions.size - 1}, but got {actions[outside][0]}."
            )
        slots = self.actions.to_slots(actions, self.hands()[:, seats]).astype(np.int64)
        slots = np.where(asked & (slots >= 0), slots, self.engine.game.wait)
        legal = np.take_along_axis(self.engine.legal()[:, seats], slots[..., None], axis=-1)
        illegal = asked & ~legal[..., 0]
        if self.illegal == "raise" and illegal.any():
            table, offset = np.argwhere(illegal)[0]
            allowed = np.flatnonzero(self.masks()[table, seat + offset]).tolist()
            raise IllegalActionError(
                f"Action {actions[table, offset]} is illegal for seat {seat + offset} at table "
                f"{table}. Its mask allows {allowed}."
            )
        return slots, illegal

    def hands(self) -> Array:
        return self.engine.state.hands[: self.rules.players].transpose(2, 0, 1)

    def masks(self) -> Array:
        legal = self.engine.legal()
        return self.actions.mask(legal, self.hands()) if self.by_card else legal
