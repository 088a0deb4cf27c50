from dataclasses import replace

import numpy as np
import pytest
import torch

from nimmt_agents import evaluate
from nimmt_agents.networks import MasterGroups
from nimmt_agents.networks.master.lookahead import lookahead
from nimmt_env import Entrant, Rules, Tables, load_agent
from nimmt_training import Collector, Config, League, Policy, train
from support.moments import after, deciders
from support.paths import SAMPLES
from support.runs import MASTER, logged, updated


@pytest.mark.parametrize(
    ("hand", "slot", "margin", "goes_on"),
    [
        ([1, 15], 0, 0, True),  # the 1 awaits its row
        ([1, 15], 1, 11, True),  # the 15 takes row A, and then the 1 awaits its row
        ([15, 16], 0, 11, False),
    ],
)
def test_a_lookahead_plays_on_to_the_next_real_choice(hand, slot, margin, goes_on, rng):
    position = {"rows": [[10, 11, 12, 13, 14], [20], [30], [40]], "hands": [hand, [21, 31]]}
    tables, greedy = Tables.from_position(position, players=2), Entrant("it", load_agent("greedy"))
    found = lookahead(tables, [[slot, 0]], np.zeros(1, int), Policy(MASTER).agent(), greedy, rng)
    np.testing.assert_allclose(found, [[-margin, margin]], atol=0.5)  # a fresh critic adds little
    assert (found != [[-margin, margin]]).any() == goes_on


def test_torch_and_numpy_agree(monkeypatch):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", bool, raising=False)
    policy, view = Policy(replace(MASTER, width=16)), deciders(after(20, target=66))
    agent, obs = policy.agent(), policy.encoder.encode(view)
    with torch.no_grad():
        logits, values, extras = policy.model({k: torch.as_tensor(each) for k, each in obs.items()})
    heads, belief = agent.heads(view), next(agent.passes(view)).head("seat", "belief_head")
    np.testing.assert_allclose(logits[view.legal], heads.logits[view.legal], atol=1e-5)
    np.testing.assert_allclose(values, heads.value, atol=1e-5)
    np.testing.assert_allclose(extras["margins"][:, 0], heads.margin, atol=1e-5)
    np.testing.assert_allclose(extras["belief"], belief[::4, 1], atol=1e-5)


def test_the_shipped_belief_picks_out_the_held_card_among_the_targets():
    config = Config(policy="master", width=128, tables=100)
    (policy := Policy(config)).load(load_agent("master").weights)
    with League(config) as league:
        batch = Collector(policy, league).collect()
    policy.model.train()
    features, outputs = batch.extras["belief_features"][::4], policy(batch)
    logits = outputs.extras["belief"].gather(1, features.flatten(1).long()).view(features.shape)
    logits, unseen = logits.sum(dim=2).detach(), batch.extras["unseen"][::4]
    assert unseen[:, 0].float().mean() > 0.95
    assert logits[:, 0].mean() > logits[:, 1:][unseen[:, 1:]].mean() + 0.3
    policy.model.auxiliary_loss(outputs, batch).backward()
    assert policy.model.belief_head.grad.any() and policy.model.card_head.grad[:, 1].any()


@pytest.mark.parametrize("policy", ["master", "entity"])
def test_a_teacher_is_copied(policy):
    settings = {"teacher": "champion", "league": {"random": 1}, "table_sizes": (), "policy": policy}
    learner = updated(replace(MASTER, width=16, tables=600, learning_rate=0.01, **settings), 0)
    view = deciders(after(6))
    taught = load_agent("champion").policy(view)
    before = (learner.agent().policy(view) * taught).sum(axis=1).mean()
    learner.update(), learner.update()
    assert (learner.agent().policy(view) * taught).sum(axis=1).mean() > before + 0.1


def test_one_network_learns_several_games_and_plays_only_those(uncompiled):
    games = {"variants": {"classic": 1, "pro": 1, "buffalo": 1}, "table_sizes": (1, 4, 7)}
    config = replace(MASTER, league={"self": 1, "champion": 1}, full_games=0.5, tables=8, **games)
    assert [each.players for each in config.games["pro"]] == [4]
    assert [each.players for each in config.games["buffalo"]] == [1, 4]
    agent = updated(replace(config, table_sizes=(4,)), 4).agent()
    assert agent.training.variants == ("pro", "buffalo")
    learnt = dict(
        zip(MasterGroups.features["table"], agent.weights["table"].any(axis=1), strict=True)
    )
    assert learnt["game_pro"] and learnt["game_buffalo"]
    agent.check(Rules(variant="buffalo", players=2))
    with pytest.raises(ValueError, match="variant='classic' and 2 more variants"):
        agent.check(Rules(variant="flip"))


def test_games_go_on_beside_a_variant_that_has_fewer_seats(uncompiled):
    games = {"variants": {"classic": 1, "pro": 1}, "table_sizes": (2, 7), "full_games": 1}
    config = replace(MASTER, tables=2, league={"greedy": 1}, **games)
    with League(config) as league:
        collector = Collector(Policy(config), league)
        with pytest.raises(ValueError, match=r"call batches\(\)"):
            collector.collect()
        for _ in range(4):
            assert [each.rules.variant for each in collector.batches()] == ["classic", "pro"]


def test_each_critic_learns_only_from_its_own_kind_of_table():
    def moved(league):
        learner = updated(replace(MASTER, league=league, table_sizes=(), entropy=0), 0)
        before = learner.agent().weights
        learner.update()
        after = learner.agent().weights
        return [(before[k] != after[k])[:, :2].any() for k in ("self_play_head", "critic_head")]

    assert moved({"self": 1}) == [True, False]
    assert moved({"greedy": 1}) == [False, True]


def test_members_that_refuse_a_variant_leave_its_seats_to_the_others(rng):
    members = {"self": 1, "champion": 8, "snapshots": 1, "greedy": 2}
    config = replace(MASTER, league=members, variants={"classic": 1, "flip": 1}, mixed=0)
    with League(config) as league:
        league.add("snapshots", load_agent("master"))
        agents, places = league.seat(4000, 4, rng, "flip")
    assert [each.name for each in agents] == ["snapshots", "greedy"]
    np.testing.assert_allclose(np.bincount(places[:, 1] + 1) / 4000, [0.25, 0.25, 0.5], atol=0.03)


def test_a_member_may_play_only_a_variant_that_is_not_evaluated(rng, tmp_path):
    member = str(SAMPLES / "bundle-v1")  # trained for mountain
    config = replace(MASTER, league={"greedy": 1, member: 1}, table_sizes=())
    with League(replace(config, variants={"classic": 1, "mountain": 1})) as league:
        assert [len(league.seat(9, 4, rng, each)[0]) for each in ("classic", "mountain")] == [1, 2]
    with pytest.raises(ValueError, match="trained with variant='mountain'"):
        League(replace(config, variants={"classic": 1, "flip": 1}))
    train(tmp_path / "run", replace(config, variants={"classic": 1, "mountain": 1}, steps=1))
    assert "bundle-v1" in (tmp_path / "run" / ".fingerprints.json").read_text()


def test_off_policy_moves_teach_only_their_own_margins(monkeypatch):
    """In bfloat16 an advantage may be 0 by chance."""
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", bool, raising=False)
    settings = {"league": {"self": 1}, "table_sizes": (), "tables": 100, "gae_lambda": 1}
    config = replace(MASTER, off_policy={"highest": 1}, **settings)
    with League(config) as league:
        batch = Collector(Policy(config), league).collect()
    played, off = batch.extras["played"], batch.advantage == 0
    assert (played == batch.action)[~off].all() and 0.09 < off.float().mean() < 0.16
    assert batch.self_play[off].all()  # only the seat with those moves is among equals
    assert 0.2 < batch.self_play.float().mean() < 0.3
    cards = off & batch.mask[:, :10].any(dim=1)
    assert (played == batch.mask.cumsum(dim=1).argmax(dim=1))[cards].all()
    assert (batch.returns == batch.value)[off].all()
    margins = batch.extras["margin_returns"], batch.extras["played_returns"]
    assert (margins[0] == margins[1])[~off].all() and margins[0][off].std() < margins[1][off].std()
    before = off.roll(-1) & ~off & ~batch.done
    np.testing.assert_allclose(
        batch.returns[before], (batch.reward + batch.value.roll(-1))[before], atol=1e-5
    )


@pytest.mark.slow
def test_a_run_in_workers_exports_a_master(tmp_path):
    config = replace(MASTER, threads=2, full_games=0.5, steps=900, snapshot_every=1)
    agent = load_agent(train(tmp_path, config))
    assert agent.sample and logged(tmp_path, "entropy")[0] > 0
    assert evaluate(agent, "random", 2, target=20).bullheads > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variants": {"flip": 1}}, "must include classic"),
        ({"variants": {"classic": 1, "flop": 1}}, "flip"),
        ({"variants": {"classic": 0}}, "weight above 0"),
        ({"variants": {"classic": 1, "pro": 1}, "table_sizes": [8]}, "from 2 to 6"),
        ({"variants": {"classic": 1, "pro": 1}, "opponents": "champion"}, "classic"),
        ({"variants": {"classic": 1, "flip": 1}, "policy": "mlp"}, "another size"),
        ({"off_policy": {"random": 0.6, "greedy": 0.6}}, "at most 1"),
        ({"off_policy": {"median": 0.1}}, "held out"),
        ({"off_policy": {"random": 0.1}, "policy": "entity"}, "only to policy='master'"),
        ({"reward": "win"}, "reward applies only"),
        ({"teacher": "greedy"}, "needs policy"),
        ({"teacher": "champion", "variant": "flip"}, "The teacher champion cannot"),
        ({"temperature": 1, "policy": "entity"}, "only to policy='master'"),
        ({"start": "champion"}, "network for policy='master'"),
    ],
)
def test_a_bad_config_is_refused(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        train(tmp_path / "run", Config().updated({"policy": "master", **settings}))
    assert not (tmp_path / "run").exists()
