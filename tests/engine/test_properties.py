"""What must hold in every variant, whatever is played."""

from dataclasses import fields, is_dataclass
from functools import cached_property

import numpy as np
import pytest
from scipy.stats import chi2_contingency, chisquare

from nimmt_env import BatchEnv, Phase, View
from support.reference import VARIANTS, bullheads

every_variant = pytest.mark.parametrize("variant", VARIANTS)

BULLHEADS = np.array([0, *map(bullheads, range(1, 105))])
VIEW_FIELDS = ["seat"] + [
    name
    for name in dir(View)
    if isinstance(getattr(View, name), cached_property) and name[0] != "_"
]
SIGNIFICANCE = 1e-4
PHASES = {
    "pro": {Phase.DRAFT},
    "buffalo": {Phase.CONFER, Phase.SPECIAL},
}


def start(tables, variant, seed=0, position=None, **options):
    options = {"players": 3, "observation": None, "autoreset": False, "backend": "numpy"} | options
    batch = BatchEnv(tables, variant=variant, illegal="raise", **options)
    return batch, batch.reset(seed=seed, options=position)


def playing(batch, out, seed=0):
    """Yield the output before the first step and after each, until every game is over."""
    rng = np.random.default_rng(seed)
    yield out
    while not out.done.all():
        yield (out := batch.step(batch.random_actions(rng)))


def everything_in(view):
    """Every public array of a View, by name."""
    arrays = {}
    for name in VIEW_FIELDS:
        value = getattr(view, name)
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        parts = value if isinstance(value, dict) else {"": value}
        arrays |= {f"{name} {part}": array for part, array in parts.items()}
    return arrays


def assert_same(view, other):
    theirs = everything_in(other)
    for name, array in everything_in(view).items():
        assert np.array_equal(array, theirs[name]), name


def all_hands(tables):
    """(tables, players, hand_size)"""
    return np.stack([tables.view(seat).hand for seat in range(tables.rules.players)], axis=1)


def tally(cards):
    """(tables, 105): how often each card occurs at each table."""
    counts = np.zeros((len(cards), 105), int)
    np.add.at(counts, (np.arange(len(cards))[:, None], cards.reshape(len(cards), -1)), 1)
    counts[:, 0] = 0
    return counts


def assert_conserved(tables):
    """No card is in two places, and each one shown is still about or has been paid for."""
    view, hands = tables.view(0), all_hands(tables)
    held = tally(hands)
    present = held + tally(view.rows) + tally(view.revealed * (view.queue > 0))
    assert present.max() <= 1
    assert not present[:, tables.rules.deck + 1 :].any()
    assert not (present > held)[~view.seen].any()
    assert (tally(view.known_hands) <= held).all()
    assert (view.row_bullheads == BULLHEADS[view.rows].sum(axis=2)).all()

    taken = (view.seen & (present == 0)) @ BULLHEADS
    if tables.rules.variant == "buffalo":
        factor = 2 if tables.rules.players <= 2 else 1
        assert (view.scores[:, 0] == factor * (taken - view.scores[:, -1])).all()
    else:
        assert (view.scores.sum(axis=1) == taken).all()
    assert (view.history.paid.sum(axis=(1, 2)) == taken).all()

    dealt = view.phase != Phase.DRAFT
    left = 10 - view.turn - view.revealed.any(axis=1)
    assert ((hands > 0).sum(axis=2) == left[:, None])[dealt].all()


@pytest.mark.parametrize("players", [2, 5])
@every_variant
def test_cards_and_bullheads_are_conserved(variant, players):
    batch, out = start(32, variant, players=players)
    for _ in playing(batch, out):
        assert_conserved(batch)


def lookalikes(variant, seed):
    """Two positions that differ only in what seat 0 cannot see, and the cards that lie alike."""
    rng = np.random.default_rng(seed)
    deck = (rng.permutation(34 if variant == "tactics" else 104) + 1).tolist()
    rows, own, shared, rest = [[card] for card in deck[:4]], deck[4:14], deck[14:29], deck[29:]
    if variant == "tactics":
        shared, rest = deck[14:24], deck[24:]
    positions = []
    for hidden in (rest, rest[::-1]):
        position = {
            "rows": rows,
            "hands": [own, shared[:5] + hidden[:5], shared[5:10] + hidden[5:10]],
        }
        if variant == "buffalo":
            pile = ["push", "first", "last"] if hidden is rest else ["sort", "stop", "sort"]
            position["pile"] = shared[10:] + hidden[10:15]
            position["specials"] = ["replace", "stop", "insert", "take7", *pile]
        positions.append(position)
    return positions, shared


@pytest.mark.parametrize("observation", ["features", "planes", "entities"])
@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "pro"])  # pro hides none
def test_hidden_cards_change_nothing_that_a_seat_sees(variant, observation):
    positions, shared = lookalikes(variant, seed=len(observation))
    size, rng = 12, np.random.default_rng(0)
    (one, out), (two, other) = (
        start(size, variant, seed, position, observation=observation)
        for seed, position in enumerate(positions)
    )
    assert not np.array_equal(all_hands(one), all_hands(two))

    # The lookalikes play alike, and each table counts until a card that differs must come to light.
    alike, compared = np.ones(size, bool), 0
    while alike.any():
        assert_same(one.view(0)[alike], two.view(0)[alike])
        assert np.array_equal(out.obs[alike, 0], other.obs[alike, 0])
        assert np.array_equal(out.mask[alike, 0], other.mask[alike, 0])
        compared += alike.sum()

        actions, mirrored = one.random_actions(rng), two.random_actions(rng)
        mirrored[alike] = actions[alike]
        hands, other_hands = all_hands(one), all_hands(two)
        for table, seat in np.argwhere(out.mask[:, :, 0] & alike[:, None]):
            if seat == 0:
                continue
            common = np.intersect1d(hands[table, seat], shared)
            if len(common) == 0:
                alike[table] = False
                mirrored[table] = two.random_actions(rng)[table]
                continue
            card = rng.choice(common)
            flip = 15 * (actions[table, seat] >= 15 and card % 11 > 0 and card < 100)
            actions[table, seat] = flip + hands[table, seat].tolist().index(card)
            mirrored[table, seat] = flip + other_hands[table, seat].tolist().index(card)
        out, other = one.step(actions), two.step(mirrored)
        if variant == "buffalo":
            view = one.view(0)
            alike &= (view.turn < 5) & (view.extras["spent"].sum(axis=1) < 3)
    assert compared > 5 * size


@every_variant
def test_a_sample_looks_the_same_and_can_be_played_out(variant):
    batch, out = start(16, variant, players=4)
    rng, phases = np.random.default_rng(1), set()
    for step, _ in enumerate(playing(batch, out)):
        view = batch.view(rng.integers(4, size=16))
        fresh = set(view.phase.tolist()) - phases
        if step % 4 and not fresh:
            continue
        phases |= fresh
        tables = view.sample(rng)
        assert_same(view, tables.view(view.seat))
        assert_conserved(tables)
        if fresh or step % 40 == 8:
            for _ in range(300):
                if tables.done.all():
                    break
                assert tables.legal.any(axis=2).all()
                tables.step(tables.random_actions(rng))
            assert tables.done.all()
            assert_conserved(tables)
    assert phases == {Phase.PLAY, Phase.ROW, Phase.OVER} | PHASES.get(variant, set())


@every_variant
def test_a_sample_deals_the_hidden_cards_uniformly(variant):
    batch, out = start(1, variant)
    for _ in playing(batch, out):
        view = batch.view(1)
        if view.turn == 3:
            break
    rng = np.random.default_rng(2)
    tables = view[[0] * 3000].sample(rng)
    hands = all_hands(tables)
    if variant == "pro":
        assert (hands == all_hands(batch)).all()
        return
    known = tally(view.known_hands)[0] > 0
    hidden = [tally(hands[:, seat]).sum(axis=0) * ~known for seat in (0, 2)]
    if variant == "buffalo":
        tables.step(tables.random_actions(rng))
        hidden.append(tally(tables.view(0).history.played[:, 3, -1]).sum(axis=0))
    for counts in hidden:
        assert not counts[~view.unseen[0]].any()
        assert chisquare(counts[view.unseen[0]]).pvalue > SIGNIFICANCE


def test_a_sample_draws_the_hidden_specials_anew():
    position = {
        "rows": [[10], [30], [50], [70]],
        "hands": [[11], [31], [51]],
        "pile": [104],
        "specials": ["take7", "stop", "sort", "sort"],
    }
    batch, _ = start(1, "buffalo", position=position)
    tables = batch.view(0)[[0] * 2000].sample(np.random.default_rng(3))
    tables.step(np.zeros((2000, 3), int))
    turned_up = -np.array([0, 2000, 0, 0, 0, 0, 0, 0])  # the Stop stays
    for action in (16, 10):  # Take 7 on the first row
        deciding = ~tables.legal[:, :, 14]
        tables.step(np.where(deciding, action, 14))
    turned_up += tables.view(0).extras["face_up"].sum(axis=0)
    copies_left = np.array([1, 1, 2, 2, 2, 2, 2, 2])
    assert chisquare(turned_up, 2000 * copies_left / 14).pvalue > SIGNIFICANCE


@every_variant
def test_dealing_is_uniform(variant):
    batch, out = start(6000, variant, seed=3)
    view, deck = batch.view(0), batch.rules.deck
    if variant == "pro":
        assert chisquare((~out.mask[:, :, 14]).sum(axis=0)).pvalue > SIGNIFICANCE
        return
    hands = all_hands(batch)
    places = [*hands.transpose(1, 0, 2), *view.row_ends.T]
    if variant == "buffalo":
        assert chisquare(view.extras["face_up"].sum(axis=0)).pvalue > SIGNIFICANCE
        batch.step(batch.random_actions(np.random.default_rng(0)))
        places.append(batch.view(0).history.played[:, 0, -1])
    for cards in places:
        assert chisquare(tally(cards).sum(axis=0)[1 : deck + 1]).pvalue > SIGNIFICANCE
    quarter = (view.row_ends[:, 0] - 1) * 4 // deck
    neighbours = np.bincount(4 * quarter[:-1] + quarter[1:]).reshape(4, 4)
    assert chi2_contingency(neighbours).pvalue > SIGNIFICANCE


@every_variant
def test_a_table_plays_the_same_alone_or_in_a_batch(variant):
    batch, out = start(9, variant, observation="features")
    table, rng = 5, np.random.default_rng(4)
    alone, single = start(
        1, variant, position=batch._engine.position(table), observation="features"
    )
    while not single.done[0]:
        actions = batch.random_actions(rng)
        out, single = batch.step(actions), alone.step(actions[[table]])
        for field in fields(out):
            assert np.array_equal(getattr(out, field.name)[table], getattr(single, field.name)[0])


def deals(variant, size, seed, play_seed, **options):
    """{(table, game, round): the cards dealt}, over each table's first two games."""
    rounds = None if variant == "buffalo" else 2
    batch, _ = start(size, variant, seed, players=2, rounds=rounds, autoreset=True, **options)
    rng, found = np.random.default_rng(play_seed), {}
    while (view := batch.view(0)).game.min() < 2:
        for key in zip(range(size), view.game.tolist(), view.round.tolist(), strict=True):
            if key not in found and key[1] < 2:
                found[key] = batch._engine.position(key[0]) | {"scores": None}
        batch.step(batch.random_actions(rng))
    return found


@every_variant
def test_deals_depend_only_on_seed_table_game_and_round(variant):
    few = deals(variant, 3, seed=7, play_seed=0)
    many = deals(variant, 8, seed=7, play_seed=1, row_choice="cheapest", backend="auto")
    assert few == {key: many[key] for key in few}
    neighbour = deals(variant, 8, seed=8, play_seed=1, row_choice="cheapest")
    assert neighbour != many
    if variant != "pro":  # its only chance is who picks first
        every = [str(deal) for deal in (*many.values(), *neighbour.values())]
        assert len(set(every)) == len(every)


@pytest.mark.parametrize("policy", ["first", "last", "random"])
@every_variant
def test_episodes_always_end(variant, policy):
    """Always the last legal action means every special and every lift as soon as it is offered."""
    batch, out = start(64, variant, players=6)
    rng = np.random.default_rng(5)
    limit = 10 * (1 + 6)  # per turn: the cards, and a row for each
    limit += {"pro": 60, "buffalo": 10 * 7 + 16 * 7 + 2 * 2}.get(variant, 0)
    for _ in range(limit):
        if out.done.all():
            break
        assert (~out.mask[:, :, 14]).any(axis=1)[~out.done].all()
        if policy == "random":
            out = batch.step(batch.random_actions(rng))
        elif policy == "first":
            out = batch.step(out.mask.argmax(axis=2))
        else:
            out = batch.step(out.mask.shape[2] - 1 - out.mask[:, :, ::-1].argmax(axis=2))
    assert out.done.all()
