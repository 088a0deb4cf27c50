"""Our agents in OpenSpiel, and its policies and bots at our tables."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as policies
from open_spiel.python.algorithms import evaluate_bots

from nimmt_agents import evaluate, from_model
from nimmt_env import AgentError, Driver, Rules, Tables, load_agent
from nimmt_env.openspiel import load_game, to_agent, to_bot, to_policy
from support.spiel import ROWS, TOY, advance, dealt, random_game, searcher


def remembering():
    """Its move turns on all that it has seen in the game."""

    def scores(obs, mask, memory):
        memory = memory + obs[:, 10:20].sum(axis=1, keepdims=True) * 104
        return np.cos(memory.round() * np.arange(1, mask.shape[1] + 1)), memory

    return from_model(scores, memory=1)


@pytest.mark.parametrize("simultaneous", [True, False])
@pytest.mark.parametrize(
    ("make", "fields"),
    [
        (lambda: "champion", {"players": 3}),
        (lambda: "echo", {"players": 2, "rounds": 2, "hand_size": 4}),
        (lambda: "heuristic", {"players": 3, "variant": "flip"}),
        (lambda: "lowest", {"players": 4, "variant": "jumping_cow"}),
        (remembering, {"players": 2, "rounds": 3, "hand_size": 3}),
    ],
)
def test_an_agent_that_goes_there_and_back_plays_as_it_does(make, fields, simultaneous, rng):
    game, start = load_game(simultaneous=simultaneous, **fields), Tables.deal(2, 5, **fields)
    expected = Driver(start.copy(), make(), rng).run()
    bots = [to_bot(make(), game, seat) for seat in range(game.num_players())]
    for wrapped in (to_agent(to_policy(make(), game)), to_agent(bots, game)):
        found = Driver(start.copy(), wrapped, rng).run()
        assert (found.view(0).history.played == expected.view(0).history.played).all()
        assert (found.scores == expected.scores).all()


def test_a_row_choice_is_retraced_when_the_cow_tramples_another_row(rng):
    rules = Rules(players=10, variant="jumping_cow")
    tables = Driver(Tables.deal(300, 0, rules=rules), "lowest", rng)
    wrapped, found = to_agent(policies.UniformRandomPolicy(load_game(rules))), 0
    while not tables.tables.done.all():
        choosers = np.nonzero(tables.tables.deciding & (tables.tables.phase == 2)[:, None])
        turns = tables.tables.turn[choosers[0]]
        tables.step()
        view = tables.tables.view(choosers[1], choosers[0])
        twice = view.history.took[np.arange(len(view)), turns, 0].sum(axis=1) > 1
        if len(asked := view[twice & (view.legal.sum(axis=1) > 1)][:3]):
            assert wrapped.policy(asked) == pytest.approx(load_agent("random").policy(asked))
            found += len(asked)
    assert found > 5


def test_a_bot_is_asked_once_for_each_decision_and_sees_each_round_end():
    calls = []

    class Counting:
        def act(self, view, rng):
            calls.extend(zip(view.game, view.round, view.turn, strict=True))
            return view.legal.argmax(axis=1)

        def observe(self, view):
            calls.append("end")

    game = load_game(rounds=2, row_choice="cheapest", **ROWS)
    bots = [to_bot(Counting(), game, 0), pyspiel.make_uniform_random_bot(1, 0)]
    evaluate_bots.evaluate_bots(game.new_initial_state(), bots, np.random.RandomState(0))
    number = calls[0][0]
    assert calls == [(number, 0, 0), (number, 0, 1), "end", (number, 1, 0), (number, 1, 1)]


@pytest.mark.parametrize("simultaneous", [True, False])
def test_openspiels_c_loop_plays_our_bots(simultaneous):
    game = load_game(simultaneous=simultaneous)
    bots = [
        to_bot(name, game, seat, seed=0) for seat, name in enumerate(["greedy", *["random"] * 3])
    ]
    returns = [pyspiel.evaluate_bots(game.new_initial_state(), bots, seed) for seed in range(15)]
    assert np.mean(returns, axis=0)[0] > 0


def test_a_policy_gives_an_agents_probabilities_or_says_that_it_estimates_them():
    state = dealt(game := load_game(**ROWS), [3, 5], [1, 6], [2, 4])
    assert to_policy("random", game).action_probabilities(state) == {0: 0.5, 1: 0.5}
    assert to_policy("highest", game).action_probabilities(state) == {0: 0, 1: 1}
    lottery = to_policy(lambda seat: seat.hand[seat.rng.random() < 0.25], game, samples=2000)
    with pytest.warns(UserWarning, match="estimated from 2,000 moves"):
        assert lottery.action_probabilities(state) == pytest.approx({0: 0.75, 1: 0.25}, abs=0.03)


def test_an_openspiel_player_is_shown_the_same_state_whatever_the_others_hold():
    shown = []

    class Peeping:
        def step(self, state):
            shown.append(str(state))
            return state.legal_actions()[0]

    for others in ([1, 2], [8, 9]):
        position = {"rows": [[3], [5]], "hands": [others, [4, 6]]}
        view = Tables.from_position(position, **ROWS | {"cards": 9}).view(1)
        to_agent(Peeping()).act(view, np.random.default_rng(0))
    assert shown[0] == shown[1]


def test_openspiels_own_players_enter_the_arena():
    game = load_game(**ROWS)
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(5):
        solver.evaluate_and_update_policy()
    for player in (solver.average_policy(), searcher(game, 10)):
        result = evaluate(to_agent(player, game), "random", 200, **ROWS)
        assert result.margin + result.margin_ci < 0
    bots = [pyspiel.make_uniform_random_bot(seat, 0) for seat in range(4)]
    assert evaluate(to_agent(bots), "greedy", 3, target=20).margin > 0


def test_what_cannot_be_played_is_refused(rng):
    game, uniform = load_game(**TOY), policies.UniformRandomPolicy
    with pytest.raises(ValueError, match=r"is for python_nimmt_turns\(cards=6"):
        evaluate(to_agent(uniform(game)), "random", 2)
    with pytest.raises(ValueError, match="one for each player"):
        to_agent(pyspiel.make_uniform_random_bot(0, 0))
    with pytest.raises(TypeError, match="must be python_nimmt"):
        to_agent(uniform(pyspiel.load_game("kuhn_poker")))
    with pytest.raises(TypeError, match="crash the process"):
        to_agent(pyspiel.ISMCTSBot(0, pyspiel.RandomRolloutEvaluator(1, 0), 2, 5))
    for bare in (uniform(game), searcher(game, 2), pyspiel.make_uniform_random_bot(0, 0)):
        with pytest.raises(TypeError, match="to_agent"):
            load_agent(bare)
    with pytest.raises(TypeError, match="policy"):
        to_agent("greedy")
    with pytest.raises(ValueError, match="needs its player"):
        to_bot("greedy", load_game(simultaneous=True))
    with pytest.raises(ValueError, match="standard board"):
        to_policy("champion", game)
    with pytest.raises(ValueError, match="made for"):
        to_policy("greedy", game).action_probabilities(random_game(load_game(), rng)[50])
    for position in (
        {"rows": [[1]], "hands": [[3], [4]]},
        {"rows": [[1, 2]], "hands": [[3, 5], [4, 6]]},
        {"rows": [[1]], "hands": [[3, 5], [4, 6]], "scores": [2, 0]},
    ):
        with pytest.raises(AgentError, match="fresh deal"):
            Driver(Tables.from_position(position, **TOY), to_agent(searcher(game, 2)), rng).run()


def test_a_policy_that_is_no_distribution_is_blamed(rng):
    class Half:
        def action_probabilities(self, state):
            return {state.legal_actions()[0]: 0.5}

    with pytest.raises(AgentError, match="no distribution"):
        evaluate(to_agent(Half()), "random", 2)
    state = load_game().new_initial_state()
    advance(state, rng)
    with pytest.raises(ValueError, match="No single player"):
        to_policy("greedy", state.get_game()).action_probabilities(state)
