"""The two games: OpenSpiel's own checks, the engine's, chance, and storing a state."""

import copy
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment

from nimmt_env import Rules, Tables
from nimmt_env.openspiel import boards, load_game
from nimmt_env.openspiel.node import restore
from support.conformance import board, conform
from support.paths import SAMPLES
from support.spiel import ROWS, TOY, dealt, random_game

FORMS = pytest.mark.parametrize("simultaneous", [True, False], ids=["at once", "in turns"])
VARIANTS = sorted(set(Rules.variants()) - {"pro", "buffalo"})
CASES = [
    {},
    *map(vars, boards().values()),
    {"players": 2, "cards": 3, "rows": 1, "row_size": 1, "hand_size": 1},
    {"players": 10, "hand_size": 2, "row_choice": "cheapest"},
    TOY | {"target": 5},
    ROWS | {"rounds": 3},
    *({"players": 2, "variant": name} for name in VARIANTS),
]


@FORMS
@pytest.mark.parametrize("fields", CASES, ids=lambda f: "-".join(map(str, f.values())))
def test_openspiels_own_checks_pass(fields, simultaneous):
    game = load_game(simultaneous=simultaneous, **fields)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


class Turns:
    """Its chance follows the deals of a real table, which it then steps alongside."""

    simultaneous = False

    def __init__(self, tables, rules):
        self.game = load_game(rules, simultaneous=self.simultaneous)

    def reset(self, seed, position):
        self.dealer = Tables.deal(1, seed, rules=self.game.rules)
        self.state, self.scores = self.game.new_initial_state(), 0
        return self.look()

    def step(self, actions):
        if self.state.is_terminal():
            return {}
        if self.simultaneous:
            self.state.apply_actions(actions[0].tolist())
        for seat in np.flatnonzero(self.dealer.deciding[0] & (not self.simultaneous)):
            assert self.state.current_player() == seat
            self.state.apply_action(actions[0, seat])
        self.dealer.step(actions[:1])
        return self.look()

    def look(self):
        state, dealer, seats = self.state, self.dealer, range(self.game.num_players())
        if state.is_chance_node():
            for card in [*dealer.view(0).row_ends[0], *dealer.hands.ravel()]:
                state.apply_action(card - 1)
        assert state.returns() == (-dealer.margins[0] * dealer.done).tolist()
        seen, mask = board(state.node.snapshot.view(0)), np.zeros_like(dealer.legal)
        for seat in seats:
            mask[0, seat, list(state.node.snapshot.legal[seat])] = True
        paid, self.scores = seen["scores"] - self.scores, seen["scores"]
        return seen | {
            "obs": np.array([[state.observation_tensor(seat) for seat in seats]], np.float32),
            "mask": mask,
            "reward": -paid.astype(np.float32),
            "done": np.array([state.is_terminal()]),
        }


class AtOnce(Turns):
    simultaneous = True


@pytest.mark.parametrize("subject", [Turns, AtOnce])
@pytest.mark.parametrize(
    "fields", [{"target": 30}, ROWS | {"rounds": 4}, *({"variant": name} for name in VARIANTS)]
)
def test_the_same_deals_and_moves_give_the_same_game(subject, fields):
    conform(subject, Rules(**fields), 1)


def test_every_deal_has_one_history_and_the_chance_that_a_shuffle_gives_it():
    def deals(state, chance):
        if not state.is_chance_node():
            yield tuple(state.history()), chance
            return
        for action, odds in state.chance_outcomes():
            yield from deals(state.child(action), chance * odds)

    game = load_game(players=2, cards=8, rows=1, hand_size=3)
    shuffles = Counter((s[0], *sorted(s[1:4]), *sorted(s[4:7])) for s in permutations(range(8)))
    expected = {deal: count / shuffles.total() for deal, count in shuffles.items()}
    found = list(deals(game.new_initial_state(), 1))
    assert len(found) == len(expected)
    assert dict(found) == pytest.approx(expected)


def test_the_parameters_are_the_fields_of_rules():
    game = pyspiel.load_game("python_nimmt(players=3,target=66,variant=flip)")
    assert game.rules == Rules(players=3, target=66, variant="flip")
    assert game.get_parameters().keys() == Rules().to_dict().keys()
    assert pyspiel.load_game(str(game)).rules == game.rules
    assert not game.get_type().provides_information_state_tensor
    with pytest.raises(ValueError, match="one round"):
        game.new_initial_state().information_state_tensor(0)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ("variant=pro", "The pro variant is not in OpenSpiel"),
        ("variant=buffalo", "The buffalo variant is not in OpenSpiel"),
        ("variant=flop", "Did you mean 'flip'"),
        ("players=11", "from 2 to 10"),
        ("rounds=-1", "rounds must be"),
        ("players=2,hand_size=2,target=9", "Give rounds as well"),
    ],
)
def test_what_is_left_out_is_refused_by_name(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        pyspiel.load_game(f"python_nimmt_turns({parameters})")


@FORMS
def test_an_illegal_action_changes_nothing(simultaneous, rng):
    for state in random_game(load_game(simultaneous=simultaneous, **ROWS), rng):
        before = str(state), state.history()
        for action in (-2, 6, 1000):
            with pytest.raises(ValueError, match=r"legal|at once|a time|No seat"):
                state.apply_action(action)
            with pytest.raises(ValueError, match=r"legal|at once|a time|No seat"):
                state.apply_actions([action, 0])
        assert (str(state), state.history()) == before


@FORMS
def test_a_seat_has_only_its_own_actions_at_any_node(simultaneous, rng):
    game = load_game(simultaneous=simultaneous, players=3, hand_size=3, rounds=2)
    assert game.max_chance_outcomes() > game.num_distinct_actions()
    for state in random_game(game, rng):
        for seat in range(3):
            legal, mask = state.legal_actions(seat), state.legal_actions_mask(seat)
            assert bool(legal) == (state.is_simultaneous_node() or state.current_player() == seat)
            assert mask == [action in legal for action in range(game.num_distinct_actions())]
            spelt = [state.action_to_string(seat, action) for action in legal]
            assert [state.string_to_action(seat, move) for move in spelt] == legal
            if not legal:
                with pytest.raises(ValueError, match="not legal"):
                    state.string_to_action(seat, state.action_to_string(seat, 0))
            assert len(state.observation_tensor(seat)) == game.observation_tensor_size()
            assert state.information_state_string(seat).startswith(f"seat {seat}")
        for ask in (state.legal_actions, state.legal_actions_mask):
            for nobody in (3, -3):
                with pytest.raises(ValueError, match="from 0 to 2"):
                    ask(nobody)


@FORMS
def test_whoever_is_to_move_is_answered_as_openspiel_would(simultaneous, rng):
    for state in random_game(load_game(simultaneous=simultaneous, players=2, hand_size=2), rng):
        if not state.is_simultaneous_node():
            legal, mask = state.legal_actions(), state.legal_actions_mask()
            assert legal == pyspiel.State.legal_actions(state)
            assert mask == pyspiel.State.legal_actions_mask(state)
            assert [state.string_to_action(state.action_to_string(a)) for a in legal] == legal
        if state.is_chance_node():
            assert state.legal_actions_mask(pyspiel.PlayerId.CHANCE) == mask


@FORMS
def test_a_state_and_its_game_can_be_copied_and_stored_at_any_node(simultaneous, rng):
    game = load_game(simultaneous=simultaneous, rounds=2, **ROWS)
    assert str(pickle.loads(pickle.dumps(game)).new_initial_state().get_game()) == str(game)
    for state in random_game(game, rng):
        text = pyspiel.serialize_game_and_state(game, state)
        clones = pyspiel.deserialize_game_and_state(text)[1], pickle.loads(pickle.dumps(state))
        for clone in (*clones, copy.deepcopy(state), copy.copy(state)):
            assert (str(clone), clone.history()) == (str(state), state.history())
            assert clone.observation_tensor(1) == state.observation_tensor(1)
            assert clone.legal_actions(1) == state.legal_actions(1)


def test_a_state_of_version_1_opens():
    text = (SAMPLES / "openspiel-v1.txt").read_text()
    game, state = pyspiel.deserialize_game_and_state(text)
    assert game.rules == Rules(rounds=2, **ROWS)
    assert state.information_state_string(0).splitlines() == [
        "seat 0",
        "rows 3 5 | hand 1 6 | 1 4 | B | 6 2",
        "rows 1 2 | hand 3 4",
        "seat 0 has chosen 4",
    ]
    with pytest.raises(ValueError, match="later version 2"):
        restore(2, {}, [])


def test_moves_are_spelt_as_people_type_them():
    state = dealt(load_game(simultaneous=True, **ROWS), [3, 5], [1, 6], [2, 4])
    assert [state.action_to_string(1, action) for action in state.legal_actions(1)] == ["2", "4"]
    state.apply_actions([0, 1])
    spelt = [[state.action_to_string(p, a) for a in state.legal_actions(p)] for p in (0, 1)]
    assert spelt == [["A", "B"], ["wait"]]


@FORMS
def test_openspiels_rl_environment_plays_it(simultaneous):
    env = rl_environment.Environment(load_game(simultaneous=simultaneous, players=3), seed=0)
    step = env.reset()
    while not step.last():
        step = env.step([legal[0] for legal in step.observations["legal_actions"] if legal])
    assert any(step.rewards)
    assert sum(step.rewards) == pytest.approx(0)


def test_threads_do_not_disturb_each_other():
    def play(seed):
        return str(random_game(load_game(), np.random.default_rng(seed))[-1])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, range(12))) == list(map(play, range(12)))


def test_the_extra_is_named_and_python_ends_cleanly():
    def run(code):
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    light = "import sys, nimmt_agents.cli; assert not {'pyspiel', 'pyarrow'} & set(sys.modules); "
    missing = run(light + "sys.modules['pyspiel'] = None; import nimmt_env.openspiel")
    assert "`openspiel` extra" in missing.stderr
    assert (
        run("import nimmt_env.openspiel as o; s = o.load_game().new_initial_state()").returncode
        == 0
    )
