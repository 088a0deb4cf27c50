import pickle

import numpy as np
import pytest

import nimmt_env
from nimmt_agents import evaluate
from nimmt_agents.bots.held_out import HELD_OUT
from nimmt_env import AgentError, load_agent
from support.reference import VARIANTS

BASELINES = ["random", "lowest", "highest", "greedy", "heuristic"]


def view_of(rows, hand, other=None, **options):
    env = nimmt_env.parallel_env(players=2, **options)
    env.reset(options={"rows": rows, "hands": [hand, other or list(range(95, 95 + len(hand)))]})
    return env, env.view("player_0")


def card_of(agent, view):
    return view.hand[0, load_agent(agent).act(view, np.random.default_rng(0))[0]]


def test_lowest_and_highest():
    _, view = view_of([[10], [20], [30], [40]], [5, 25, 60])
    assert (card_of("lowest", view), card_of("highest", view)) == (5, 60)


@pytest.mark.parametrize(
    ("rows", "hand", "card"),
    [
        ([[10], [20, 21, 23, 24, 25], [50], [70]], [5, 26, 65], 65),  # cost comes first
        ([[10], [20], [50], [70]], [15, 52, 74], 52),  # then the gap
        ([[10, 31], [12, 32], [30], [50]], [34, 52], 34),  # then the lowest
        ([[10], [14, 15, 16, 60], [50], [70]], [17, 55], 17),  # seen cards leave the gap
        ([[41], [42], [43], [44, 46, 47, 48, 49]], [2, 51], 2),  # a cheap row beats a full one
    ],
)
def test_greedy(rows, hand, card):
    assert card_of("greedy", view_of(rows, hand)[1]) == card


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_take_the_first_cheapest_row(name):
    env, _ = view_of([[55], [21], [31], [40]], [3, 4])
    env.step({"player_0": 0, "player_1": 0})
    assert load_agent(name).act(env.view("player_0"), np.random.default_rng(0)).tolist() == [11]


@pytest.mark.parametrize(
    ("agent", "field", "figure", "low", "high"),
    [
        ("random", "random", "bullheads", 11.95, 12.3),
        ("greedy", "random", "bullheads", 7.7, 8.1),
        ("greedy", "greedy", "bullheads", 12.7, 13.1),
        ("heuristic", "greedy", "margin", -99, -1.5),
    ],
)
def test_yardsticks(agent, field, figure, low, high):
    assert low < getattr(evaluate(agent, field, 4000, seed=5), figure) < high


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_order_of_the_baselines_in_every_variant(variant):
    """`heuristic` does best, except where its card counting takes no account of a marker."""
    deals = 6000 if variant == "classic" else 300  # there `greedy` is only 0.2 behind
    margins = {name: evaluate(name, "random", deals, variant=variant).margin for name in BASELINES}
    ranking = sorted(margins, key=margins.get)
    best = ["greedy", "heuristic"] if variant in ("even_odd", "mountain") else ["heuristic"]
    assert ranking[: len(best)] == best
    assert margins["heuristic"] < min(margins["random"], margins["lowest"]) - 2


@pytest.mark.parametrize(
    ("hand", "card"), [([5], 5), ([5, 25], 25), ([5, 25, 60], 25), ([1, 2, 3, 60], 3)]
)
def test_median(hand, card):
    assert card_of("median", view_of([[10], [20], [30], [40]], hand)[1]) == card


@pytest.mark.parametrize(
    ("hand", "card"),
    [
        ([41, 45, 60, 66, 90], 66),  # the nearest to 68, the mean of 41 and 95
        ([41, 45, 66, 70, 90], 66),  # the lower of two as near
        ([7, 19, 41, 104], 104),  # 7 would take a row
    ],
)
def test_echo(hand, card):
    env, view = view_of([[10], [20], [30], [40]], hand)
    assert card_of("echo", view) == min(c for c in hand if c > 10)  # as if the last cards were 0
    env.step({"player_0": hand.index(41), "player_1": 0})
    assert card_of("echo", env.view("player_0")) == card


@pytest.mark.parametrize(
    ("name", "bullheads"),
    [("median", 18.63), ("zigzag", 12.055), ("echo", 15.895), ("runs", 12.315)],
)
def test_the_held_out_styles_are_frozen(name, bullheads):
    assert evaluate(name, "greedy", 50, 0).bullheads == bullheads


@pytest.mark.parametrize("name", [*BASELINES, *HELD_OUT, "search,samples=4"])
@pytest.mark.parametrize("board", [(7, 1, 1, 3), (104, 8, 10, 48)])
def test_agents_play_odd_boards(name, board):
    rules = dict(zip(("cards", "rows", "row_size", "hand_size"), board, strict=True))
    assert evaluate(name, "random", 4, players=2, **rules).bullheads > 0


def test_heuristic_flips_to_escape_a_take():
    rows = [[10], [50], [70], [20, 21, 22, 23, 25]]
    env, view = view_of(rows, [26, 27], variant="flip")
    action = load_agent("heuristic").act(view, np.random.default_rng(0))[0]
    assert env.decode_action(action, "player_0") == nimmt_env.Move("flip", 27)


@pytest.mark.slow
def test_specials_help_the_heuristic_team():
    plain = evaluate("greedy", "greedy", 15, variant="buffalo", players=5)
    assert (
        evaluate("heuristic", "heuristic", 15, variant="buffalo", players=5).margin
        < plain.margin - 20
    )


def test_a_function_sees_lists_and_ints():
    seen = []

    def play(seat):
        seen.append((seat.hand, seat.rows, seat.scores, seat.outlook.cost[:2], seat.seen[20]))
        return seat.hand[-1]

    assert card_of(play, view_of([[10], [20, 22], [30], [40]], [5, 25])[1]) == 25
    assert seen == [([5, 25], [[10], [20, 22], [30], [40]], [0, 0], [3, 0], True)]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_function_plays_as_its_batched_form(variant):
    def play(seat):
        return min(seat.hand)

    play.stateless = True  # so that it drafts with the same draws
    own = evaluate(play, "greedy", 10, variant=variant)
    assert own.bullheads == evaluate("lowest", "greedy", 10, variant=variant).bullheads


def test_specs(tmp_path):
    (tmp_path / "beside_bot.py").write_text("PICK = max\n")
    bot = tmp_path / "my, bot.py"
    bot.write_bytes(
        b"\xef\xbb\xbffrom beside_bot import PICK\r\n"
        b"def play(seat):\r\n    return PICK(seat.hand)\r\n"
        b"class Bot:\r\n    def __init__(self, slot=0):\r\n        self.slot = slot\r\n"
        b"    def act(self, view, rng):\r\n        return view.turn * 0 + self.slot\r\n"
    )
    _, view = view_of([[10], [20], [30], [40]], [5, 25, 60])
    assert card_of(f"{bot}:play", view) == 60
    assert card_of(f"{bot}:Bot,slot=1", view) == 25
    assert card_of("nimmt_agents.bots.baselines:Lowest", view) == 5
    assert card_of(pickle.loads(pickle.dumps(load_agent(f"{bot}:play"))), view) == 60
    assert load_agent("search,samples=7,policy=greedy").samples == 7
    with pytest.raises(ValueError, match="Did you mean 'play'"):
        load_agent(f"{bot}:pley")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gredy", "Did you mean 'greedy'"),
        ("search,sample=3", "Did you mean 'samples'"),
        ("search,samples=0", "from 1"),
        ("absent.py:play", "no file"),
        ("absent.py", r"absent\.py:play"),
        ("absent.npz", "no model file"),
        ("no_such_module:play", "Cannot import"),
        (7, "not an agent"),
    ],
)
def test_bad_specs(spec, message):
    with pytest.raises((ValueError, TypeError), match=message):
        load_agent(spec)


class Batched:
    def __init__(self, act):
        self.act = act


def fails_on_55(view, rng):
    if (view.hand == 55).any():
        raise KeyError("boom")
    return view.legal.argmax(axis=1)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (lambda seat: 0, "'<lambda>' returned 0"),
        (lambda seat: seat.hnad, "Did you mean 'hand'"),
        (Batched(lambda view, rng: view.turn + 14), "'Batched' chose the illegal action 14"),
        (Batched(lambda view, rng: view.turn - 1), "illegal action -1"),
        (Batched(lambda view, rng: 0), "one integer per entry"),
        (Batched(fails_on_55), r"(?s)raised KeyError.*The first of 20 positions"),
    ],
)
def test_a_fault_names_the_agent_and_the_position(agent, message):
    with pytest.raises(AgentError, match=message) as caught:
        evaluate(agent, "random", 20)
    assert "rows [[" in str(caught.value)


@pytest.mark.parametrize("name", [*BASELINES, *HELD_OUT, "search", "champion", "master"])
def test_an_empty_view_gets_no_actions(name):
    view, rng = view_of([[10], [20], [30], [40]], [5, 25])[1][:0], np.random.default_rng(0)
    assert load_agent(name).act(view, rng).shape == (0,)
    assert nimmt_env.playouts(view, rng).shape == (0, 15)
    assert view.sample(rng).step(np.zeros((0, 2), int)).shape == (0, 2)


@pytest.mark.parametrize("name", [*BASELINES, *HELD_OUT, "search,samples=1", "champion", "master"])
def test_agents_wait_where_they_have_no_decision(name):
    agent, rng = load_agent(name), np.random.default_rng(0)
    for variant in ["classic", "pro", "buffalo"] if name in BASELINES else ["classic"]:
        batch = nimmt_env.BatchEnv(3, players=2, variant=variant, autoreset=False, observation=None)
        out = batch.reset(seed=0)
        while not out.done.all():
            actions = np.stack([agent.act(batch.view(seat), rng) for seat in range(2)], axis=1)
            assert np.take_along_axis(out.mask, actions[..., None], axis=2).all()
            out = batch.step(actions)


def test_an_edited_bot_file_is_run_afresh_and_leaves_no_cache(tmp_path):
    _, view = view_of([[10], [20], [30], [40]], [5, 25, 60])
    for pick, card in (("min", 5), ("max", 60)):
        (tmp_path / "bot.py").write_text(f"play = lambda seat: {pick}(seat.hand)")
        assert card_of(f"{tmp_path}/bot.py:play", view) == card
    assert [path.name for path in tmp_path.iterdir()] == ["bot.py"]
