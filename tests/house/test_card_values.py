"""`Rules(bullheads=...)`, outside the engine."""

import json
import pickle

import numpy as np
import pytest

import nimmt_agents
from nimmt_agents.bots.odds import MEAN_BULLHEADS, mean_bullheads
from nimmt_agents.networks import Training
from nimmt_env import Lineup, Rules, Seat, Tables, bullheads, read_records
from nimmt_env.variants import Classic, Setup
from support.commands import nimmt
from support.house import recorded

VALUES = [card % 13 for card in range(1, 105)]
OWN = Rules(bullheads=VALUES)


def test_any_sequence_gives_the_same_rules():
    assert OWN.bullheads == tuple(VALUES)
    assert Rules(bullheads=np.array(VALUES, np.uint8)) == OWN != Rules()
    assert pickle.loads(pickle.dumps(OWN)) == OWN
    assert Rules.from_dict(json.loads(json.dumps(OWN.to_dict()))) == OWN
    assert bullheads([0, 12, 55], OWN).tolist() == [0, 12, 3]


def test_the_standard_values_are_none_and_are_never_stored():
    assert Rules(bullheads=bullheads(range(1, 105))) == Rules()
    assert Rules(cards=50, bullheads=bullheads(range(1, 51))).bullheads is None
    seat = Seat(Tables.deal(1, 0, backend="numpy").view(0))
    assert "bullheads" not in seat.to_dict()["rules"] | seat.draw().to_dict()["rules"]
    assert b"bullheads" not in pickle.dumps(Rules())


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"bullheads": [1] * 103}, ValueError, "104 values"),
        ({"bullheads": "1" * 104}, TypeError, "must list a value"),
        ({"bullheads": dict.fromkeys(range(104), 1)}, TypeError, "must list a value"),
        ({"bullheads": [-1] + [1] * 103}, ValueError, "card 1 must be at least 0"),
        ({"bullheads": np.ones(104)}, TypeError, "whole number"),
        ({"bullheads": [124] + [1] * 103}, ValueError, "128 bullheads, and the limit is 127"),
        ({"bullheads": [25] * 104, "variant": "buffalo"}, ValueError, "6 cards.*limit is 127"),
    ],
)
def test_values_beyond_the_limits_are_refused(fields, error, words):
    with pytest.raises(error, match=words):
        Rules(**fields)


def test_a_rule_that_takes_many_rows_has_a_lower_limit():
    class Three(Classic):
        setup = Setup(rows_taken=3)

    assert Rules(variant=Three, bullheads=[17] * 104)
    with pytest.raises(ValueError, match=r"15 cards.*limit is 255"):
        Rules(variant=Three, bullheads=[18] * 104)


def test_words_and_pictures_show_them():
    position = {"rows": [[12], [13], [4], [55]], "hands": [[25], [60]]}
    own, usual = (
        Tables.from_position(position, players=2, bullheads=values, backend="numpy")
        for values in (VALUES, None)
    )
    for card in ("12(12)", "13(0)", "4(4)", "55(3)", "25(12)"):
        assert card in Seat(own.view(0)).describe()
    assert own.draw().picture().tobytes() != usual.draw().picture().tobytes()
    own.step([[0, 0]], watch=(events := []).append)
    assert events[0].text().plain == "Revealed: 25(12), 60(8)"
    assert "55(3) is card 55, with 3 bullheads" in OWN.describe()
    assert "103(12) 104(0)." in OWN.describe()


def test_agents_count_with_them_or_refuse_them():
    assert (mean_bullheads(OWN), mean_bullheads(Rules(cards=50))) == (6, MEAN_BULLHEADS)
    for name in ("master", "champion"):
        with Lineup() as lineup, pytest.raises(ValueError, match="bullheads"):
            lineup.add(name, OWN)
    with pytest.raises(ValueError, match="trained with bullheads=None"):
        Training(Rules(), 0, 0).check(OWN)


def test_a_language_model_may_quote_a_value_of_two_digits(rng):
    position = {"rows": [[1], [2], [3], [4]], "hands": [[20, 25], [60, 70]]}
    view = Tables.from_position(position, players=2, bullheads=VALUES, backend="numpy").view(0)
    assert nimmt_agents.TextAgent(lambda prompt: "25(12)").act(view, rng) == 1


def test_records_and_results_keep_them(tmp_path, rng):
    recorded(path := tmp_path / "games.jsonl", OWN, rng)
    assert {record.rules for record in read_records(path)} == {OWN}
    result = nimmt_agents.evaluate("heuristic", "random", 2, rules=OWN)
    path.write_text(json.dumps(result.to_dict()))
    assert nimmt_agents.load_results(path) == result


def test_openspiel_has_them_as_a_parameter():
    pyspiel = pytest.importorskip("pyspiel")
    from nimmt_env import openspiel

    game = openspiel.load_game(OWN)
    assert pyspiel.load_game(str(game)).rules == OWN
    assert game.max_utility() == sum(VALUES)
    assert "bullheads" not in str(openspiel.load_game())
    with pytest.raises(ValueError, match="Give rounds as well"):
        openspiel.load_game(OWN, target=66)


@pytest.mark.slow
def test_the_commands_take_them():
    words = "arena", "lowest", "--against=random", "--deals=2", "--json"
    found = nimmt(*words, "--bullheads", ",".join(map(str, VALUES)))
    assert json.loads(found.stdout)["rules"]["bullheads"] == VALUES
    assert "whole number for each card" in nimmt(*words, "--bullheads=1,x").stderr
