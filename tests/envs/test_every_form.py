"""Copies, seeds, fresh outputs and illegal actions: the promises that all env forms share."""

import pickle
import random
from copy import deepcopy
from dataclasses import is_dataclass

import numpy as np
import pytest

from nimmt_env import Phase
from support.forms import (
    SB3,
    WAIT,
    Batch,
    Parallel,
    Single,
    Vector,
    both_backends,
    every_form,
    same,
    unmasked,
)

COPIERS = deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))


def arrays_in(thing):
    if is_dataclass(thing):
        thing = vars(thing)
    if isinstance(thing, np.ndarray) and thing.dtype != object:
        yield thing
    elif isinstance(thing, dict | list | tuple | np.ndarray):
        for part in thing.values() if isinstance(thing, dict) else thing:
            yield from arrays_in(part)


def against_random(form):
    return {"opponents": "random"} if issubclass(form, Single) else {}


@every_form
@pytest.mark.parametrize(
    ("variant", "backend", "phases"),
    [
        ("classic", "numpy", {Phase.PLAY, Phase.ROW}),
        ("classic", "numba", {Phase.PLAY, Phase.ROW}),
        ("pro", "numpy", {Phase.DRAFT}),
        ("buffalo", "numpy", {Phase.CONFER, Phase.SPECIAL}),
    ],
)
def test_copies_go_on_alike_from_every_phase(form, variant, backend, phases):
    game = form(variant=variant, backend=backend, players=2, **against_random(form))
    game.reset(seed=1)
    rng = np.random.default_rng(0)
    wanted = phases | ({Phase.OVER} if variant == "classic" and form not in (SB3, Batch) else set())
    for _ in range(500):
        if (phase := int(game.view().phase[0])) in wanted:
            wanted.remove(phase)
            copies = [copy(game) for copy in COPIERS]
            expected = game.run(6)
            assert all(same(copy.run(6), expected) for copy in copies)
        if not wanted:
            return
        game.play(rng)
    pytest.fail(f"Phases {wanted} were not reached.")


@every_form
@pytest.mark.parametrize("copy", COPIERS, ids=["deepcopy", "pickle"])
@pytest.mark.parametrize("seed", [None, 0])
def test_copies_deal_alike_after_the_game_in_progress_only_if_seeded(form, copy, seed):
    game = form(row_choice="cheapest", **against_random(form))
    game.reset(seed=seed)
    clone = copy(game)
    while not game.done:
        assert same(game.view().rows, clone.view().rows)
        game.run(1), clone.run(1)
    assert clone.done
    game.run(1), clone.run(1)  # a reset or an autoreset has now happened
    assert same(game.view().hand, clone.view().hand) == (seed is not None)
    assert same(game.reset(), clone.reset()) == (seed is not None)


@unmasked
@every_form
def test_a_seed_fixes_whole_episodes_and_no_global_generator_is_touched(form):
    def episodes(seed):
        outputs = [game.reset(seed=seed)]
        for _ in range(3):
            outputs += [game.send(np.full(game.mask.shape[:-1], WAIT)), *game.run(25)]
            outputs.append(game.reset())
        return outputs

    game = form(**against_random(form))
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    first = episodes(7)
    assert same(first, episodes(np.int64(7)))
    assert not same(first[0], episodes(8)[0])
    assert same(before, (random.getstate(), np.random.get_state()))  # noqa: NPY002


@unmasked
def test_opponents_and_substituted_moves_never_change_the_deals():
    def deals(opponents, action):
        game, hands = Single(opponents=opponents), []
        game.reset(seed=3)
        for _ in range(3):
            hands.append(game.view().hand)
            while not game.done:
                game.send(game.mask.argmax() if action is None else action)
            game.reset()
        return hands

    assert same(deals("greedy", None), deals("random", WAIT))


def test_the_first_table_deals_alike_in_every_form():
    hands = []
    for form in (Parallel, Single, Vector, SB3, Batch):
        game = form()
        game.reset(seed=5)
        hands.append(game.view().hand[0].tolist())
    assert hands == hands[:1] * 5


@every_form
@both_backends
def test_outputs_are_fresh(form, backend):
    """They neither change later, nor does scribbling on them change anything."""
    kept, scribbled = form(backend=backend), form(backend=backend)
    kept.reset(seed=0), scribbled.reset(seed=0)
    outputs = kept.run(45)
    rng = np.random.default_rng(0)
    for expected in outputs:
        out = scribbled.play(rng)
        assert same(out, expected)
        scribbled.mask = scribbled.mask.copy()
        for array in arrays_in(out):
            array[...] = 1


@every_form
@pytest.mark.parametrize("actions", ["slot", "card"])
def test_an_illegal_action_warns_once_and_names_the_maskable_evaluation(form, actions):
    game = form(actions=actions, row_choice="cheapest")
    game.reset(seed=0)
    with pytest.warns(UserWarning, match="maskable.evaluation") as caught:
        for _ in range(8):
            game.send(game.mask.argmin(axis=-1))
    assert len(caught) == 1
    assert game.view().turn.min() >= 2


@every_form
def test_every_form_decodes_and_records(form, tmp_path):
    game = form(record=tmp_path / "games.jsonl", observation="planes")
    game.reset(seed=0)
    whose = {"Parallel": ["player_0"], "AEC": ["player_0"], "Batch": [0]}.get(form.__name__, [])
    assert game.env.decode_action(2, *whose).value == game.view().hand[0, 2]
    assert game.env.decode_observation(np.ones(1531))["round"] == 255
    game.run(90)
    assert '"final"' in (tmp_path / "games.jsonl").read_text()
