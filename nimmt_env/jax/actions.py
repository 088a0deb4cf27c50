"""The two action encodings, and what becomes of an illegal action. The table axis is last."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Discrete
from jax import Array

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase
from nimmt_env.jax import classic
from nimmt_env.jax.board import indices, number_of, pick
from nimmt_env.jax.checks import integers, traced
from nimmt_env.jax.devices import per_table
from nimmt_env.jax.state import State
from nimmt_env.plumbing import whole


def action_array(given: Any, asked: Array, space: Discrete) -> Array:
    """An action for each of `asked`. Where it is true, one that is not traced must be in range."""
    if isinstance(given, dict):
        raise TypeError("Give the actions as an array. For dicts by agent, use JaxMARL(env).")
    actions = integers("Actions", given)
    if actions.shape != asked.shape:
        raise ValueError(f"Give actions of shape {asked.shape}, but got {actions.shape}.")
    if not traced((given, asked)):
        for action in np.unique(np.asarray(given)[np.asarray(asked)]):
            whole("An action", action, 0, int(space.n) - 1)
    return per_table(actions, asked)


def card_mask(rules: Rules, legal: Array, hand: Array) -> Array:
    held = (hand == indices(rules.cards)[..., None] + 1).any(axis=1)
    return jnp.concat([held & legal[0], legal[rules.hand_size :]])


def to_slots(rules: Rules, actions: Array, hands: Array) -> Array:
    """From the card encoding. A card that is not held becomes -1."""
    slot = number_of((hands > 0) & (hands == actions[..., None, :] + 1)) - 1
    return jnp.where(actions < rules.cards, slot, actions - rules.cards + rules.hand_size)


def from_slots(rules: Rules, slots: Array, hand: Array) -> Array:
    card = pick(indices(rules.hand_size) == slots, hand) - 1
    return jnp.where(slots < rules.hand_size, card, slots - rules.hand_size + rules.cards)


def legalise(state: State, slots: Array, asked: Array) -> tuple[Array, Array]:
    """In place of an illegal action, the lowest card or the first cheapest row. Also flags them."""
    size, playing = state.rules.hand_size, state.phase == Phase.PLAY
    a_card = (slots >= 0) & (slots < size - state.turn)
    a_row = (slots >= size) & (slots < size + state.rules.rows)
    legal = jnp.where(playing, a_card, a_row)
    cheapest = size + number_of(classic.cheapest(state.board.heads)) - 1
    return jnp.where(legal, slots, cheapest * ~playing), asked & ~legal


def row_of(rules: Rules, slot: Array) -> Array:
    return indices(rules.rows) == slot - rules.hand_size
