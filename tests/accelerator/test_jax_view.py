"""The JAX View tells what the numpy View does, and nothing more."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_play import ENV, KEY, SHORT, TABLES, assert_same, deal, moments, quickly

import nimmt_env
import nimmt_env.jax
from nimmt_env import Phase, Piece, PieceEncoder
from nimmt_env.engine.variants import game_of

pytestmark = quickly
FIELDS = """seat table game round turn phase deciding hand rows row_ends row_lengths row_bullheads
    cheapest_row scores revealed queue seen unseen unseen_count legal history extras outlook
    row_outlook greedy_slot known_hands flipped_hand flipped_outlook""".split()  # noqa: SIM905
SEATS = np.arange(TABLES) % 3


def facts(view, cards, rng):
    routine = view.routine_actions(view.greedy_slot, rng).astype("int32")
    return {name: getattr(view, name) for name in FIELDS} | {
        "landing": view.landing(cards),
        "past landing": game_of(view.rules).plain_rows and view.landing(cards, turn=1),
        "unseen_below": view.unseen_below(cards),
        "routine_actions": routine * (view.phase != Phase.DRAFT) * (view.phase != Phase.SPECIAL),
    }


def test_it_has_every_name_but_those_of_sampling_and_compiling():
    def names(kind):
        return {name for name in dir(kind) if not name.startswith(("_", "tree_"))}

    assert names(nimmt_env.View) - names(nimmt_env.jax.View) == {"sample", "compute", "columns"}


@pytest.mark.parametrize("variant", ["classic", "pro", "mountain", "flip", "buffalo", "two_ended"])
def test_every_field_and_the_entities_equal_numpys(variant, rng):
    board = {"rows": 2, "row_size": 10} if variant == "classic" else {}
    env = nimmt_env.jax.make(variant=variant, players=3, observation="entities", **board)

    @jax.jit
    def told(states, seats, cards):
        return facts(view := env.view(states, seats), cards, KEY), env.observe(view)

    for tables in moments(env, rng):
        seats = (tables.deciding + 2 * rng.random(tables.deciding.shape)).argmax(axis=1)
        cards, view = rng.integers(0, 105, (TABLES, 6)), tables.view(seats)
        expected = facts(view, cards, rng), env.encoder.encode(view)
        assert_same(told(env.from_tables(tables), seats, cards), expected)


def test_a_field_that_was_read_in_a_branch_can_be_read_again():
    @jax.jit
    def twice(states):
        view = SHORT.view(states, 0)
        return jax.lax.cond(view.turn[0] == 0, lambda: view.hand, lambda: 0 * view.hand), view.hand

    assert_same(*twice(SHORT.from_tables(deal(SHORT))))


def test_nothing_depends_on_hidden_cards_or_on_the_deals_to_come(rng):
    @jax.jit
    def told(states):
        view = SHORT.view(states, SEATS)
        flat = jax.vmap(SHORT.observe)(states)[np.arange(TABLES), SEATS]
        return flat, SHORT.groups(view), facts(view, view.hand, KEY)

    for tables in moments(SHORT, rng):
        other = tables.view(SEATS).sample(rng, backend="numpy")
        assert tables.done.all() or (tables.hands != other.hands).any() or not tables.hands.any()
        found = told(SHORT.from_tables(other))
        assert_same(found, told(SHORT.from_tables(tables)))
        assert_same(found[1], nimmt_env.encoder("entities").groups(tables.view(SEATS)))


def test_random_actions_are_all_the_legal_ones(rng):
    @jax.jit
    def drawn(states):
        draw = jax.vmap(SHORT.view(states, SEATS).random_actions)
        return jax.nn.one_hot(draw(jax.random.split(KEY, 200)), SHORT.action_space.n).any(axis=0)

    for tables in moments(SHORT, rng):
        assert_same(drawn(SHORT.from_tables(tables)), tables.view(SEATS).legal)


def test_card_actions_convert_to_slots_and_back(rng):
    env, cards = (
        nimmt_env.jax.make(rules=SHORT.rules, actions="card"),
        nimmt_env.action_encoding("card"),
    )

    @jax.jit
    def converted(states, slots):
        view = env.view(states, SEATS)
        return env.legal(view), (named := env.from_slots(slots, view)), env.to_slots(named, view)

    for tables in moments(env, rng):
        view = tables.view(SEATS)
        slots = view.random_actions(rng).astype(np.int32)
        expected = cards.mask(view), cards.from_slots(slots, view).astype(np.int32), slots
        assert_same(converted(env.from_tables(tables), slots), expected)


def test_an_encoder_of_your_own_runs_if_it_can_be_traced():
    def plain(view):
        yield Piece("hand", view.hand, 50)
        yield Piece("cost", view.outlook.cost, 10)

    def numpy_only(view):
        yield Piece("hand", np.sort(view.hand), 104)

    env, tables = nimmt_env.jax.make(observation=PieceEncoder(plain)), deal(ENV)
    found = jax.jit(lambda states: env.observe(env.view(states, 2)))(env.from_tables(tables))
    assert_same(found, env.encoder.encode(tables.view(2)))
    shifted = PieceEncoder(lambda view: [Piece("seat", 0 - view.seat, 10)])
    with pytest.raises(ValueError, match="'seat' is below 0"):
        nimmt_env.jax.make(observation=shifted).observe(ENV.view(ENV.from_tables(tables), 2))
    with pytest.raises(ValueError, match="cannot trace"):
        nimmt_env.jax.make(observation=PieceEncoder(numpy_only))


def test_seats_and_cards_are_checked():
    states = ENV.from_tables(deal(ENV))
    for seat, message in ((4, "from 0 to 3"), (-1, "from 0 to 3"), ([0, 1], "one per table")):
        with pytest.raises(ValueError, match=message):
            ENV.view(states, seat)
    with pytest.raises(TypeError, match="whole numbers"):
        ENV.view(states, 1.0)
    for cards, message in ((jnp.full((TABLES, 1), 260), "0 to 104"), ([5], "for each entry")):
        with pytest.raises(ValueError, match=message):
            ENV.view(states, 0).landing(cards)
