"""The text and the picture of a table: what they show, and what they must not."""

import re
import subprocess
import sys
from io import BytesIO

import gymnasium
import numpy as np
import pytest
from PIL import Image

import nimmt_env
from nimmt_env import Rules, Tables, seat_names

ROWS = [[12, 14, 15, 21, 26], [37], [43], [55]]
HANDS = [[30, 70], [3, 80]]


def table(*steps, variant="classic", **position):
    tables = Tables.from_position(
        {"rows": ROWS, "hands": HANDS} | position, players=2, variant=variant
    )
    for actions in steps:
        tables.step([actions])
    return tables


def render(tables, seat, mode):
    drawing = tables.draw(0, seat)
    return str(drawing) if mode == "ansi" else np.array(drawing.picture())


def test_the_text_of_a_turn_that_is_over():
    assert render(table([0, 0], [14, 11]), None, "ansi") == (
        "6 nimmt! classic: turn 10 of 10\n"
        "Row A   30(3)    .      .      .      .    3 bullheads\n"
        "Row B    3(1)    .      .      .      .    1 bullhead\n"
        "Row C   43(1)    .      .      .      .    1 bullhead\n"
        "Row D   55(7)    .      .      .      .    7 bullheads\n"
        "          score  last turn\n"
        "player_0      6   30(3)  took row A: 6 bullheads\n"
        "player_1      1    3(1)  took row B: 1 bullhead\n"
        "          hand\n"
        "player_0  70(3)\n"
        "player_1  80(3)\n"
    )


BUFFALO = {"variant": "buffalo", "pile": [90, 99], "specials": ["take7", "stop", "push"]}


@pytest.mark.parametrize(
    ("steps", "position", "shown"),
    [
        ([[0, 0]], {}, r"player_1 +0 +3\(1\)  must take a row"),
        ([[1, 1], [0, 0], [14, 11]], {}, r"game over(.|\n)*player_1 .*won"),
        ([], {"variant": "even_odd", "marker": 2}, "Row C .*odd only"),
        ([], {"variant": "even_odd", "marker": 0}, "Row A .*even only"),
        ([], {"variant": "mountain", "marker": 1, "direction": 1}, "Row B .*descends, next: C"),
        ([], {"variant": "jumping_cow", "marker": 3}, r"Row D +55\(7\) +COW +\. +\. +\. +7"),
        ([[15, 1]], {"variant": "flip"}, r"30\(3\)  flipped to 3"),
        ([], BUFFALO, r"Specials: Take 7, Stop \(1 hidden special left\)"),
        ([[0, 1], [16, 14]], BUFFALO, "using Take 7"),
        ([[0, 1], [16, 14], [11, 14]], BUFFALO, r"Row B +37\(1\)( +\.){5} .*Take 7"),
        ([[0, 1], [17, 14], [12, 14]], BUFFALO, "Row C .*Stop"),
    ],
)
def test_the_text_shows_what_a_variant_adds(steps, position, shown):
    assert re.search(shown, render(table(*steps, **position), 0, "ansi"))


def test_a_draft_shows_its_pool_and_every_pick():
    tables = Tables.from_position({"first": 1}, players=2, variant="pro")
    tables.step([[14, 14 + 2]])
    shown = render(tables, 0, "ansi")
    assert "Pool  1(1) 3(1) 4(1)" in shown
    assert "player_1  2(1)" in shown


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_hidden_cards_change_nothing(mode):
    def same(seat, **change):
        one, other = table(**BUFFALO), table(**BUFFALO | change)
        return np.array_equal(render(one, seat, mode), render(other, seat, mode))

    other_hand = [HANDS[0], [4, 81]]
    assert same(0, hands=other_hand)
    assert not same(1, hands=other_hand)
    assert not same(None, hands=other_hand)
    assert same(None, pile=[1, 2], specials=["take7", "stop", "sort"])
    assert not same(None, specials=["take7", "sort", "push"])


@pytest.mark.parametrize(
    "rules",
    [
        *(Rules(variant=name, players=allowed[-1]) for name, allowed in Rules.variants().items()),
        Rules(variant="buffalo", players=1),
        Rules(players=2, cards=3, rows=1, row_size=1, hand_size=1, rounds=3),
        Rules(players=2, rows=8, row_size=10, hand_size=48),
    ],
    ids=lambda rules: f"{rules.variant}-{rules.players}-{rules.hand_size}",
)
def test_a_picture_keeps_its_size_and_follows_the_game(rules):
    tables, rng = Tables.deal(1, 0, rules=rules, backend="numpy"), np.random.default_rng(0)
    frames, steps = [render(tables, None, "rgb_array")], 0
    while not tables.done:
        tables.step(tables.random_actions(rng))
        if (steps := steps + 1) % 9 == 0 or tables.done:
            frames.append(render(tables, None, "rgb_array"))
            assert not np.array_equal(frames[-1], frames[-2])
    height, width, _ = frames[0].shape
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {((height, width, 3), "uint8")}
    assert height % 2 == width % 2 == 0


def named(*names):
    return np.array(table().draw(0, 0, names).picture())


def test_greek_cyrillic_and_accents_are_drawn_as_themselves():
    names = ["Жук", "Щит", "Ζωή", "Ζωη", "Zoë", "Zoe", "Ł", "Ø"]
    assert len({named(name, "Bo").tobytes() for name in names}) == len(names)
    assert np.array_equal(named("Zoe\u0308", "Bo"), named("Zoë", "Bo"))


def test_long_names_keep_to_their_place_and_stay_distinct():
    first, second = (named("Щ" * 18 + end, "Bo") for end in "12")
    assert not np.array_equal(first, second)
    columns = np.flatnonzero((first != named("I", "Bo")).any(axis=(0, 2)))
    assert 100 < np.ptp(columns) < 124  # the revealed card's frame comes next


def test_the_png_is_the_picture():
    image = Image.open(BytesIO(table().draw(0, 1)._repr_png_()))
    assert np.array_equal(image, render(table(), 1, "rgb_array"))


def test_the_modes_of_an_env(capsys):
    options = {"players": 2, "opponents": "random", "backend": "numpy"}
    env = gymnasium.make("Nimmt-v0", render_mode="human", **options)
    env.reset(options={"rows": ROWS, "hands": HANDS})
    printed = capsys.readouterr().out
    assert "30(3) 70(3)" in printed
    assert "80(3)" not in printed
    env = nimmt_env.parallel_env(backend="numpy")
    env.reset()
    with pytest.warns(UserWarning, match="render_mode='ansi'"):
        assert env.render() is None


def test_a_batch_renders_the_table_asked_for():
    batch = nimmt_env.BatchEnv(3, render_mode="ansi", backend="numpy")
    batch.reset(seed=0)
    for index, ends in enumerate(batch.view(0).row_ends):
        assert re.findall(r"Row . +(\d+)", batch.render(index)) == [str(end) for end in ends]
    with pytest.raises(ValueError, match="table must be from 0 to 2"):
        batch.render(3)


def test_names_are_short_distinct_and_printable():
    names = [" bot", "bot", "\x1b[2J", "a/very/long/path/to/the/model.npz"]
    assert seat_names(Rules(), names) == ["bot_0", "bot_1", r"\x1b[2J", ".../to/the/model.npz"]


def test_importing_loads_neither_pillow_nor_rich_and_a_picture_no_matplotlib():
    code = (
        "import sys, nimmt_env; print({'PIL', 'rich', 'filelock'} & set(sys.modules))\n"
        "nimmt_env.Tables.deal(1, 0, backend='numpy').draw().picture()\n"
        "print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\nFalse\n"


def test_a_drawing_as_data_hides_the_other_hands():
    position = {"rows": [[12, 15], [37], [43], [58]], "hands": [[3, 44], [16, 61]]}
    tables = nimmt_env.Tables.from_position(position, players=2)
    tables.step([[0, 1]])
    data = tables.draw(seat=0, names=["Ann", "Bo"]).to_dict()
    assert list(data) == [
        "rules",
        "game",
        "moment",
        "rows",
        "players",
        "pool",
        "specials",
        "footnote",
        "team_note",
        "two_ended",
    ]
    assert data["rows"][0] == {
        "cards": [12, 15],
        "cow": False,
        "free": 3,
        "bullheads": 3,
        "marks": [],
    }
    waiting = {"name": "Bo", "score": 0, "card": 61, "waiting": True, "notes": [], "active": False}
    assert data["players"][1] == waiting | {"hand": [0]}
    assert (data["players"][0]["hand"], data["players"][0]["active"]) == ([44], True)
