"""A data set's folder: going on in it, leaving it alone, the command, and Minari."""

import shutil
import signal
import subprocess
import sys
import time
import tracemalloc

import minari
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from nimmt_agents import export_minari, records_to_dataset, write_dataset
from nimmt_agents.datasets import encodings, shards
from nimmt_env import AgentError, Driver, Tables, record_games
from nimmt_env.plumbing import locked
from support.commands import NIMMT, bot, nimmt
from support.paths import SAMPLES


@pytest.fixture
def small(monkeypatch):
    """Shards of five games."""
    monkeypatch.setattr(encodings, "_SHARD", 30_000)


@pytest.fixture
def minari_root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    return tmp_path / "minari"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize("source", ["agents", "records"])
def test_it_goes_on_from_the_shards_that_are_there(tmp_path, small, source, rng):
    record_games(tables := Tables.deal(18, 0), path := tmp_path / "games.jsonl")
    Driver(tables, "random", rng).run()

    def write():
        if source == "agents":
            return write_dataset(tmp_path / "data", "random", 18)
        return records_to_dataset(tmp_path / "data", path)

    made = write()
    whole, paths = files(made.folder), sorted(made.folder.glob("*.parquet"))
    assert pd.read_parquet(made.folder)["game"].unique().tolist() == list(range(18))
    for lost in paths[1::2]:
        lost.rename(draft := lost.with_name(f".{lost.name}.0a0a0a0a.part"))
    kept = [each.stat().st_ino for each in paths[::2]]
    assert (write(), made.shards) == (made, 4)
    assert files(made.folder) == whole
    assert [each.stat().st_ino for each in paths[::2]] == kept
    assert not draft.exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"agents": "lowest"}, "its agents"),
        ({"games": 9}, r"its games \(8 there, 9 here"),
        ({"seed": 1}, "its seed"),
        ({"players": 3}, r"its rules \(players: 4 there, 3 here"),
        ({"reward": "win"}, "its reward"),
        ({"observation": "planes"}, "its observation"),
    ],
)
def test_another_data_set_is_never_mixed_in(tmp_path, small, change, cause):
    write_dataset(tmp_path, "greedy", 8)
    (tmp_path / "shard-000001.parquet").unlink()
    before = files(tmp_path)
    with pytest.raises(ValueError, match=cause):
        write_dataset(tmp_path, **{"agents": "greedy", "games": 8} | change)
    assert files(tmp_path) == before


def test_a_changed_bot_or_a_live_one_does_not_go_on(tmp_path):
    source = "def play(seat): return seat.hand[int(open(__file__ + '.slot').read())]"
    spec = bot(tmp_path / "bot.py", source)
    (slot := tmp_path / "bot.py.slot").write_text("0")
    write_dataset(tmp_path / "a", spec, 1)
    slot.write_text("-1")
    with pytest.raises(ValueError, match=r"agent has changed.*bot\.py\.slot differs"):
        write_dataset(tmp_path / "a", spec, 1)
    (tmp_path / "a" / ".fingerprints.json").unlink()
    with pytest.raises(ValueError, match="saved games do not repeat"):
        write_dataset(tmp_path / "a", spec, 1)
    write_dataset(tmp_path / "b", lambda seat: seat.hand[0], 1)
    with pytest.raises(ValueError, match="live object"):
        write_dataset(tmp_path / "b", lambda seat: seat.hand[-1], 1)


def test_a_folder_with_anything_else_in_it_is_left_alone(tmp_path, small, monkeypatch):
    (notes := tmp_path / "notes.txt").write_text("mine")
    for folder, cause in [(tmp_path, "notes.txt, which is no shard"), (notes, "is a file")]:
        with pytest.raises(ValueError, match=cause):
            write_dataset(folder, "greedy", 8)
    assert list(tmp_path.iterdir()) == [notes]
    first, second = sorted(write_dataset(data := tmp_path / "d", "greedy", 8).folder.glob("s*"))
    with locked(data, "waiting"), pytest.raises(ValueError, match="Another process"):
        write_dataset(data, "greedy", 8)
    for content, cause in [(first.read_bytes(), "renamed or copied"), (b"PAR1", "is damaged")]:
        second.write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            write_dataset(data, "greedy", 8)
        assert second.read_bytes() == content
    monkeypatch.setattr(shards, "VERSION", 0)
    with pytest.raises(ValueError, match="later version 1"):
        write_dataset(data, "greedy", 8)


def test_a_fault_keeps_the_shards_before_it(tmp_path, small):
    with pytest.raises(AgentError, match="table 7"):
        write_dataset(tmp_path, lambda seat: seat.hand[0] * (seat.table != 7), 10)
    assert [path.name for path in tmp_path.glob("shard*")] == ["shard-000000.parquet"]
    for read in (pd.read_parquet, pq.read_table, lambda path: pq.read_table([*path.glob("*et")])):
        with pytest.raises(ValueError, match="UNFINISHED-repeat-the-command"):
            read(tmp_path)


def test_a_game_too_long_to_hold_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Play shorter games"):
        write_dataset(tmp_path, "greedy", rounds=10_000, observation="planes")


def test_memory_does_not_grow_with_the_games(tmp_path, small):
    def peak(games):
        tracemalloc.start()
        write_dataset(tmp_path / str(games), "lowest", games)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(100) < 1.5 * peak(10)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143)])
def test_a_killed_command_leaves_whole_shards_and_goes_on(tmp_path, how, status):
    arguments = "dataset", "random", "--games=800", "--observation=planes", "--out", tmp_path
    with subprocess.Popen([NIMMT, *arguments]) as process:
        while not any(tmp_path.glob("shard*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(how)
    assert process.returncode == status
    games = pq.read_table([*tmp_path.glob("shard*")], columns=["game"])["game"].unique()
    assert len(games) in range(200, 800, 200)
    again = nimmt(*arguments)
    assert f"Found {len(games) // 200} of 4 shards" in again.stderr
    assert "from 800 games, in 4 shards" in again.stdout
    assert pq.read_table(tmp_path, columns=["game"])["game"].unique().to_pylist() == [*range(800)]


def test_the_command_takes_records_and_exports(tmp_path, minari_root):
    sample, out = SAMPLES / "two-ended-v1.jsonl", tmp_path / "data"
    assert "leave out agents" in nimmt("dataset", sample, "--games=5", "--out", out).stderr
    assert "nimmt/greedy-v0" in nimmt("dataset", sample, "--out", out, "--minari=x").stderr
    assert not out.exists()
    assert (
        "32 decisions from 1 game" in nimmt("dataset", sample, "--out", out, "--minari=x-v0").stdout
    )
    assert minari.load_dataset("x-v0").total_episodes == 3


def test_the_extra_is_named(tmp_path):
    code = "import sys; sys.modules['pyarrow'] = None; from nimmt_agents.cli import main; main()"
    command = sys.executable, "-c", code, "dataset", "greedy", "--out", tmp_path
    told = subprocess.run(command, capture_output=True, text=True).stderr
    assert told.startswith("Error: This needs pyarrow, of this project's `data` extra")


def test_minari_opens_an_episode_for_each_seat(tmp_path, small, minari_root):
    write_dataset(data := tmp_path / "data", ["greedy", "random"], 7, actions="card")
    (left := minari_root / ".nimmt.mixed-v0.part" / "draft" / "data").mkdir(
        parents=True
    )  # by a kill
    (left / "metadata.json").touch()
    export_minari(data, "nimmt/mixed-v0")
    assert [path.name for path in minari_root.iterdir()] == ["nimmt"]
    opened, rows = minari.load_dataset("nimmt/mixed-v0"), pd.read_parquet(data)
    assert (opened.total_episodes, opened.total_steps) == (28, len(rows))
    assert list(minari.list_local_datasets()) == ["nimmt/mixed-v0"]
    about = opened.storage.get_episode_metadata(range(28))
    for episode, notes, (key, own) in zip(
        opened, about, rows.groupby(["game", "seat"]), strict=True
    ):
        seen, masks = episode.observations["observation"], episode.observations["action_mask"]
        assert (seen == np.stack([*own["observation"], own["final_observation"].iloc[-1]])).all()
        assert (masks[:-1] == np.stack(own["mask"])).all()
        assert masks[-1].nonzero()[0].tolist() == [108]
        assert opened.observation_space.contains({"observation": seen[0], "action_mask": masks[0]})
        assert episode.actions.tolist() == own["action"].tolist()
        assert episode.rewards.sum() == own["return"].iloc[0]
        assert episode.terminations.tolist() == own["done"].tolist()
        assert notes["options"] == {"game": key[0], "seat": key[1], "agent": own["agent"].iloc[0]}
    for name, cause in [("nimmt/mixed-v0", "already has"), ("nimmt/mixed-v0/a-v0", "cannot hold")]:
        with pytest.raises(ValueError, match=cause):
            export_minari(data, name)


def test_only_a_whole_data_set_is_exported(tmp_path, small, minari_root):
    write_dataset(data := tmp_path / "data", "greedy", 7)
    content = bytearray((last := data / "shard-000001.parquet").read_bytes())
    content[2000] ^= 1
    last.write_bytes(content)
    with pytest.raises(ValueError, match="is damaged"):
        export_minari(data, "half-v0")
    last.unlink()
    with pytest.raises(ValueError, match="1 of 2 shards"):
        export_minari(data, "half-v0")
    assert not list(minari_root.iterdir())


def test_an_export_that_would_not_fit_is_refused(tmp_path, minari_root, monkeypatch):
    write_dataset(data := tmp_path / "data", "greedy", 20)
    size = sum(path.stat().st_size for path in export_minari(data, "a-v0").rglob("*"))
    usage = shutil.disk_usage(minari_root)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=size))
    with pytest.raises(ValueError, match="about 2 MB"):
        export_minari(data, "b-v0")


def test_a_data_set_of_version_1_opens_and_is_still_what_is_made(tmp_path, minari_root):
    old = shutil.copytree(SAMPLES / "dataset-v1", tmp_path / "old")
    for folder in (old, tmp_path / "new"):
        write_dataset(folder, ["greedy", "random"], 2, players=2, hand_size=3)
    assert pq.read_table(old).equals(pq.read_table(tmp_path / "new"), check_metadata=True)
    export_minari(old, "old-v0")
    assert minari.load_dataset("old-v0").total_episodes == 4
