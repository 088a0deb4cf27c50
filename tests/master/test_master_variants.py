"""The master in all nine games, and under rules that it never learnt."""

import numpy as np
import pytest

from nimmt_agents import evaluate
from nimmt_agents.defaults import best_player, best_reviewer
from nimmt_agents.networks import MasterGroups
from nimmt_agents.networks.master.specials import turn_margins
from nimmt_env import Driver, Entrant, Phase, Rules, Tables, load_agent
from support.house import house
from support.moments import after, deciders

SIZES = [(name, sizes[end]) for name, sizes in Rules.variants().items() for end in (0, -1)]


@pytest.mark.parametrize(("variant", "players"), SIZES)
def test_it_answers_every_question_at_every_kind_of_decision(variant, players, rng, uncompiled):
    tables = Tables.deal(2, 0, variant=variant, players=players)
    assert best_player(tables.rules) == best_reviewer(tables.rules) == "master"
    master, searcher = (Entrant(s, load_agent(s)) for s in ("master", "master,search=2"))
    driver, asked = Driver(tables, master, rng), set()
    while not tables.done.all():
        if (kind := (*np.unique(tables.phase), tables.turn[0] > 5)) not in asked:
            asked.add(kind)
            view = tables.view(0)
            np.testing.assert_allclose(master.ask("policy", view).sum(axis=1), 1)
            for each in (master, searcher):
                assert (np.isfinite(each.ask("values", view)) == view.legal).all()
            assert view.legal[[0, 1], searcher.act(view, rng)].all()
            belief, hands = master.agent.belief(view), tables.hands[:, 1:]
            np.testing.assert_allclose(belief.sum(axis=2), (hands > 0).sum(axis=2), atol=0.05)
            assert np.take_along_axis(belief, hands, axis=2)[hands > 0].all()
        driver.step(idle=tables.done)


@pytest.mark.parametrize("variant", ["classic", "pro", "flip", "buffalo"])
def test_its_features_are_the_same_compiled_and_hold_no_hidden_card(variant, rng):
    steps = 45 if variant == "pro" else 7
    view, plain = (deciders(after(steps, variant=variant, backend=b)) for b in ("numba", "numpy"))
    found = MasterGroups().encode(view)
    for other in (plain, view.sample(rng).view(view.seat)):
        np.testing.assert_equal(MasterGroups().encode(other), found)


def test_a_lone_entrys_floats_round_as_compiled_ones_do():
    def total(columns):
        return (np.arange(105, dtype=np.float32)[:, None] / (columns.hand[0] + 7)).sum(axis=0)

    view, plain = (after(0, 20, backend=each).view(0) for each in ("numba", "numpy"))
    assert [plain[entry].compute(total)[0] for entry in range(20)] == view.compute(total).tolist()


@pytest.mark.parametrize("variant", [name for name in Rules.variants() if name != "buffalo"])
def test_it_beats_the_heuristic(variant):
    tables = Tables.deal(150, 0, variant=variant, backend="numpy")
    Driver(tables, ["master", *["heuristic"] * 3], np.random.default_rng(0)).run()
    assert tables.margins[:, 0].mean() < -3


def test_a_special_is_valued_by_what_follows_in_the_turn(rng):
    """Going on is tried too, and there it must foretell what `greedy` then pays."""
    tables = after(0, 60, variant="buffalo", backend="numpy")
    driver = Driver(tables, "greedy", rng)
    while not (conferring := (tables.phase == Phase.CONFER) & (tables.turn > 3)).any():
        driver.step()
    tables = tables[conferring]
    view = tables.view(tables.deciding.argmax(axis=1))
    margins, before, driver = (
        turn_margins(view),
        tables.margins[:, 0],
        Driver(tables, "greedy", rng),
    )
    while not (idle := tables.phase == Phase.PLAY).all():
        driver.step(idle=idle)
    going_on = margins[:, view.rules.actions["go_on"][0]]
    assert (going_on == tables.margins[:, 0] - before).all()
    assert (margins.min(axis=1) < going_on).any()


@pytest.mark.parametrize(
    "rules",
    [{"variant": "Reach"}, {"variant": "Tokens"}, {"rows": 3, "cards": 50, "hand_size": 5}],
    ids=str,
)
def test_it_plays_other_rules_only_when_asked(rules, tmp_path, rng):
    if "variant" in rules:
        rules = {"variant": house(tmp_path, rules["variant"])}
    rules = Rules(**rules)
    assert (best_player(rules), best_reviewer(rules)) == ("heuristic", "search")
    with pytest.raises(ValueError, match="add ,any_rules=true"):
        evaluate("master", deals=2, rules=rules)
    tables = Tables.deal(100, 0, rules=rules, backend="numpy")
    Driver(tables, ["master,any_rules=true", *["random"] * 3], rng).run()
    assert tables.margins[:, 0].mean() < 0


def test_the_released_master_keeps_to_the_classic_game():
    with pytest.raises(ValueError, match="trained with variant='classic'"):
        evaluate("master-v1", deals=2, variant="tactics")
