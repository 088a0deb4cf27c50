"""Rules of one's own in JAX, and the evaluator that they run on."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_play import KEY, TABLES, assert_same, deal, each, quickly

from nimmt_env import Outcome, Rules, reward_function
from nimmt_env.engine.chance import below, derive
from nimmt_env.engine.chance import deal as deal_pile
from nimmt_env.engine.state import fields_of
from nimmt_env.engine.variants import game_of
from nimmt_env.jax import State, make, rewards, rollout
from nimmt_env.jax.evaluate import run
from nimmt_env.jax.wide import Wide
from nimmt_env.variants import Classic, Field, Setup, assign, check_variant, only, some

pytestmark = quickly
SMALL = {"players": 2, "hand_size": 3}


class Shield(Classic):
    """A field, a move and a placing of its own."""

    setup = Setup(moves={"shield": None})
    shielded = Field("players", top=10)

    def accepts(self, state, value):
        return (state.ends < value) & (value - state.ends <= 30)

    def options(self, state, seats):
        options = super().options(state, seats) | state.zeros(seats, 1, flag=True)
        unused = state.shielded[:seats, None] == 0
        options[:, self.moves["shield"]] = options[:, self.moves["card"]] & unused
        return options

    def reveal(self, state, slots, playing):
        shielding = playing & (slots > self.wait)
        assign(state.shielded, shielding, state.turn + 1)
        super().reveal(state, slots - only(shielding, self.moves["shield"].start), playing)

    def price(self, state, rows, owner):
        free = some(owner & (state.shielded == state.turn + 1))
        return only(~free, super().price(state, rows, owner))


class Inflation(Classic):
    """It outgrows a byte only in later rounds than the first check plays."""

    def price(self, state, rows, owner):
        return super().price(state, rows, owner) + only(state.round > 5, 255)


class Untraceable(Classic):
    def accepts(self, state, value):
        return state.ends < value if state.turn else state.ends > value


class AgainstTheBest(Classic):
    def margins(self, bullheads):
        return np.where(bullheads > 0, bullheads - np.min(bullheads, axis=0), -1) / 7

    def win_shares(self, scores):
        return np.array([column == min(column) for column in scores.T]).T


def test_a_house_rule_plays_as_in_numpy():
    assert "JAX" in check_variant(Shield, 16, **SMALL)


def test_a_rule_is_checked_before_it_is_played():
    with pytest.raises(ValueError, match=r"(?s)cannot be traced.*if state\.turn"):
        make(variant=Untraceable)


def test_a_game_that_outgrows_a_byte_ends_with_rewards_of_nan():
    env = make(variant=Inflation, rounds=9, row_choice="cheapest", **SMALL)
    late = np.arange(TABLES) % 2 == 1
    states = env.from_tables(deal(env)).replace(round=jnp.int32(7 * late))
    played = jax.jit(lambda s: rollout(env, lambda view, _: 0 * view.seat, s, KEY)[1])(states)
    stepped = each(env.step)(states, np.zeros((TABLES, 2), int))
    faulty = np.isnan(stepped.reward).all(axis=1)
    assert faulty.any() and not faulty[~late].any()
    assert_same(stepped.done, faulty)
    assert_same((played.reward[0], played.done[0]), (stepped.reward, faulty))


@pytest.mark.parametrize("variant", ["classic", AgainstTheBest])
def test_margins_are_numpys_to_the_last_bit(variant, rng):
    for players in (4, 7, 8, 10):
        rules, paid = (
            Rules(variant=variant, players=players),
            rng.integers(256, size=(players, 9999)),
        )
        before = State.empty(rules, jnp.zeros((2, 9999), "uint32"))
        found = jax.jit(rewards.margins)(before, before.replace(scores=jnp.int32(paid)))
        outcome = Outcome(rules, paid.T.astype(np.float32), paid.T, paid[0] < 0)
        assert_same(found, -reward_function("relative", rules)(outcome).T)


def test_a_reward_that_needs_values_is_refused():
    env = make(variant=AgainstTheBest, reward="win", **SMALL)
    with pytest.raises(ValueError, match=r"cannot run AgainstTheBest\.win_shares"):
        jax.eval_shape(lambda key: env.step(env.reset(key), [0, 0]), KEY)


def evaluated(function, *arrays):
    """In JAX and in numpy."""
    state = game_of(Rules()).empty(arrays[0].shape[-1])
    fields = {name: getattr(state, name) for name in fields_of(type(state))}
    given = [Wide.of(array) if array.dtype == np.uint64 else array for array in arrays]
    found = run(function, state.rules, fields, *given)[1]
    return [x.joined() if isinstance(x, Wide) else x for x in found], function(state, *arrays)


def test_keys_are_worked_out_as_64_bit_numbers(rng):
    def work(state, a, b, by, pile, places):
        shifted = a >> by, a << by, np.where(a < b, a - b, a * b + ~a), derive(a, state.round - 1)
        flags = a >= b, a == b, a | b != b, (a & 1).astype(bool)
        return *shifted, *flags, below(a, 77).astype(np.uint8), deal_pile(pile, places, a)

    a, b = rng.integers(2**64, size=(2, 70), dtype=np.uint64)
    b[:9], by = a[:9], np.arange(70, dtype=np.uint64)
    pile = (np.arange(9, 0, -1)[:, None] > rng.integers(4, size=70)) * np.arange(11, 20)[:, None]
    found, expected = evaluated(work, a, b, by, pile.astype(np.uint8), rng.random((5, 70)) < 0.6)
    assert_same(found, list(expected))


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda state, keys: (keys // 3,), "floor_divide on 64-bit keys"),
        (lambda state, keys: (state.turn.astype(int) * 2**40,), "JAX has 32 bits"),
    ],
)
def test_what_needs_64_bits_is_refused(work, message):
    with pytest.raises(ValueError, match=message):
        evaluated(work, np.ones(2, np.uint64))
