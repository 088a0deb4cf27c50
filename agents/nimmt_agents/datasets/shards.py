"""A data set's folder. Every shard carries the plan of the whole, and is written whole or not."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nimmt_agents.datasets.decisions import decisions
from nimmt_agents.datasets.encodings import Encodings
from nimmt_agents.datasets.sources import Source
from nimmt_agents.evaluation.entries import Entry
from nimmt_agents.evaluation.progress import Meter
from nimmt_agents.resuming.folder import ResumableFolder
from nimmt_env.plumbing import Array, atomic, contents, require_version, whole

FORMAT, VERSION = "nimmt-dataset", 1
# It is no Parquet file, so that a reader of the folder stops at it and shows its name.
_UNFINISHED = "UNFINISHED-repeat-the-command.parquet"
Plan = dict[str, Any]


def _resumable(path: Path) -> ResumableFolder:
    return ResumableFolder(path, "data set", "writing a data set", ["*.parquet"])


def _planned(folder: Path, plan: Plan) -> dict[Path, range]:
    """Each shard, and the numbers of its games."""
    games, size = range(plan["games"]), plan["games_per_shard"]
    return {
        folder / f"shard-{n:06}.parquet": games[first:][:size]
        for n, first in enumerate(games[::size])
    }


def fill(
    path: Path,
    source: Plan,
    encodings: Encodings,
    games: Source,
    progress: bool,
    entries: Sequence[Entry] = (),
) -> tuple[int, int]:
    """Write the shards that the folder lacks. Returns the numbers of its shards and decisions."""
    sizes = {"games_per_shard": encodings.games_per_shard()}
    plan = {"format": FORMAT, "version": VERSION, **encodings.describe(), **source, **sizes}
    shards, folder = _planned(path, plan), _resumable(path)
    repeatable = encodings.named and all(entry.reloads for entry in entries)

    def replays() -> bool:
        with games(shards[first := min(rows)]) as each:
            again = decisions(each, encodings, Meter(0, shown=False))
        return np.array_equal(again["action"].to_numpy(), read_columns(first)["action"])

    _written(folder, plan, repeatable)  # so that another's folder gets no lock file
    with folder, Meter(plan["games"], progress) as meter:
        if rows := _written(folder, plan, repeatable):
            meter.say(f"Found {len(rows):,} of {len(shards):,} shards in {path}.")
            plan = _read_plan(min(rows))[0]
        if entries and repeatable:
            folder.require_agents(entries, encodings.rules, bool(rows), replays)
        if len(rows) < len(shards):
            with atomic(path / _UNFINISHED) as file:
                file.write(b"This data set lacks shards. Repeat the command that began it.\n")
        for shard, numbers in shards.items():
            if missing := shard not in rows:
                with games(numbers) as each:
                    table = decisions(each, encodings, meter)
                folder.save()
                rows[shard] = _write(shard, table, plan | {"first_game": numbers.start})
            meter.advance(len(numbers), played=missing)
        (path / _UNFINISHED).unlink(missing_ok=True)
    return len(rows), sum(rows.values())


def _write(path: Path, table: pa.Table, metadata: Plan) -> int:
    packed = pa.BufferOutputStream()
    pq.write_table(
        table.replace_schema_metadata({"nimmt": json.dumps(metadata)}),
        packed,
        compression="zstd",
        write_statistics=[field.name for field in table.schema if not field.type.num_fields],
        write_page_checksum=True,
    )
    with atomic(path) as file:
        file.write(packed.getvalue())
    return len(table)


def _read_plan(path: Path) -> tuple[Plan, int, int]:
    """The plan in a shard, the number of its first game, and its number of rows."""
    try:
        footer = pq.read_metadata(path)
        plan = json.loads((footer.metadata or {})[b"nimmt"])
        version, first = whole("version", plan["version"], 1), plan.pop("first_game", None)
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise _damaged(path) from error
    require_version(path, version, VERSION)
    return plan, first, footer.num_rows


def finished(folder: Path) -> tuple[Plan, dict[Path, range], int]:
    """The plan, the shards and the number of decisions of a data set that lacks no shard."""
    if not (paths := sorted((folder := folder.absolute()).glob("shard-*.parquet"))):
        raise ValueError(f"There is no data set in {folder}. Make one with nimmt dataset.")
    plan = _read_plan(paths[0])[0]
    shards, present = _planned(folder, plan), _check(_resumable(folder), plan)
    if len(present) < len(shards):
        raise ValueError(
            f"{folder} holds {len(present):,} of {len(shards):,} shards. Repeat the command that "
            "made it, to write the others."
        )
    return plan, shards, sum(present.values())


def read_columns(path: Path) -> dict[str, Array]:
    """A list column has a line for each row at which it is not null."""
    try:
        table = pq.read_table(path, page_checksum_verification=True)
    except (OSError, ValueError) as error:
        raise _damaged(path) from error
    columns = {}
    for name in table.column_names:
        values = table[name].combine_chunks()
        if values.type.num_fields:
            lines = len(values) - values.null_count
            flat = values.flatten().to_numpy(zero_copy_only=False)
            columns[name] = flat.reshape(lines, len(flat) // max(lines, 1))
        else:
            columns[name] = values.to_numpy(zero_copy_only=False)
    return columns


def _damaged(path: Path) -> ValueError:
    return ValueError(
        f"{path} is damaged, or is no shard of a data set. Move it away, and repeat the command "
        "that made the data set."
    )


def _written(folder: ResumableFolder, plan: Plan, repeatable: bool) -> dict[Path, int]:
    rows = _check(folder, plan) if folder.path.exists() else {}
    if rows and not repeatable:
        raise ValueError(
            f"{folder.path} already holds shards, and there is no telling whether a live object is "
            "the one that made them. Name a new folder. To go on in one, give names and specs only."
        )
    return rows


def _check(folder: ResumableFolder, plan: Plan) -> dict[Path, int]:
    """The rows of each shard in the folder, which may hold nothing but those of this plan."""
    shards, rows = _planned(folder.path, plan), {}
    for path in (path for path in contents(folder.path) if path.name != _UNFINISHED):
        if not path.match("shard-*.parquet"):
            raise ValueError(
                f"{folder.path} holds {path.name}, which is no shard. A data set needs a folder to "
                "itself: name another, or move that away."
            )
        stored, first, rows[path] = _read_plan(path)
        folder.require_plan(stored, {key: plan[key] for key in plan if key != "agent_files"})
        if path not in shards or shards[path].start != first:
            raise ValueError(f"{path} has been renamed or copied. Move it away.")
    return rows
