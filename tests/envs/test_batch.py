"""BatchEnv, and the Tables that a View samples."""

import re
import tracemalloc
from types import SimpleNamespace

import gymnasium
import numpy as np
import psutil
import pytest

from nimmt_env import BatchEnv, Phase, Rules, SoloBatch, Tables
from support.forms import TOO_LOW, WAIT, both_backends, every_variant, same, unmasked


@every_variant
@pytest.mark.parametrize(("actions", "observation"), [("slot", "features"), ("card", "planes")])
def test_what_every_step_returns(variant, actions, observation):
    options = {"actions": actions, "observation": observation, "reward": "penalty"}
    batch = BatchEnv(6, variant=variant, players=3, illegal="raise", **options)
    out, rng = batch.reset(seed=0), np.random.default_rng(0)
    totals, games = np.zeros((6, 3)), 0
    while games < 7:
        assert all(seen in batch.observation_space for seen in out.obs.reshape(18, -1))
        assert out.mask.shape == (6, 3, batch.action_space.n) and out.mask.any(axis=2).all()
        assert (out.mask.dtype, out.reward.dtype, out.done.dtype) == (bool, np.float32, bool)
        out = batch.step(batch.random_actions(rng))
        totals -= out.reward
        assert out.final_scores.shape == (6, batch.rules.seats)
        assert (out.final_scores[:, :3] == totals * out.done[:, None]).all()
        totals[out.done], games = 0, games + out.done.sum()


@both_backends
def test_each_table_is_in_its_own_phase_and_deals_anew_at_once(backend):
    batch = BatchEnv(2, backend=backend)
    batch.reset(seed=0, options=TOO_LOW | {"hands": [[3, 30], [59, 60], [61, 70], [62, 71]]})
    out = batch.step([[0, 0, 0, 0], [1, 0, 0, 0]])
    assert batch.view(0).phase.tolist() == [Phase.ROW, Phase.PLAY]
    assert out.mask[0, 1:, WAIT].all()
    batch.step([[11, -5, 0, 999], [0, 0, 0, 0]])
    out = batch.step([[0, 0, 0, 0], [11, 0, 0, 0]])
    assert out.done.all() and not out.illegal.any()
    assert out.final_scores[:, 0].tolist() == [7, 7]
    assert out.mask[:, :, :10].all()
    view = batch.view(0)
    assert view.game.tolist() == [1, 1] and not view.scores.any()


@pytest.mark.parametrize("reward", ["penalty", "win", lambda outcome: 1 + outcome.bullheads])
def test_without_autoreset_a_finished_table_rests_and_earns_nothing(reward):
    batch = BatchEnv(2, autoreset=False, row_choice="cheapest", reward=reward)
    batch.reset(options=TOO_LOW)
    last = batch.step(np.zeros((2, 4), int))
    after = batch.step(np.zeros((2, 4), int))
    assert last.done.all() and last.reward.any() and not after.reward.any()
    assert same(vars(last) | {"reward": 0}, vars(after) | {"reward": 0})
    assert after.mask.sum() == after.mask[..., WAIT].sum() == 8


@unmasked
@both_backends
def test_an_illegal_action_becomes_a_uniformly_random_legal_one(backend):
    batch = BatchEnv(2000, backend=backend, row_choice="cheapest", observation=None)
    assert batch.reset(seed=0).obs is None
    hands = [batch.view(seat).hand for seat in range(4)]
    out = batch.step(np.tile([3, WAIT, 10, 0], (2000, 1)))
    assert (out.illegal == [False, True, True, False]).all()
    played = batch.view(0).history.played[:, 0]
    slots = [(hand == played[:, [seat]]).argmax(axis=1) for seat, hand in enumerate(hands)]
    assert (slots[0] == 3).all() and (slots[3] == 0).all()
    assert abs(np.bincount(slots[1], minlength=10) - 200).max() < 50
    assert 150 < (slots[1] == slots[2]).sum() < 250


def test_keywords_change_the_given_rules():
    batch = BatchEnv(1, rules=Rules(players=6, target=66), players=3)
    assert batch.rules == Rules(players=3, target=66)


def test_a_view_may_take_one_seat_per_table():
    batch = BatchEnv(3)
    batch.reset(seed=0)
    seats = [2, 0, 3]
    view = batch.view(seats)
    assert view.seat.tolist() == seats
    for table, seat in enumerate(seats):
        assert same(view.hand[table], batch.view(seat).hand[table])


def test_large_batches_are_observed_as_small_ones_are():
    small, large = (BatchEnv(size, backend="numpy").reset(seed=0).obs for size in (3, 4100))
    assert same(small, large[:3])
    assert same(large[-1], BatchEnv(4100, backend="numba").reset(seed=0).obs[-1])


def test_sampled_tables_step_apart_from_the_env():
    batch = BatchEnv(4)
    batch.reset(seed=0)
    rng = np.random.default_rng(0)
    tables = batch.view(2).sample(rng)
    assert same(tables.view(2).hand, batch.view(2).hand)
    idle = np.array([True, False, False, False])
    total = tables.step(tables.random_actions(rng), idle)
    assert tables.legal[0, :, :10].all() and not tables.legal[1:, :, 9].any()
    with pytest.raises(ValueError, match="not legal"):
        tables.step(np.full((4, 4), WAIT))
    while not tables.done.all():
        total += tables.step(tables.random_actions(rng))
    assert (total == tables.scores).all() and (tables.phase == Phase.OVER).all()
    assert not batch.view(2).turn.any()


@pytest.fixture
def a_gigabyte_is_free(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=9 * 10**8))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=10**8))


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (BatchEnv, "60.1"),
        (lambda tables: BatchEnv(tables, observation=None), "9.7"),
        (SoloBatch, "50.9"),
        (lambda tables: gymnasium.make_vec("nimmt_env:Nimmt-v0", tables), "63.5"),
        (Tables.deal, "9.7"),
    ],
)
def test_a_batch_beyond_the_memory_is_refused_before_it_takes_any(a_gigabyte_is_free, make, size):
    def refused():
        with pytest.raises(ValueError, match=f"about {size} GB of memory, and 1.0 GB is free"):
            make(10**7)

    assert peak_of(refused) < 10**7


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def play_batch(tables, **options):
    batch = BatchEnv(tables, **options)
    kept = batch.reset(seed=0)
    assert batch.step(kept.mask.argmax(axis=2)).reward.shape == (tables, 4)


def play_vector(tables, **options):
    env = gymnasium.make_vec("nimmt_env:Nimmt-v0", tables, autoreset_mode="SameStep", **options)
    kept = env.reset(seed=0)
    for _ in range(13):
        kept = env.step(kept[-1]["action_mask"].argmax(axis=1))


@pytest.mark.parametrize(
    ("play", "options"),
    [
        (play_batch, {}),
        (play_batch, {"backend": "numpy"}),
        (play_batch, {"observation": None, "variant": "flip", "actions": "card"}),
        (play_vector, {}),
        (play_vector, {"observation": "planes"}),
    ],
)
def test_the_number_of_tables_that_the_refusal_offers_fits(monkeypatch, play, options):
    free = 150 * 10**6
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=0))
    with pytest.raises(ValueError, match="Use at most") as refusal:
        play(10**6, **options)
    tables = int(re.search(r"at most ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    play(1, **options)  # loading the kernels is not the batch's cost
    assert free / 2 < peak_of(lambda: play(tables, **options)) < free
