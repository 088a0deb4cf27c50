"""What the conformance suite leaves to the numba backend's own tests."""

import pickle

import numpy as np
import pytest

import nimmt_env
from nimmt_env import BatchEnv, Driver, Tables
from support.forms import (
    TOO_LOW,
    WAIT,
    Single,
    Vector,
    both_backends,
    every_variant,
    same,
    unmasked,
)


def agree(tables, steps=30, threads=1, careless=False, **options):
    """Play on both backends. `careless` replaces some actions with any in range."""
    plain = BatchEnv(tables, backend="numpy", **options)
    fast = BatchEnv(tables, backend="numba", threads=threads, **options)
    assert (plain.backend, fast.backend) == ("numpy", "numba")
    assert same(plain.reset(seed=9), fast.reset(seed=9))
    for step in range(steps):
        actions = plain.random_actions(rng := np.random.default_rng(step))
        assert same(actions, fast.random_actions(np.random.default_rng(step)))
        if careless:
            anything = rng.integers(plain.action_space.n, size=actions.shape)
            actions = np.where(rng.random(actions.shape) < 0.2, anything, actions)
        assert same(plain.step(actions), fast.step(actions)), f"step {step}"
    assert same(plain.view(1).history, fast.view(1).history)


@pytest.mark.parametrize("rules", [{"target": 25}, {"variant": "tactics", "players": 10}])
def test_autoreset_and_random_actions(rules):
    agree(65, **rules)


@unmasked
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"actions": "card", "observation": "planes", "reward": "relative"},
        {"reward": "win", "autoreset": False},
    ],
)
def test_encodings_rewards_and_substituted_moves(options):
    agree(10, careless=True, **options)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_threads(threads):
    tables = 2 * 4096 + 65  # a thread takes at least 4096
    agree(tables, steps=7, threads=threads, players=2, hand_size=3)


def test_threads_notice_an_illegal_action_in_the_last_part():
    batch = BatchEnv(9000, backend="numba", threads=3, illegal="raise", observation=None)
    batch.reset(seed=0)
    actions = np.zeros((9000, 4), int)
    actions[-1, -1] = WAIT
    with pytest.raises(ValueError, match="seat 3 at table 8999"):
        batch.step(actions)


@pytest.mark.parametrize("form", [Single, Vector])
def test_games_against_opponents(form):
    games = [form(backend=name, opponents="random") for name in ("numpy", "numba")]
    assert same(*([game.reset(seed=0), *game.run(40)] for game in games))


@both_backends
@pytest.mark.parametrize("actions", ["slot", "card"])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", ">i4", "u4", "i8", "u8"])
def test_wild_actions_corrupt_nothing(backend, actions, dtype):
    """From a seat that decides they raise, and from one that waits they are ignored."""
    limits = np.iinfo(dtype)
    candidates = limits.min, limits.max, -1, -246, 127, 255, 256 + 10, 2**32 + 10, 2**63 + 10
    wild = [v for v in candidates if limits.min <= v <= limits.max and v != 0]
    row = 10 if actions == "slot" else 104
    batch = BatchEnv(65, backend=backend, actions=actions)

    def choosing():
        batch.reset(seed=0, options=TOO_LOW)
        batch.step(batch.random_actions(np.random.default_rng(0)))

    choosing()
    expected = batch.step(np.full((65, 4), row))
    for value in wild:
        choosing()
        sent = np.full((65, 8), value, dtype)[:, ::2]
        sent[:-1, 1] = row
        with pytest.raises(ValueError, match=f"but got {value}"):
            batch.step(sent)
        sent[-1, 1] = row
        assert same(batch.step(sent), expected)


@both_backends
def test_scores_above_255(backend):
    batch = BatchEnv(4, target=400, players=10, row_choice="cheapest", backend=backend)
    out, rng, totals = batch.reset(seed=0), np.random.default_rng(0), np.zeros((4, 10))
    while not out.done.any():
        assert (batch.decode_observation(out.obs[:, 0])["scores"] == np.minimum(totals, 100)).all()
        out = batch.step(batch.random_actions(rng))
        totals -= out.reward
    assert (out.final_scores == totals)[out.done].all() and out.final_scores.max() >= 400


@every_variant
def test_the_state_takes_at_most_a_kilobyte_a_table(variant):
    players = 6 if variant in ("pro", "buffalo") else 10
    batch = BatchEnv(5000, variant=variant, players=players, observation=None)
    batch.reset(seed=0)
    assert len(pickle.dumps(batch)) <= 5000 * 1024


@every_variant
def test_every_variant_is_compiled(variant):
    agree(70, steps=25, variant=variant)
    assert BatchEnv(1, variant=variant).backend == "numba"


@every_variant
@both_backends
def test_a_tables_bytes_do_not_depend_on_its_neighbours(variant, backend):
    tables = Tables.deal(200, 0, variant=variant, backend=backend)
    parts = [(place, tables[place]) for place in (slice(1), slice(199, None), slice(1, 99))]
    rng = np.random.default_rng(0)
    while not tables.done.all():
        tables.step(actions := tables.random_actions(rng))
        for place, part in parts:
            part.step(actions[place])
            np.testing.assert_array_equal(part._state.take().data, tables[place]._state.take().data)


@every_variant
def test_compiled_views_tell_what_numpys_do(variant):
    both = [Tables.deal(40, 0, variant=variant, backend=name) for name in ("numpy", "numba")]
    rng, entities = np.random.default_rng(0), nimmt_env.encoder("entities")
    for step in range(60):
        if step % 4 == 3:
            views = [each.view(np.arange(40) % 4) for each in both]
            assert same(*([v.outlook, v.greedy_slot, entities.numbers(v)] for v in views))
        actions = both[0].random_actions(rng)
        for each in both:
            each.step(actions)


@every_variant
def test_greedy_needs_no_views_to_play_the_same_games(variant):
    played = [
        Driver(Tables.deal(9, 0, variant=variant, backend=name), "greedy", np.random.default_rng(0))
        for name in ("numpy", "numba")
    ]
    assert same(*(driver.run().view(0).history for driver in played))


def test_a_subclass_of_greedy_is_asked():
    class Contrary(type(nimmt_env.load_agent("greedy"))):
        def act(self, view, rng):
            return view.routine_actions(np.zeros(len(view), int), rng)

    tables = (
        Driver(Tables.deal(9, 0), a, np.random.default_rng(0)).run() for a in (Contrary(), "lowest")
    )
    assert same(*(each.scores for each in tables))


def test_the_backends_agree_on_a_batch_that_numpy_cuts_into_parts():
    sizes = {"observation": None, "illegal": "raise", "hand_size": 3}
    batches = [nimmt_env.BatchEnv(33_000, backend=name, **sizes) for name in ("numpy", "numba")]
    for batch in batches:
        batch.reset(seed=0)
    for step in range(6):
        actions = [batch.random_actions(np.random.default_rng(step)) for batch in batches]
        np.testing.assert_array_equal(*actions)
        np.testing.assert_equal(*(vars(batch.step(actions[0])) for batch in batches))
    actions = batches[0].random_actions(np.random.default_rng(0))
    actions[-1] = batches[0].action_space.n - 1  # everyone waits at the last table
    with pytest.raises(ValueError, match="table 32999"):
        batches[0].step(actions)
