"""The JAX env, against the numpy engine. Each case compiles, so each varies several things."""

import jax
import numpy as np
import pytest
from jax_play import quickly

import nimmt_env.jax
from nimmt_env import Rules, Tables
from nimmt_env.jax.env import _for_one
from support.conformance import board, conform
from support.forms import TOO_LOW


class Jax:
    """It borrows numpy's keys, and deals or lays out even the first round itself."""

    def __init__(self, tables, rules, **options):
        self.size, self.env = tables, nimmt_env.jax.make(rules=rules, **options)
        self.move, self.seen = jax.jit(jax.vmap(self.env.step)), jax.jit(self.report)

    def reset(self, seed, position):
        env = self.env
        keys = env.from_tables(Tables.deal(self.size, seed, rules=env.rules, backend="numpy")).key
        if position is None:
            return self.look(jax.vmap(_for_one(env, "_reset"))(keys))
        return self.look(jax.vmap(lambda k: env.from_position(position).replace(key=k))(keys))

    def step(self, actions):
        return self.look(self.move(self.states, actions))

    def look(self, states):
        self.states = states
        assert not np.any(states.illegal)
        return jax.device_get(self.seen(states))

    def report(self, states):
        obs, mask = jax.vmap(self.env.observe)(states), jax.vmap(self.env.legal)(states)
        seen = {"obs": obs, "mask": mask, "reward": states.reward, "done": states.done}
        return seen | board(self.env.view(states, 0))


FAR_AHEAD = TOO_LOW | {"scores": [99, 254, 256, 70_000]}
CASES = [
    ({}, {}),
    ({"players": 2, "cards": 3, "rows": 1, "row_size": 1, "hand_size": 1}, {"actions": "card"}),
    ({"players": 2, "rows": 8, "row_size": 10, "hand_size": 48}, {"observation": "entities"}),
    ({"players": 10, "rows": 1, "row_size": 10, "target": 66}, {"reward": "win"}),
    (
        {"players": 7, "variant": "tactics", "row_choice": "cheapest", "rounds": 2},
        {"actions": "card", "reward": "relative"},
    ),
    ({"target": 70_020}, {"observation": "entities", "position": FAR_AHEAD}),
]


@pytest.mark.parametrize(
    ("rules", "options"), CASES, ids=["usual", "least", "longest", "widest", "tactics", "position"]
)
def test_the_same_deals_and_moves_give_the_same_game(rules, options):
    conform(Jax, Rules(**rules), 32, **options)


VARIANT_CASES = [
    ({"variant": "pro", "players": 3, "rounds": 3}, {"actions": "card"}),
    ({"variant": "even_odd", "target": 30, "bullheads": [1, 9, 0, 4] * 26}, {"reward": "win"}),
    ({"variant": "mountain", "players": 8}, {"reward": "relative"}),
    ({"variant": "jumping_cow", "players": 6, "rounds": 2}, {}),
    ({"variant": "flip", "rounds": 2}, {"actions": "card"}),
    ({"variant": "two_ended", "row_choice": "cheapest"}, {}),
    ({"variant": "buffalo", "players": 5}, {"actions": "card"}),
    ({"variant": "buffalo", "players": 1}, {"reward": "win"}),
]


@quickly
@pytest.mark.parametrize(
    ("rules", "options"), VARIANT_CASES, ids=[rules["variant"] for rules, _ in VARIANT_CASES]
)
def test_every_variant_gives_the_same_game(rules, options):
    conform(Jax, Rules(**rules), 32, **options)
