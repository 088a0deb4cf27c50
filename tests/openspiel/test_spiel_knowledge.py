"""What a player is told, and what a resample is made of, never depends on hidden cards."""

from collections import Counter, defaultdict

import numpy as np
import pyspiel
import pytest
from open_spiel.python.observation import make_observation
from scipy.stats import chisquare

from nimmt_env.openspiel import load_game
from support.spiel import ROWS, dealt, random_game


def told(state, seat):
    one_round = state.get_game().get_type().provides_information_state_tensor
    return (
        state.information_state_string(seat),
        state.observation_string(seat),
        tuple(state.observation_tensor(seat)),
        one_round and tuple(state.information_state_tensor(seat)),
    )


def resampled(state, seat, seed):
    return state.resample_from_infostate(seat, np.random.default_rng(seed).random)


def play(state, moves):
    for move in moves.split():
        state.apply_action(state.string_to_action(move))
    return state


def test_other_hidden_cards_and_commitments_change_nothing():
    game, rows, own = load_game(players=3, hand_size=3), [20, 40, 60, 80], [21, 50, 90]
    one = play(dealt(game, rows, [5, 41, 99], own, [30, 61, 70]), "5 21 61 B 41")
    other = play(dealt(game, rows, [1, 2, 5], own, [61, 102, 103]), "5 21 61 B 1")
    assert told(one, 0) != told(other, 0)
    for move in ("50", ""):
        assert told(one, 1) == told(other, 1)
        for seed in range(5):
            assert resampled(one, 1, seed).history() == resampled(other, 1, seed).history()
        one, other = play(one, move), play(other, move)


@pytest.mark.parametrize("simultaneous", [True, False])
@pytest.mark.parametrize(
    "fields",
    [
        {"players": 3, "hand_size": 4},
        ROWS | {"cards": 9, "rounds": 3},
        *({"players": 3, "variant": name} for name in ("flip", "mountain", "jumping_cow")),
    ],
)
def test_a_resample_looks_the_same_and_depends_on_nothing_else(fields, simultaneous, rng):
    game, changed = load_game(simultaneous=simultaneous, **fields), 0
    states = random_game(game, rng)
    for state in states[:: -(1 + 3 * ("variant" in fields))]:
        seat = rng.integers(game.num_players())
        clone = resampled(state, seat, 0)
        assert told(clone, seat) == told(state, seat)
        assert clone.current_player() == state.current_player()
        assert len(clone.history()) == len(state.history())
        assert resampled(clone, seat, 1).history() == resampled(state, seat, 1).history()
        changed += str(clone) != str(state)
    assert changed > 3


@pytest.mark.parametrize(
    ("hands", "seat", "probs"),
    [
        ([[2, 3], [4, 5]], 1, dict.fromkeys(["2 3", "2 6", "3 6"], 1 / 3)),
        # Its next card is 5 or 6, and the other hand holds two of the three that remain.
        ([[2, 3], [4]], 1, {"2 3": 2 / 6} | dict.fromkeys(["2 5", "3 5", "2 6", "3 6"], 1 / 6)),
    ],
)
def test_a_resample_draws_the_hidden_cards_as_a_shuffle_would(hands, seat, probs):
    state = dealt(load_game(players=2, cards=6, rows=1, hand_size=2), [1], *hands)
    histories = (resampled(state, seat, seed).history() for seed in range(300))
    drawn = Counter(f"{each[1] + 1} {each[2] + 1}" for each in histories)
    assert drawn.keys() == probs.keys()
    expected = [300 * chance for chance in probs.values()]
    assert chisquare([drawn[hand] for hand in probs], expected).pvalue > 0.01


def test_an_information_state_is_all_that_was_seen_and_done():
    """Two nodes share a string, and a tensor, just if the player's own histories are alike."""
    kinds = defaultdict(set)

    def walk(state, own):
        seat = state.current_player()
        if seat >= 0:
            here = (*own[seat], state.observation_string(seat))
            string, _, _, tensor = told(state, seat)
            for key in (string, tensor, here):
                kinds[key].add((string, tensor, here))
        for action in state.legal_actions():
            child = state.child(action)
            did = [[action] * (each == seat) for each in (0, 1)]
            saw = [[child.observation_string(each)] * (seat >= 0) for each in (0, 1)]
            walk(child, [(*own[each], *did[each], *saw[each]) for each in (0, 1)])

    walk(dealt(load_game(**ROWS | {"cards": 7}), [3, 5]), [(), ()])
    assert len(kinds) > 500
    assert all(len(alike) == 1 for alike in kinds.values())


def test_a_public_observer_is_told_no_hand():
    game = load_game(**ROWS)
    state = play(dealt(game, [3, 5], [1, 6], [2, 4]), "1 4 B 6")

    def string(**kind):
        observation = make_observation(game, pyspiel.IIGObservationType(**kind))
        observation.set_from(state, 0)
        assert observation.tensor is None
        return observation.string_from(state, 0)

    nobody = pyspiel.PrivateInfoType.NONE
    assert string(perfect_recall=True, private_info=nobody) == "rows 3 5 | 1 4 | B"
    assert string(perfect_recall=False, private_info=nobody) == (
        "round 1 | scores 2 0\nrows 3 4 / 1"
    )
    assert string(perfect_recall=True, public_info=False) == (
        "seat 0\nhand 1 6\nseat 0 has chosen 6"
    )
