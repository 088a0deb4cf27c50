import numpy as np
import pytest

import nimmt_env
from nimmt_agents import evaluate
from nimmt_env import Tables, load_agent, playouts
from support.reference import VARIANTS

BOARDS = [
    {"players": 4},
    {"players": 10},
    {"players": 3, "variant": "tactics", "target": 66},
    {"players": 2, "cards": 20, "rows": 2, "row_size": 2, "hand_size": 4},
    {"players": 2, "rows": 8, "row_size": 10, "hand_size": 48},
]


def views(tables, steps, **rules):
    batch = nimmt_env.BatchEnv(tables, observation=None, autoreset=False, **rules)
    batch.reset(seed=3)
    rng = np.random.default_rng(0)
    for step in range(max(steps) + 1):
        if step in steps:
            yield batch.view(1)
        batch.step(batch.random_actions(rng))


@pytest.mark.parametrize("policy", ["random", "greedy"])
@pytest.mark.parametrize("rules", BOARDS)
def test_backends_and_threads_agree(rules, policy):
    long = rules.get("hand_size") == 48
    for view in views(2 if long else 5, [50] if long else [0, 3, 8, 15], **rules):
        results = [
            playouts(view, np.random.default_rng(1), 70, policy=policy, relative=True, **how)
            for how in ({"backend": "numpy"}, {"backend": "numba"}, {"threads": 3})
        ]
        np.testing.assert_array_equal(results[0], results[1])
        np.testing.assert_array_equal(results[0], results[2])
        np.testing.assert_array_equal(np.isfinite(results[0]), view.legal)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_an_expectation_worked_by_hand(backend):
    env = nimmt_env.parallel_env(players=2, cards=12, rows=2, hand_size=1)
    env.reset(options={"rows": [[1, 2, 3, 4, 6], [12]], "hands": [[8], [9]]})
    # Of the unseen 5, 7, 9, 10 and 11, only the 7 takes the full row before our 8 does.
    costs = playouts(env.view("player_0"), np.random.default_rng(0), 20_000, backend=backend)
    assert costs[0, 0] == pytest.approx(5 * 4 / 5, abs=0.05)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_row_choices_are_searched(backend):
    env = nimmt_env.parallel_env(players=2)
    env.reset(options={"rows": [[55], [21], [30, 31, 32, 34, 36], [90]], "hands": [[3], [37]]})
    env.step({"player_0": 0, "player_1": 0})
    view, rng = env.view("player_0"), np.random.default_rng(0)
    assert playouts(view, rng, 3, backend=backend)[0, 10:14].tolist() == [7, 1, 7, 3]
    assert playouts(view, rng, 3, relative=True, backend=backend)[0, 10:14].tolist() == [
        0,
        -6,
        7,
        -4,
    ]


def test_hidden_cards_change_nothing():
    results = []
    for other in ([11, 12, 13], [61, 99, 104]):
        env = nimmt_env.parallel_env(players=2)
        env.reset(options={"rows": [[10], [20], [30], [40]], "hands": [[5, 25, 60], other]})
        results.append(playouts(env.view("player_0"), np.random.default_rng(0), 64))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("policy", ["random", "greedy"])
def test_search_makes_the_move_with_the_cheapest_playouts_in_every_phase(variant, policy):
    search, phases = load_agent(f"search,samples=3,policy={policy}"), set()
    players = 8 if variant == "two_ended" else 2  # for a card that fits no row
    tables, rng = Tables.deal(6, 0, variant=variant, players=players), np.random.default_rng(0)
    while not tables.done.all():
        view = tables.view(tables.deciding.argmax(axis=1))
        view = view[(view.legal.sum(axis=1) > 1) & ~np.isin(view.phase, list(phases))]
        if len(view):
            how = {"policy": policy, "relative": variant == "buffalo"}
            costs = playouts(view, np.random.default_rng(1), 3, **how)
            assert (search.act(view, np.random.default_rng(1)) == costs.argmin(axis=1)).all()
            assert (np.isfinite(costs) == view.legal).all()
            plain = playouts(view, np.random.default_rng(1), 3, backend="numpy", **how)
            np.testing.assert_array_equal(costs, plain)
            phases |= set(view.phase.tolist())
        tables.step(tables.random_actions(rng))
    assert len(phases) == {"pro": 3, "buffalo": 4}.get(variant, 2)


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "pro"])
def test_search_beats_random_in_the_variants(variant):
    rules = {"variant": variant, "players": 1 if variant == "buffalo" else 2}
    search, plain = (
        evaluate(name, "random", 40, **rules) for name in ("search,samples=24", "random")
    )
    assert search.margin < plain.margin - 2


def test_search_offers_margins_as_its_values():
    position = {"rows": [[55], [21], [30, 31, 32, 34, 36], [90]], "hands": [[3], [37]]}
    tables = Tables.from_position(position, players=2)
    tables.step([[0, 0]])
    values = load_agent("search").values(tables.view(0))
    assert values.tolist() == [[np.inf] * 10 + [0, -6, 7, -4, np.inf]]


def test_search_is_strong():
    assert evaluate("search,samples=256", "random", 300).bullheads < 5.6


def test_bad_input():
    (view,), rng = views(1, [0], variant="flip"), np.random.default_rng(0)
    with pytest.raises(ValueError, match="one thread"):
        playouts(view, rng, backend="numpy", threads=2)
    with pytest.raises(ValueError, match="Did you mean 'greedy'"):
        playouts(view, rng, policy="gready")
    with pytest.raises(TypeError, match="Generator"):
        playouts(view, 0)
