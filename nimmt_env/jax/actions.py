"""Checking actions, and the card encoding. The table axis is last."""

from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Discrete
from jax import Array

from nimmt_env.engine.branchless import indices
from nimmt_env.engine.rules import Rules, moves_of
from nimmt_env.jax.checks import integers, traced
from nimmt_env.jax.devices import per_table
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


def as_bytes(rules: Rules, slots: Array) -> Array:
    """One that no byte holds becomes wait, which is illegal for a seat with a decision."""
    return jnp.where((slots >= 0) & (slots < 256), slots, rules.actions["wait"][0]).astype("uint8")


def _runs(rules: Rules) -> Iterator[tuple[range, range, bool]]:
    """For each kind of move: its slot actions, its card actions, and whether it plays a card."""
    start = 0
    for kind, values in moves_of(rules).items():
        size = rules.cards if values is None else len(values)
        yield rules.actions[kind], range(start, start := start + size), values is None


def card_mask(rules: Rules, legal: Array, hands: Array) -> Array:
    """From (..., slot actions, N) and (..., hand_size, N)."""
    parts = []
    for slots, _, in_hand in _runs(rules):
        part = legal[..., slots.start : slots.stop, :]
        if in_hand:
            playable = (hands * part)[..., None, :, :]
            part = (playable == indices(rules.cards)[..., None] + 1).any(axis=-2)
        parts.append(part)
    return jnp.concat(parts, axis=-2)


def to_slots(rules: Rules, actions: Array, hands: Array) -> Array:
    """An action that is out of range, or names a card that is not held, becomes -1."""
    found = jnp.full_like(actions, -1)
    for slots, numbers, in_hand in _runs(rules):
        place = actions - numbers.start
        here = (place >= 0) & (place < len(numbers))
        if in_hand:
            held = hands == place[..., None, :] + 1
            here, place = here & held.any(axis=-2), _picked(held, indices(rules.hand_size))
        found = jnp.where(here, slots.start + place, found)
    return found


def from_slots(rules: Rules, given: Array, hand: Array) -> Array:
    found = given
    for slots, numbers, in_hand in _runs(rules):
        place = given - slots.start
        place = _picked(indices(rules.hand_size) == place, hand) - 1 if in_hand else place
        found = jnp.where(given >= slots.start, numbers.start + place, found)
    return found


def _picked(mask: Array, values: Any) -> Array:
    return jnp.bitwise_or.reduce(mask * values, axis=-2).astype(jnp.int32)
