"""Records: the version 1 sample, the round trip through an env, and files that are not in order."""

import copy
import json
import pickle
import re
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nimmt_env import (
    BatchEnv,
    Driver,
    Record,
    RecordError,
    Tables,
    read_records,
    read_transitions,
    record_games,
)
from nimmt_env.records import checking, chunks, recording, transitions
from nimmt_env.records.lines import MAX_LINE
from support.paths import SAMPLES
from support.reference import VARIANTS

SAMPLE, TWO_ENDED = SAMPLES / "games-v1.jsonl", SAMPLES / "two-ended-v1.jsonl"
LINES = SAMPLE.read_text().splitlines()
GAME = "\n".join(LINES[:7]) + "\n"  # the rulebook's example
TINY = {"players": 2, "hand_size": 1, "row_choice": "cheapest", "backend": "numpy"}


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "games.jsonl"

    def write(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def scores(path, **options):
    return [record.scores for record in read_records(path, **options)]


def test_the_version_1_sample_reads_as_it_always_has():
    records = [*read_records(SAMPLE), *read_records(TWO_ENDED)]
    assert [(r.line, r.rules.variant, len(r.deals), len(r.actions), r.scores) for r in records] == [
        (1, "classic", 1, 4, [1, 0, 6, 0]),
        (8, "classic", 4, 10, [16, 12]),
        (24, "tactics", 1, 13, [12, 0]),
        (40, "pro", 2, 68, [26, 9]),
        (112, "even_odd", 1, 18, [26, 21, 7]),
        (133, "mountain", 1, 14, [8, 7, 26]),
        (150, "jumping_cow", 1, 16, [6, 22, 7]),
        (169, "flip", 1, 19, [28, 7, 1]),
        (191, "buffalo", 1, 66, [93, 93, 93, 93, 93, 1]),
        (260, "buffalo", 1, 12, [16, 2]),
        (1, "two_ended", 1, 12, [15, 23, 5]),
    ]
    assert {record.rules.variant for record in records} == set(VARIANTS)
    assert records[0].names == ["Ann", "Bo", "Cy", "Di"]
    assert records[0].actions.tolist() == [[1, 1, 1, 1], [1, 1, 0, 0], [0] * 4, [11, 14, 14, 14]]


@pytest.mark.parametrize("sample", [SAMPLE, TWO_ENDED])
def test_recording_the_sample_again_writes_the_same_text(sample):
    texts = []
    for record in read_records(sample):
        tables, names = record.start(), record.names and [record.names].__getitem__
        record_games(tables, lambda _, text: texts.append(text), names)
        for actions in record.actions:
            tables.step(actions[None])
    assert "".join(texts).splitlines() == sample.read_text().splitlines()


POSITION = {"rows": [[5, 9], [20], [30], [40]], "hands": [[1, 50], [2, 60]], "scores": [3, 9]}


@pytest.mark.parametrize(
    ("rules", "options", "position"),
    [
        ({"target": 20}, {"reward": "win", "observation": "planes"}, None),
        ({"players": 2, "rounds": 2, "row_choice": "cheapest"}, {}, POSITION),
        ({"variant": "tactics"}, {"reward": "relative"}, None),
        ({"variant": "pro", "players": 2, "rounds": 2}, {"actions": "card"}, None),
        ({"variant": "even_odd", "rounds": 2}, {}, None),
        ({"variant": "mountain", "players": 2, "rounds": 2}, {}, POSITION | {"marker": 1}),
        ({"variant": "jumping_cow"}, {"observation": "planes"}, None),
        ({"variant": "two_ended", "players": 7, "rounds": 2}, {}, None),
        ({"variant": "flip"}, {"actions": "card"}, None),
        ({"variant": "buffalo", "players": 6}, {"actions": "card"}, None),
    ],
)
def test_transitions_equal_what_the_env_gave(tmp_path, rules, options, position):
    path, rng = tmp_path / "games.jsonl", np.random.default_rng(0)
    batch = BatchEnv(1, record=path, autoreset=False, backend="numpy", **rules, **options)
    outs, actions = [batch.reset(0, position)], []
    while not outs[-1].done[0]:
        actions.append(batch.random_actions(rng))
        outs.append(batch.step(actions[-1]))
    steps = read_transitions(path, **options)
    for step, old, action, new in zip(steps, outs[:-1], actions, outs[1:], strict=True):
        read = step.obs, step.mask, step.action, step.reward, step.next_obs, step.next_mask
        given = old.obs, old.mask, action.astype(int), new.reward, new.obs, new.mask
        for ours, theirs in zip(read, given, strict=True):
            np.testing.assert_array_equal(ours, theirs[0], strict=True)
        assert step.done == new.done[0]
        assert (step.deciding == (step.action != batch._core.checker.actions.wait)).all()
    assert step.record.scores == new.final_scores[0].tolist()


@pytest.mark.parametrize("backend", ["numpy", "auto"])
def test_many_tables_that_pause(write, backend):
    tables, path = Tables.deal(5, 0, players=3, hand_size=3, rounds=2, backend=backend), write("")
    record_games(tables, path, lambda table: [f"at {table}"] * 3)
    clone, rng = tables.copy(), np.random.default_rng(0)
    for each in (tables, clone):
        while not each.done.all():
            each.step(each.random_actions(rng), idle=rng.random(5) < 0.3)
    finals = [(f"at {table}", final) for table, final in enumerate(tables.scores.tolist())]
    assert sorted((r.names[0], r.scores) for r in read_records(path)) == finals
    with pytest.raises(ValueError, match="before the first step"):
        record_games(clone, path)


def test_an_abandoned_game_leaves_no_record(write):
    batch = BatchEnv(1, record=(path := write("")), **TINY)
    batch.reset(seed=5)
    assert [one_game(batch)] == scores(path)


def one_game(batch):
    batch.reset(seed=0)
    return batch.step([[0, 0]]).final_scores[0].tolist()


def test_copies_of_an_env_append_to_the_same_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("games.jsonl").write_text(GAME.rstrip())
    batch = BatchEnv(1, record="games.jsonl", **TINY)
    monkeypatch.chdir("..")
    finals = [one_game(b) for b in (batch, copy.deepcopy(batch), pickle.loads(pickle.dumps(batch)))]
    assert scores(tmp_path / "games.jsonl") == [[1, 0, 6, 0], *finals]


def test_a_game_added_after_a_cut_one_is_whole(write):
    path = write(GAME + GAME[:-30])
    final = one_game(BatchEnv(1, record=path, **TINY))
    with pytest.warns(UserWarning, match="line 13: The line is cut short") as warned:
        assert scores(path, skip_bad=True) == [[1, 0, 6, 0], final]
    assert len(warned) == 1


def test_a_hopeless_path_is_refused_at_once(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("not games")
    for path, cause in [(tmp_path, "plain"), (tmp_path / "a/b", "folder"), (notes, "no UTF-8")]:
        with pytest.raises(ValueError, match=cause):
            BatchEnv(1, record=path)
    with pytest.raises(TypeError, match="path"):
        BatchEnv(1, record=True)
    assert notes.read_text() == "not games"


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + GAME,
        GAME.replace("\n", "\r\n"),
        GAME.replace("\n", "\r"),
        GAME.encode("utf-16"),
        ("\ufeff" + GAME).encode("utf-16-be"),
        "\n" + GAME.replace("\n", "\n \t\n"),
        GAME.rstrip(),
        re.sub(r"\d+", r"\g<0>.0", GAME),
        "\n".join(json.dumps(dict(reversed(json.loads(line).items()))) for line in LINES[:7]),
    ],
    ids=[
        "bom",
        "crlf",
        "cr",
        "utf-16",
        "big-endian",
        "blanks",
        "no last newline",
        "points",
        "reordered",
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(write, content):
    assert scores(write(content)) == [[1, 0, 6, 0]]


@pytest.mark.parametrize(
    ("line", "replacement", "cause"),
    [
        (1, '{"nimmt": 2, "deck": []}', "version 2.*Upgrade"),
        (1, '{"nimmt": 1}', "must give the rules"),
        (1, '{"nimmt": 1, "rules": {"player": 4}}', "Did you mean 'players'"),
        (1, '{"nimmt": 1, "rules": {}, "names": ["Ann"]}', "4 strings"),
        (1, LINES[2], "must begin with"),
        (2, LINES[1].replace("37", "12"), "Card 12 appears 2 times"),
        (2, LINES[2], "the deal of round 1"),
        (3, '{"play": [14, 15, 44, 62]}', r"Seat 3 does not hold card 62.*\[36, 61, 93\]"),
        (3, '{"play": [14, 15, 44, true]}', "4 card numbers"),
        (3, '{"play": [14, 15, 44, 61], "flip": [0]}', "Unknown key 'flip'"),
        (3, '{"play": [1], "play": [14, 15, 44, 61]}', "appears twice"),
        (3, "[" * 30_000 + "]" * 30_000, "one plain JSON object"),
        (3, " " * MAX_LINE + LINES[2], "over 65,536 characters"),
        (3, LINES[0], "begins on line 8 is cut short.*cards of turn 8"),
        (6, '{"seat": 1, "row": "B"}', "a choice by seat 0"),
        (6, '{"seat": 0, "row": 1}', r'among \["A", "B", "C", "D"\]'),
        (7, '{"final": [0, 1, 6, 0]}', r'ask for the final scores, {"final": \[1, 0, 6, 0\]}'),
        (11, '{"rows": [[3], [8]], "hands": [[5], [6]]}', "first round"),
        (11, LINES[10].replace("[3]", "[2, 3]"), "first round"),
        (11, LINES[10].replace("}", ', "scores": [0, 0]}'), "first round"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_line_is_refused_after_the_good_games(write, line, replacement, cause):
    bad = [*LINES[: line - 1], replacement, *LINES[line:23]]
    records = read_records(write(GAME + "\n".join(bad)))
    assert next(records).scores == [1, 0, 6, 0]
    with pytest.raises(RecordError, match=f"games.jsonl, line {7 + line}: .*{cause}") as caught:
        list(records)
    assert pickle.loads(pickle.dumps(caught.value)).line == 7 + line


def test_the_variants_own_limits_hold(write):
    flips = GAME.replace('"players": 4', '"variant": "flip"').replace("61]}", '61], "flip": [2]}')
    with pytest.raises(RecordError, match="line 3: Seat 2 cannot flip 44"):
        scores(write(flips))
    first, second = (n for n, line in enumerate(LINES) if line.startswith('{"first"'))
    with pytest.raises(RecordError, match=f"in the manner of {LINES[second]}"):
        scores(write("\n".join([*LINES[first - 1 : second], LINES[first]])))


def test_a_game_cut_anywhere_is_refused(write):
    for size in range(1, len(GAME) - 1, 3):
        with pytest.raises(RecordError, match="cut short"):
            scores(write(GAME[:size]))


def test_the_size_limit_binds_both_reader_and_writer(write, monkeypatch):
    monkeypatch.setattr(checking, "MAX_RECORD", 150)
    monkeypatch.setattr(recording, "MAX_RECORD", 150)
    with pytest.raises(RecordError, match="line 4: The game has over 150 characters"):
        scores(write(GAME))
    with pytest.warns(UserWarning, match="not recorded"):
        one_game(BatchEnv(1, record=(path := write("")), **TINY))
    assert path.read_text() == ""


def test_memory_does_not_grow_with_the_file(write):
    def peak(path):
        tracemalloc.start()
        with pytest.warns(UserWarning, match="Write one move per line"):
            games = sum(1 for _ in read_records(path, skip_bad=True))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return games, most

    padded = GAME.replace("Ann", "A" * 60_000)
    games, most = peak(write(padded * 30 + "x" * 20_000_000 + "\n" + GAME))
    assert games == 31
    assert most < 1_000_000


KEYS = st.sampled_from(sorted(set(re.findall(r'"(\w+)"', "".join(LINES)))))
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 105)
    | st.integers()
    | st.floats()
    | KEYS
    | st.text(),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
STARTS = [number for number, line in enumerate(LINES) if "nimmt" in line]


def mutate(data, value):
    """`value` with one part of it, at any depth, replaced or added."""
    if isinstance(value, dict) and data.draw(st.integers(0, 9)):
        key = data.draw(st.sampled_from(list(value)) | KEYS)
        return value | {key: mutate(data, value.get(key))}
    if isinstance(value, list) and value and data.draw(st.booleans()):
        index = data.draw(st.integers(0, len(value) - 1))
        return [*value[:index], mutate(data, value[index]), *value[index + 1 :]]
    return data.draw(VALUES)


def holds_up(path):
    """The good first game is read, and then only a printable RecordError may follow."""
    records = read_records(path)
    assert next(records).scores == [1, 0, 6, 0]
    try:
        list(records)
    except RecordError as error:
        assert error.line > 7
        assert str(error).isprintable()


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_fuzzed_values_raise_only_record_errors(write, data):
    start = data.draw(st.sampled_from(STARTS))
    lines = LINES[start : start + 8]
    index = data.draw(st.integers(0, len(lines) - 1))
    lines[index] = json.dumps(mutate(data, json.loads(lines[index])))
    holds_up(write(GAME + "\n".join(lines)))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(GAME)), st.integers(0, 20), st.binary(max_size=8))
def test_fuzzed_bytes_raise_only_record_errors(write, start, size, noise):
    game = GAME.encode()
    holds_up(write(game + game[:start] + noise + game[start + size :]))


@pytest.mark.parametrize("batch", [1, 2000])
def test_where_a_batch_ends_changes_nothing(write, monkeypatch, batch):
    def everything():
        found = []
        with warnings.catch_warnings(action="always"):
            warnings.showwarning = lambda message, *_: found.append(str(message))
            for step in read_transitions(path, skip_bad=True):
                found.append([np.array(part).tolist() for part in vars(step).values()][:-1])
        return found

    path = write("\n".join([*LINES[:23], "{}", *LINES[:5], *LINES[:112], *LINES[:30]]))
    together = everything()
    monkeypatch.setattr(chunks, "_BATCH", batch)
    monkeypatch.setattr(transitions, "_HELD", 20 * batch)
    assert everything() == together
    faults = [(index, text) for index, text in enumerate(together) if isinstance(text, str)]
    lines = [(index, int(re.search(r"line (\d+):", text)[1])) for index, text in faults]
    assert lines == [(14, 24), (15, 30), (111, 142), (126, 171)]


def test_many_records_start_at_the_tables_of_one_batch(write, rng):
    record_games(tables := Tables.deal(6, 0, target=25), path := write(""))
    Driver(tables, "random", rng).run()
    records = list(read_records(path))
    tables, actions = Record.start_all(records)
    assert len({len(record.deals) for record in records}) > 1
    backwards = tables[::-1]
    for step in actions:
        tables.step(step), backwards.step(step[::-1])
    assert tables.scores.tolist() == backwards.scores[::-1].tolist() == scores(path)
    with pytest.raises(ValueError, match="same rules"):
        Record.start_all(list(read_records(SAMPLE)))
