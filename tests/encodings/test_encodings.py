"""Actions, observations and rewards. The layouts pinned here are fixed for ever."""

import re
import zlib

import numpy as np
import pytest
from gymnasium.spaces import Box

import nimmt_env
from nimmt_env import BatchEnv, Move, Rules
from nimmt_env.encodings.observations import ENCODERS
from support.forms import TOO_LOW, Parallel, every_form, every_variant, same
from support.paths import ROOT
from support.reference import VARIANTS, bullheads

ODD_BOARDS = [
    {"players": 2, "cards": 3, "rows": 1, "row_size": 1, "hand_size": 1},
    {"players": 3, "cards": 20, "rows": 2, "row_size": 3, "hand_size": 4, "rounds": 2},
    {"players": 2, "rows": 2, "row_size": 10, "hand_size": 51},
    {"players": 10, "rows": 8, "row_size": 2, "hand_size": 9},
]
GAMES = [{"variant": variant, "players": 3} for variant in VARIANTS] + ODD_BOARDS
every_game = pytest.mark.parametrize(
    "game", GAMES, ids=lambda game: "-".join(map(str, game.values()))
)

# Each piece's name and offset. A variant's pieces follow the base game's.
FEATURES = {
    "classic": "held 0 hand 10 bullheads 20 too_low 30 row 40 room 50 at_stake 60 cost 70 gap 80 "
    "below 90 row_ends 100 row_lengths 104 row_bullheads 108 cheapest 112 revealed 116 scores 126 "
    "players 136 turn 137 round 138 choosing 139",
    "tactics": "",
    "pro": "pool 140 opener 204 known_hands 214",
    "even_odd": "marker 140 odd 144",
    "mountain": "marker 140 forward 144",
    "jumping_cow": "marker 140",
    "flip": "flip_turn 140 flipped 150 queue 160 flip_hand 170 flip_too_low 180 flip_row 190 "
    "flip_room 200 flip_at_stake 210 flip_cost 220 flip_gap 230 flip_below 240",
    "buffalo": "face_up 140 spent 148 pile 156 using 157 stage 166 subject 167 source 177 "
    "pushed 181 take7 182 stopped 186 liftable 190 queue 194 known_hands 204 rows 216",
    "two_ended": "row_starts 140",
}
PLANES = {  # with four seats, the buffalo being one
    "classic": "hand 0 rows 104 opening 520 played 936 took 1352 revealed 1512 queue 1516 "
    "scores 1520 round 1524 phase 1525",
    "tactics": "",
    "pro": "pool 1531 opener 1595 known_hands 1599",
    "even_odd": "marker 1531 odd 1535",
    "mountain": "marker 1531 forward 1535",
    "jumping_cow": "marker 1531",
    "flip": "flip_turn 1531 flipped 1535",
    "buffalo": "face_up 1531 spent 1539 pile 1547 using 1548 stage 1557 subject 1558 source 1562 "
    "pushed 1566 take7 1567 stopped 1571 liftable 1575 known_hands 1579",
    "two_ended": "row_starts 1531",
}
# With four players: the widths of features and planes, the numbers of slot and card actions, and
# the checksums of seeded play in features with slots and in planes with cards.
PINS = {
    "classic": ((140, 1531), (15, 109), (2186778641, 1984906214)),
    "tactics": ((140, 1531), (15, 109), (3184584096, 2030715506)),
    "pro": ((274, 2015), (79, 173), (1940567267, 1957873185)),
    "even_odd": ((145, 1536), (15, 109), (3655888592, 4119456579)),
    "mountain": ((145, 1536), (15, 109), (3033640954, 4216401839)),
    "jumping_cow": ((144, 1535), (15, 109), (709258439, 4186887320)),
    "flip": ((250, 1539), (25, 213), (989605993, 620078975)),
    "buffalo": ((240, 2143), (38, 132), (1965056601, 1407477452)),
    "two_ended": ((144, 1535), (15, 109), (628744094, 3645654592)),
}


def seeded_play(variant, observation, actions):
    """The width, the number of actions and a checksum, free of numpy's own generators."""
    batch = BatchEnv(8, variant=variant, observation=observation, actions=actions, illegal="raise")
    out, checksum = batch.reset(seed=2024), 0
    for step in range(60):
        checksum = zlib.crc32(out.obs.astype("<f4").tobytes() + out.mask.tobytes(), checksum)
        nth = (7 * step + np.arange(32).reshape(8, 4)) % out.mask.sum(axis=2)
        out = batch.step((out.mask.cumsum(axis=2) > nth[..., None]).argmax(axis=2))
    return out.obs.shape[2], out.mask.shape[2], checksum


def outputs(batch, steps=40):
    rng = np.random.default_rng(0)
    yield batch.reset(seed=0)
    for _ in range(steps):
        yield batch.step(batch.random_actions(rng))


@every_variant
def test_names_and_offsets_are_pinned(variant):
    rules = Rules(variant=variant, players=3 if variant == "buffalo" else 4)
    for name, pinned in (("features", FEATURES), ("planes", PLANES)):
        expected = pinned["classic"] + " " + pinned[variant] * (variant != "classic")
        spans = ENCODERS[name].layout(rules)
        assert " ".join(f"{span.name} {span.start}" for span in spans) == expected.strip()


@every_variant
def test_seeded_observations_and_masks_are_pinned(variant):
    played = seeded_play(variant, "features", "slot"), seeded_play(variant, "planes", "card")
    assert tuple(zip(*played, strict=True)) == PINS[variant]


@every_variant
def test_features_have_one_layout_at_every_table_size(variant):
    counts = {"pro": range(2, 7), "buffalo": range(1, 7)}.get(variant, range(2, 11))
    layouts = {ENCODERS["features"].layout(Rules(variant=variant, players=n)) for n in counts}
    assert len(layouts) == 1


@every_variant
@pytest.mark.parametrize("name", ["features", "planes"])
def test_the_manual_lists_every_piece(name, variant):
    page = (ROOT / "docs" / "observations.md").read_text()
    section = page.split(f'\n## `"{name}"`\n')[1].split("\n## ")[0]
    row = r"\| `(\w+)` \| (\d+) \| ([\d x]+) \| (\d+) \|"
    listed, owner = re.findall(f"^{row}", section, re.M), None
    extras = re.findall(rf"^\| (\w*) *{row}.*\| (\d*),? ?([\d x]*?) ?\|$", page, re.M)
    for heading, extra, start, shape, top, plane_start, plane_shape in extras:
        owner = heading or owner
        if name == "planes":
            start, shape = plane_start, plane_shape or shape
            top = "1" if extra == "known_hands" else top
        if owner == variant and start:
            listed.append((extra, start, shape, top))
    spans = ENCODERS[name].layout(Rules(variant=variant, players=3 + (variant != "buffalo")))
    for span, (piece, start, shape, top) in zip(spans, listed, strict=True):
        assert (piece, int(start)) == (span.name, span.start)
        assert shape == (" x ".join(map(str, span.shape)) or "1")
        wider = variant == "buffalo" and piece in ("room", "row_lengths", "rows", "opening")
        assert span.top == (6 if wider and top == "5" else int(top))


@every_game
def test_features_decode_to_the_cards(game):
    batch = BatchEnv(4, **game)
    players = batch.rules.players
    for out in outputs(batch):
        assert out.obs.min() >= 0 and out.obs.max() <= 1
        view = batch.view(players - 1)
        pieces = {k: v[:, -1] for k, v in batch.decode_observation(out.obs).items()}
        for name in ("hand", "row_ends", "row_lengths", "turn", "round"):
            assert same(pieces[name], getattr(view, name).copy())
        assert (pieces["bullheads"] == np.vectorize(bullheads)(view.hand))[view.hand > 0].all()
        assert (pieces["row"] - 1 == view.outlook.row).all()
        assert (pieces["cost"] == np.minimum(view.outlook.cost, 10)).all()
        for name, top in (("revealed", 104), ("scores", 100)):
            shown = np.minimum(getattr(view, name), top)
            assert (pieces[name][:, :players] == shown[:, :players]).all()
            assert batch.rules.seats == players or (pieces[name][:, 9] == shown[:, -1]).all()


@every_game
def test_planes_decode_to_the_cards(game):
    def cards(plane):
        """A plane's cards, in the order of their marks."""
        return sorted((np.flatnonzero(plane) + 1).tolist(), key=lambda card: plane[card - 1])

    def held(padded):
        return padded[padded > 0].tolist()

    batch = BatchEnv(1, observation="planes", **game)
    for out in outputs(batch, 60):
        assert out.obs[0, 1] in batch.observation_space
        view, pieces = batch.view(1), batch.decode_observation(out.obs[0, 1])
        history = view.history
        assert cards(pieces["hand"]) == held(view.hand[0])
        for name, groups in (
            ("rows", view.rows[0]),
            ("opening", history.opening[0]),
            ("played", history.played[0].T),
        ):
            assert list(map(cards, pieces[name])) == list(map(held, groups))
        assert (pieces["took"] == history.took[0]).all()
        assert (pieces["revealed"] == view.revealed[0]).all()
        assert pieces["phase"].argmax() == view.phase[0]
        for name, values in view.extras.items():
            assert (pieces[name] == values[0]).all()


@every_game
def test_both_action_encodings_offer_the_same_moves_and_play_the_same_game(game):
    envs = [BatchEnv(1, actions=name, illegal="raise", **game) for name in ("slot", "card")]
    outs, rng = [env.reset(seed=1) for env in envs], np.random.default_rng(0)
    rules = envs[0].rules
    for _ in range(60):
        actions = np.zeros((2, 1, rules.players), int)
        for seat in range(rules.players):
            by_slot, by_card = (
                {env.decode_action(a, seat): a for a in np.flatnonzero(out.mask[0, seat])}
                for env, out in zip(envs, outs, strict=True)
            )
            assert list(by_slot) == list(by_card)
            assert len(by_card) == outs[1].mask[0, seat].sum()
            move = list(by_slot)[rng.integers(len(by_slot))]
            actions[:, 0, seat] = by_slot[move], by_card[move]
            if move.kind == "card":
                assert move.value == by_card[move] + 1 == envs[0].view(seat).hand[0, by_slot[move]]
            if move.kind in ("row", "wait"):
                place = rules.rows if move.value is None else move.value
                assert place == by_slot[move] - rules.hand_size == by_card[move] - rules.cards
        outs = [env.step(each) for env, each in zip(envs, actions, strict=True)]
        assert same(outs[0].obs, outs[1].obs) and same(outs[0].reward, outs[1].reward)


@pytest.mark.parametrize(
    ("variant", "slot", "card", "move"),
    [
        ("classic", 0, 29, Move("card", 30)),
        ("classic", 13, 107, Move("row", 3)),
        ("classic", 14, 108, Move("wait")),
        ("pro", 15, 109, Move("draft", 1)),
        ("pro", 78, 172, Move("draft", 64)),
        ("flip", 15, 138, Move("flip", 30)),
        ("buffalo", 15, 109, Move("go_on")),
        ("buffalo", 16, 110, Move("special", "take7")),
        ("buffalo", 24, 118, Move("special", "lift")),
        ("buffalo", 25, 119, Move("seat", 0)),
        ("buffalo", 31, 125, Move("seat", "buffalo")),
        ("buffalo", 37, 131, Move("position", 5)),
    ],
)
def test_action_numbers_are_pinned(variant, slot, card, move):
    position = {"rows": [[1], [2], [3], [4]], "hands": [[30], [5], [6]]}
    for actions, number in (("slot", slot), ("card", card)):
        env = nimmt_env.parallel_env(variant=variant, players=3, actions=actions)
        env.reset(options=position | ({"pile": [7]} if variant == "buffalo" else {}))
        assert env.decode_action(number, "player_0") == move


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        (None, [-6, -1, 0, 0]),
        ("penalty", [-6, -1, 0, 0]),
        ("relative", [1 / 3 - 6, 2 - 1, 7 / 3, 7 / 3]),
        ("win", [0, 0, 0.5, 0.5]),
        (lambda o: o.bullheads + o.scores * o.finished[:, None], [12, 12, 0, 0]),
    ],
)
def test_rewards(reward, expected):
    game = Parallel(reward=reward)
    game.reset(options=TOO_LOW | {"scores": [0, 10, 0, 0]})
    assert not any(game.send([0, 0, 0, 0])[1].values())
    assert list(game.send([14, 11, 14, 14])[1].values()) == pytest.approx(expected)


def test_a_reward_function_may_reuse_its_buffer():
    buffer = np.zeros((1, 4), np.float32)
    batch = BatchEnv(1, reward=lambda outcome: np.add(buffer, 1, out=buffer))
    assert [out.reward[0, 0] for out in list(outputs(batch, 2))] == [0, 1, 2]


class HandAndRows:
    def space(self, rules):
        return Box(0, rules.cards, (rules.rows + 2, 5), np.int16)

    def encode(self, view):
        return np.concatenate([view.hand.reshape(-1, 2, 5), view.rows], axis=1)


@every_form
def test_a_custom_encoder(form):
    game = form(observation=HandAndRows())
    out = game.reset(seed=0)
    seen = out[0] if isinstance(out, tuple) else getattr(out, "obs", out)
    while isinstance(seen, dict):
        seen = seen.get("player_0", seen.get("observation"))
    assert seen.dtype == np.int16
    assert (seen.reshape(-1, 6, 5)[0] == HandAndRows().encode(game.view())[0]).all()
    with pytest.raises(TypeError, match="can be decoded"):
        game.env.decode_observation(seen)


def test_every_entity_feature_is_defined_in_the_docs():
    sections = (ROOT / "docs" / "observations.md").read_text().split("\n### ")[1:]
    for section, names in zip(sections, ENCODERS["entities"].features.values(), strict=True):
        listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]+", section, re.M)))
        assert sorted(listed) == sorted(n for n in names if not re.match("present|variant_", n))
