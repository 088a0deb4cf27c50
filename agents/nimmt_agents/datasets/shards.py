"""A data set's folder. Every shard carries the plan of the whole, and is written whole or not."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nimmt_agents.datasets.decisions import decisions
from nimmt_agents.datasets.encodings import Encodings
from nimmt_agents.datasets.sources import Games
from nimmt_agents.evaluation.progress import Meter
from nimmt_env.plumbing import Array, atomic, contents, locked, remove_drafts

FORMAT, VERSION = "nimmt-dataset", 1
Plan = dict[str, Any]


def _planned(folder: Path, plan: Plan) -> dict[Path, range]:
    """Each shard, and the numbers of its games."""
    games, size = range(plan["games"]), plan["games_per_shard"]
    return {
        folder / f"shard-{n:06}.parquet": games[first:][:size]
        for n, first in enumerate(games[::size])
    }


def fill(
    folder: Path,
    source: Plan,
    encodings: Encodings,
    games: Callable[[range], Games],
    repeatable: bool,
    progress: bool,
) -> tuple[int, int]:
    """Write the shards that the folder lacks. Returns the numbers of its shards and decisions."""
    sizes = {"games_per_shard": encodings.games_per_shard()}
    plan = {"format": FORMAT, "version": VERSION, **encodings.describe(), **source, **sizes}
    shards = _planned(folder, plan)
    _written(folder, plan, repeatable)  # so that another's folder gets no lock file
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder, "writing a data set"), Meter(plan["games"], progress) as meter:
        if rows := _written(folder, plan, repeatable):
            meter.say(f"Found {len(rows):,} of {len(shards):,} shards in {folder}.")
        remove_drafts(folder, "shard-*.parquet")
        for path, numbers in shards.items():
            if missing := path not in rows:
                own = plan | {"first_game": numbers.start}
                rows[path] = _write(path, decisions(games(numbers), encodings, meter), own)
            meter.advance(len(numbers), played=missing)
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
        later, first = plan["version"] > VERSION, plan.pop("first_game", None)
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise _damaged(path) from error
    if later:
        raise ValueError(f"{path} has the later version {plan['version']}. Upgrade nimmt-env.")
    return plan, first, footer.num_rows


def finished(folder: Path) -> tuple[Plan, dict[Path, range], int]:
    """The plan, the shards and the number of decisions of a data set that lacks no shard."""
    if not (paths := sorted(folder.glob("shard-*.parquet"))):
        raise ValueError(f"There is no data set in {folder}. Make one with nimmt dataset.")
    plan = _read_plan(paths[0])[0]
    shards, present = _planned(folder, plan), _check(folder, plan)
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


def _written(folder: Path, plan: Plan, repeatable: bool) -> dict[Path, int]:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the data set.")
    rows = _check(folder, plan) if folder.exists() else {}
    if rows and not repeatable:
        raise ValueError(
            f"{folder} already holds shards, and there is no telling whether a live object is the "
            "one that made them. Name a new folder. To go on in one, give names and specs only."
        )
    return rows


def _check(folder: Path, plan: Plan) -> dict[Path, int]:
    """The rows of each shard in the folder, which may hold nothing but those of this plan."""
    shards, rows = _planned(folder, plan), {}
    for path in contents(folder):
        if not path.match("shard-*.parquet"):
            raise ValueError(
                f"{folder} holds {path.name}, which is no shard. A data set needs a folder to "
                "itself: name another, or move that away."
            )
        stored, first, rows[path] = _read_plan(path)
        for key in (key for key in plan if stored.get(key) != plan[key]):
            raise ValueError(
                f"{folder} holds another data set, which differs in its {key} "
                f"({_difference(stored.get(key), plan[key])}). Repeat the command that made it, "
                "or name a new folder."
            )
        if path not in shards or shards[path].start != first:
            raise ValueError(f"{path} has been renamed or copied. Move it away.")
    return rows


def _difference(there: Any, here: Any) -> str:
    if isinstance(there, dict) and isinstance(here, dict):
        key = next(key for key in {**here, **there} if there.get(key) != here.get(key))
        return f"{key}: {_difference(there.get(key), here.get(key))}"
    return f"{there} there, {here} here"
