"""What is stored under a house rule runs no code, and never mixes two forms of the rule."""

import json

import numpy as np
import pytest

import nimmt_agents
from nimmt_agents.networks import MlpAgent, Training
from nimmt_env import (
    Lineup,
    RecordError,
    Rules,
    action_encoding,
    encoder,
    load_agent,
    read_records,
    read_transitions,
)
from nimmt_env.variants import Classic, Field
from support.house import forget, has_run, house, recorded


def trace(tables, table):
    state = tables._state
    fields = state.scores, state.played, state.took, getattr(state, "spent", state.rows)
    return [field[..., table].tolist() for field in fields]


@pytest.mark.parametrize("name", ["Reach", "Tokens", "Team"])
def test_a_record_gives_back_every_move(tmp_path, rng, name):
    rules = Rules(variant=house(tmp_path, name))
    tables = recorded(path := tmp_path / "games.jsonl", rules, rng, 8)
    ends = []
    for record in read_records(path):
        again = record.start()
        for actions in record.actions:
            again.step(actions[None])
        assert record.rules == rules
        ends.append(trace(again, 0))
    assert sorted(ends) == sorted(trace(tables, table) for table in range(8))


def test_a_record_needs_its_rule_named_and_finds_it_after_a_move(tmp_path, rng):
    recorded(path := tmp_path / "games.jsonl", Rules(variant=(spec := house(tmp_path))), rng)
    forget(spec)
    with pytest.raises(RecordError, match=r"line 1: .*only if you name it.*--variant"):
        list(read_records(path))
    assert not has_run()
    moved = house(tmp_path / "moved")
    assert {each.rules for each in read_records(path, variant=moved)} == {Rules(variant=moved)}
    assert sum(step.done for step in read_transitions(path, variant=[moved])) == 3
    with pytest.raises(RecordError, match="only if you name it"):
        list(read_records(path, variant=house(tmp_path / "moved", "Tokens")))


def test_a_record_is_checked_against_the_rule_as_it_is_now(tmp_path, rng):
    recorded(path := tmp_path / "games.jsonl", Rules(variant=house(tmp_path)), rng)
    assert len(list(read_records(path))) == 3
    with pytest.raises(RecordError):
        list(read_records(path, variant=house(tmp_path, reach=10)))


@pytest.mark.parametrize("name", ["Reach", "Team"])
def test_results_open_without_the_rule(tmp_path, name):
    spec, path = house(tmp_path, name), tmp_path / "result.json"
    found = [nimmt_agents.evaluate("lowest", "random", 4, variant=spec, players=2)]
    found += [nimmt_agents.compare("lowest", "highest", "random", 4, variant=spec, players=2)]
    if name == "Reach":
        found += [nimmt_agents.ladder(["lowest", "random"], 8, variant=spec, players=2)]
    forget(spec)
    for result in found:
        path.write_text(json.dumps(result.to_dict()))
        assert nimmt_agents.load_results(path).to_dict() == result.to_dict()
    path.write_text(json.dumps(found[0].to_dict()))
    assert nimmt_agents.load_results(path).rules.cooperative == (name == "Team")
    assert not has_run()


def test_an_agent_file_opens_without_the_rule_and_plays_only_that(tmp_path):
    rules = Rules(variant=(spec := house(tmp_path, "Tokens")))
    shape = action_encoding("slot").space(rules).n, *encoder("features").space(rules).shape
    weights = {"0.weight": np.zeros(shape, "f4"), "0.bias": np.zeros(shape[0], "f4")}
    agent = MlpAgent(weights, MlpAgent.describe(rules, "features", "slot", "tanh"))
    agent.training = Training(rules, 0, 1)
    agent.save(path := tmp_path / "agent.npz")
    forget(spec)
    assert load_agent(path).training.rules.variant == spec
    with Lineup() as lineup, pytest.raises(ValueError, match=r"trained with variant=.*Tokens"):
        lineup.add(path, Rules())
    assert not has_run()
    assert nimmt_agents.evaluate(path, "random", 2, variant=spec).deals == 2
    file = tmp_path / "house.py"
    file.write_text(file.read_text().replace("[5, 200,", "[5, 6, 200,"))
    with pytest.raises(ValueError, match="an earlier form of"):
        nimmt_agents.evaluate(path, "random", 2, variant=spec)


def test_a_folder_goes_on_after_a_new_comment_but_not_after_a_new_rule(tmp_path):
    def run(reach):
        spec = house(tmp_path, reach=reach)
        return nimmt_agents.evaluate("lowest", "random", 4, variant=spec, out=tmp_path / "out")

    assert run(30).margin == run("30  # as before").margin
    with pytest.raises(ValueError, match="The house rule has changed since the run"):
        run(31)


def test_a_data_set_refuses_a_new_rule_and_exports_without_any(tmp_path, monkeypatch, rng):
    pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    made = nimmt_agents.write_dataset(tmp_path / "set", "random", 4, variant=house(tmp_path))
    recorded(path := tmp_path / "games.jsonl", Rules(variant=house(tmp_path)), rng)
    with pytest.raises(ValueError, match="The house rule has changed since the data set"):
        nimmt_agents.write_dataset(made.folder, "random", 4, variant=house(tmp_path, reach=20))
    forget(house(tmp_path))
    assert nimmt_agents.export_minari(made.folder, "nimmt/reach-v0").is_dir()
    assert not has_run()
    moved = house(tmp_path / "moved")
    assert nimmt_agents.records_to_dataset(tmp_path / "again", path, variant=moved).games == 3


def test_a_record_may_not_play_a_card_that_the_rule_forbids(tmp_path, rng):
    class LowestFirst(Classic):
        def options(self, state, seats):
            options = super().options(state, seats)
            options[:, 1 : self.rules.hand_size] = False
            return options

    recorded(path := tmp_path / "games.jsonl", Rules(), rng)
    name = Rules(variant=LowestFirst).variant
    path.write_text(path.read_text().replace('{"players": 4}', json.dumps({"variant": name})))
    with pytest.raises(RecordError, match=r"line 3: Seat . may not play card"):
        list(read_records(path))


def test_a_rule_that_deals_more_than_a_record_holds_is_not_recorded(tmp_path, rng):
    class Lucky(Classic):
        luck = Field()

        def deal(self, state, keys):
            super().deal(state, keys)
            state.luck[...] = state.rows[0, 0]

    with pytest.raises(ValueError, match="cannot be recorded: it deals 'luck'"):
        recorded(tmp_path / "games.jsonl", Rules(variant=Lucky), rng)
