"""What users pickle names only public classes, and earlier pickles still open."""

import io
import pickle
from dataclasses import replace

import pytest

import nimmt_agents
import nimmt_env
from nimmt_agents import Dataset, evaluate, ladder, load_results
from nimmt_env import BatchEnv, Driver, Move, Phase, Rules, Tables, read_transitions
from support.paths import SAMPLES

RULES = Rules(players=3, target=66)


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("nimmt_"):
            assert name in {"nimmt_env": nimmt_env, "nimmt_agents": nimmt_agents}[module].__all__
        return super().find_class(module, name)


def repickled(value):
    return PublicOnly(io.BytesIO(pickle.dumps(value))).load()


@pytest.mark.parametrize(
    "name", ["result-v1", "tournament-v1", "comparison-v1", "scorecard-v1", "ladder-v2"]
)
def test_results_are_pickled_by_public_names(name):
    results = load_results(SAMPLES / f"{name}.json")
    again = repickled(results)
    assert again == results and again.to_dict() == results.to_dict()


def test_played_results_keep_their_games_and_conditions():
    for played in evaluate("lowest", deals=2, on_fault="forfeit"), ladder(["lowest", "highest"], 1):
        again = repickled(played)
        assert (again, again.conditions) == (played, played.conditions)
        assert again.games.tolist() == played.games.tolist()


def test_the_values_of_the_game_are_pickled_by_public_names(rng, tmp_path):
    for value in RULES, Move("row", 2), Phase.ROW, Dataset(tmp_path, 1, 1, 40):
        assert repickled(value) == value
    tables = Tables.deal(1, 0, backend="numpy")
    view, outcome = tables.view(0), Driver(tables, "lowest", rng).step()
    step = next(read_transitions(SAMPLES / "games-v1.jsonl"))  # it holds its Record
    for value in view.history, view.outlook, outcome, step, BatchEnv(1, backend="numpy").reset():
        assert type(repickled(value)) is type(value)


def test_a_pickle_with_private_module_names_opens():
    pickled = (SAMPLES / "values-v1.pickle").read_bytes()
    assert b"nimmt_env.engine.rules" in pickled and b"nimmt_agents.evaluation.results" in pickled
    stored = pickle.loads(pickled)
    assert (stored["rules"], stored["move"], stored["phase"]) == (RULES, Move("row", 2), Phase.ROW)
    for kind in ("tournament", "comparison", "ladder"):
        assert stored[kind].to_dict() == load_results(SAMPLES / f"{kind}-v1.json").to_dict()
    played = evaluate("lowest", "highest", 2, 0)
    assert replace(stored["result"], win_share_ci=played.win_share_ci) == played
    assert stored["result"].conditions == played.conditions
    assert stored["result"].games.tolist() == played.games.tolist()
