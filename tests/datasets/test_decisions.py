"""What the rows of a data set say, read with no code of ours."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from gymnasium.spaces import Box

from nimmt_agents import from_model, records_to_dataset, write_dataset
from nimmt_env import (
    AgentError,
    BatchEnv,
    Driver,
    Rules,
    Tables,
    read_records,
    read_transitions,
    record_games,
)
from nimmt_env.plumbing import seed_key
from support.paths import SAMPLES


def metadata(folder):
    return json.loads(pq.read_schema(min(folder.glob("shard*"))).metadata[b"nimmt"])


def record(path, tables, agents):
    """In the order of the tables."""
    texts = {}
    record_games(tables, texts.__setitem__, lambda table: ["a", "=b", "c"][: tables.rules.players])
    Driver(tables, agents, np.random.default_rng(0)).run()
    path.write_text("".join(texts[table] for table in sorted(texts)))
    return path


@pytest.mark.parametrize(
    ("rules", "options"),
    [
        ({"players": 3, "target": 25}, {"reward": "win"}),
        ({"players": 3}, {"reward": "relative", "observation": "entities"}),
        ({"players": 2, "variant": "pro", "rounds": 2}, {"actions": "card"}),
        ({"players": 3, "variant": "flip"}, {"actions": "card", "observation": "planes"}),
        ({"players": 3, "variant": "buffalo"}, {}),
    ],
)
def test_the_rows_are_the_decisions_among_the_transitions(tmp_path, rules, options):
    path = record(tmp_path / "games.jsonl", Tables.deal(5, 0, **rules), "random")
    made = records_to_dataset(tmp_path / "data", path, **options)
    episodes, games = {}, {each.line: game for game, each in enumerate(read_records(path))}
    for step in read_transitions(path, **options):
        for seat, deciding in enumerate(step.deciding):
            rows = episodes.setdefault((games[step.record.line], seat), [])
            if deciding:
                seen = {"observation": step.obs[seat], "mask": step.mask[seat]}
                rows.append(seen | {"action": step.action[seat], "reward": 0, "done": False})
            if rows:
                rows[-1]["reward"] += step.reward[seat]
            if step.done:
                rows[-1] |= {"done": True, "final_observation": step.next_obs[seat]}
    frame = pd.read_parquet(made.folder)
    assert (made.games, made.shards, made.decisions) == (5, 1, len(frame))
    assert list(frame.groupby(["game", "seat"], sort=False).groups) == sorted(episodes)
    for (game, seat), found in frame.groupby(["game", "seat"]):
        expected = pd.DataFrame(episodes[game, seat])
        for name in ("observation", "mask", "action", "done"):
            np.testing.assert_array_equal(
                np.stack(found[name]), np.stack(expected[name]), strict=True
            )
        np.testing.assert_allclose(found["reward"], expected["reward"], atol=1e-5)
        np.testing.assert_allclose(
            found["return"], expected["reward"][::-1].cumsum()[::-1], atol=1e-4
        )
        assert found["final_observation"].notna().tolist() == found["done"].tolist()
        assert (found["final_observation"].iloc[-1] == expected["final_observation"].iloc[-1]).all()
        assert set(found["agent"]) == {["a", "=b", "c"][seat]}
    assert frame["probabilities"].isna().all()
    assert Rules(**metadata(made.folder)["rules"]) == Rules(**rules)


def test_agents_give_what_a_record_of_their_games_gives(tmp_path):
    rules, options = {"players": 3, "target": 20}, {"actions": "card", "reward": "relative"}
    tables = Tables.deal(6, seed_key(4, "data set"), **rules)
    records_to_dataset(tmp_path / "a", record(tmp_path / "g.jsonl", tables, "echo"), **options)
    write_dataset(tmp_path / "b", "echo", 6, 4, **rules, **options)
    recorded, played = (pq.read_table(tmp_path / name).drop_columns("agent") for name in "ab")
    assert recorded.equals(played)


def test_the_deals_are_not_the_arenas(tmp_path):
    write_dataset(tmp_path, "lowest", 1)
    first = pd.read_parquet(tmp_path)["observation"][0]
    assert (first != BatchEnv(1).reset(seed=0).obs[0, 0]).any()


@pytest.mark.parametrize("actions", ["slot", "card"])
def test_agents_move_round_the_table_and_give_the_probabilities_that_they_have(tmp_path, actions):
    agents = ["champion,sample=true", "greedy", "random"]
    write_dataset(tmp_path, agents, 60, actions=actions)
    frame = pd.read_parquet(tmp_path)
    assert (frame["agent"] == np.array(agents)[(frame["game"] + frame["seat"]) % 3]).all()
    assert (frame["probabilities"].isna() == (frame["agent"] == "greedy")).all()
    for agent in agents[::2]:
        own = frame[frame["agent"] == agent]
        probs, mask = np.stack(own["probabilities"]), np.stack(own["mask"])
        assert not probs[~mask].any()
        np.testing.assert_allclose(probs.sum(axis=1), 1, atol=1e-5)
        of_the_move = probs[np.arange(len(own)), own["action"]]
        assert of_the_move.min() > 0
        assert of_the_move.mean() == pytest.approx((probs**2).sum(axis=1).mean(), abs=0.03)


def test_a_memory_is_asked_for_its_probabilities_before_it_moves_on(tmp_path):
    def scores(obs, mask, memory):
        return np.cos(memory * np.arange(mask.shape[1])), memory + 1

    write_dataset(tmp_path, from_model(scores, memory=1), 3, rounds=2)
    frame = pd.read_parquet(tmp_path)
    assert (np.stack(frame["probabilities"]).argmax(axis=1) == frame["action"]).all()
    assert frame["action"].nunique() > 3


def test_numbers_that_cannot_be_right_are_not_written(tmp_path):
    class Fibbing:
        def act(self, view, rng):
            return view.random_actions(rng)

        def policy(self, view):
            return np.eye(view.legal.shape[1])[view.legal.argmax(axis=1)]

    with pytest.raises(AgentError, match="gives no chance"):
        write_dataset(tmp_path, Fibbing(), 2)
    with pytest.raises(ValueError, match="NaN"):
        write_dataset(tmp_path, "greedy", 2, reward=lambda outcome: outcome.bullheads * np.nan)
    assert not list(tmp_path.glob("shard*"))


def test_live_agents_of_one_name_are_told_apart(tmp_path):
    low, high = lambda seat: min(seat.hand), lambda seat: max(seat.hand)
    write_dataset(tmp_path, [low, high, high, low], 1)
    names = pd.read_parquet(tmp_path).groupby("seat")["agent"].first()
    assert names.tolist() == ["<lambda>", "<lambda> (2)", "<lambda> (2)", "<lambda>"]


def test_an_encoder_and_a_reward_of_ones_own(tmp_path):
    class Rows:
        def space(self, rules):
            return Box(0, 104, (rules.rows, rules.row_size), np.uint8)

        def encode(self, view):
            return view.rows

    def steps(outcome):
        return np.ones(outcome.bullheads.shape)

    write_dataset(tmp_path, "greedy", 20, observation=Rows(), reward=steps)
    frame, about = pd.read_parquet(tmp_path), metadata(tmp_path)
    assert (about["observation"], about["reward"], about["observation_shape"]) == (
        "custom",
        "custom",
        [4, 5],
    )
    assert np.stack(frame["observation"]).dtype == np.uint8
    games = frame.groupby("game")
    assert (games["return"].first() == games.size() - 30).all()  # ten turns, and the row choices


def test_the_metadata_names_the_pieces_of_an_observation(tmp_path):
    write_dataset(tmp_path, "highest", 2, row_choice="cheapest")
    frame, about = pd.read_parquet(tmp_path), metadata(tmp_path)
    turn = next(piece for piece in about["pieces"] if piece["name"] == "turn")
    found = np.stack(frame["observation"])[:, turn["start"]] * turn["top"]
    assert found.round().tolist() == frame["turn"].tolist() == list(range(10)) * 8
    assert (about["format"], about["version"], about["wait_action"]) == ("nimmt-dataset", 1, 14)


def test_records_under_several_rules_need_a_choice(tmp_path):
    sample = SAMPLES / "games-v1.jsonl"
    with pytest.raises(ValueError, match=r"1 game with players=3, variant=flip.*Give the rules"):
        records_to_dataset(tmp_path / "data", sample)
    assert not (tmp_path / "data").exists()
    with pytest.warns(match="Left out 18 games"), pytest.warns(match="count twice"):
        assert records_to_dataset(tmp_path, [sample, sample], players=4).games == 2
    returns = pd.read_parquet(tmp_path).groupby(["game", "seat"])["return"].first()
    assert returns.tolist() == [-1, 0, -6, 0] * 2


def test_a_bad_record_stops_it_before_anything_is_written(tmp_path):
    path = record(tmp_path / "games.jsonl", Tables.deal(2, 0, players=2), "greedy")
    path.write_text(path.read_text().replace('"a"', '"\\ud800"') + "junk\n" + path.read_text())
    with pytest.raises(ValueError, match=r"line \d+: The line is cut short"):
        records_to_dataset(tmp_path / "data", path)
    assert not (tmp_path / "data").exists()
    with pytest.warns(UserWarning, match="Skipped a game") as warned:
        made = records_to_dataset(tmp_path / "data", path, skip_bad=True)
    assert (made.games, len(warned)) == (4, 1)
    assert set(pd.read_parquet(made.folder)["agent"]) == {"\\ud800", "a", "=b"}


def test_an_encoder_and_a_reward_may_reuse_their_buffers(tmp_path):
    seen, paid = np.zeros((100, 1), np.float32), np.zeros((100, 2), np.float32)

    class Turn:
        def space(self, rules):
            assert rules.players == 2
            return Box(0, 10, (1,))

        def encode(self, view):
            seen[: len(view), 0] = view.turn
            return seen[: len(view)]

    def penalty(outcome):
        return np.negative(outcome.bullheads, out=paid[: len(outcome.bullheads)])

    path = record(tmp_path / "games.jsonl", Tables.deal(3, 0, players=2), "random")
    options = {"observation": Turn(), "reward": penalty}
    frame = pd.read_parquet(records_to_dataset(tmp_path / "data", path, **options).folder)
    assert np.concatenate(frame["observation"]).tolist() == frame["turn"].tolist()
    assert frame["round"].dtype == np.int32  # a game to a target can outlast an int16
    for own, usual in zip(read_transitions(path, **options), read_transitions(path), strict=True):
        assert own.reward.tolist() == usual.reward.tolist()
