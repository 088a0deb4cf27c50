"""The folder of `--out`: a run's plan in `arena.json`, and a file for each finished block."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_agents.evaluation.blocks import Block, Played
from nimmt_agents.evaluation.entries import Entry
from nimmt_agents.evaluation.supervisor import Conduct
from nimmt_agents.external.isolated import Hosts
from nimmt_agents.networks.npz import read_arrays, write_arrays
from nimmt_agents.resuming.folder import ResumableFolder, read_json
from nimmt_agents.resuming.probes import house_rule
from nimmt_env.plumbing import atomic

VERSION = 2
_PLAN, _BLOCK, _PLAN_FILE = "nimmt-arena", "nimmt-block", "arena.json"


def resumable(folder: Path) -> ResumableFolder:
    return ResumableFolder(folder, "run", "playing", [_PLAN_FILE, "block-*.npz"])


class Saved:
    """It refuses a folder that holds any other run, so that no table mixes two."""

    def __init__(
        self,
        folder: ResumableFolder,
        entries: Sequence[Entry],
        blocks: Sequence[Block],
        recording: bool,
        hosts: Hosts,
    ) -> None:
        self._folder, self._blocks, self._hosts = folder, blocks, hosts
        plan = json.loads(json.dumps(_plan(entries, blocks, recording)))
        if not (path := folder.path / _PLAN_FILE).exists():
            with atomic(path) as file:
                stored = {"format": _PLAN, "version": VERSION, **plan}
                file.write(json.dumps(stored, indent=2).encode())
        folder.require_plan(stored := _stored(path), plan)
        self._mark = _digest(stored)
        begun = any(folder.path.glob("block-*.npz"))
        folder.require_agents(entries, blocks[0].rules, begun, self._replays, hosts)

    def write(self, index: int, block: Block, retired: Collection[int], played: Played) -> None:
        self._folder.save()
        conduct = {number: asdict(each) for number, each in played.conduct.items()}
        records = np.frombuffer(played.records.encode(), "u1")
        arrays = {"seats": played.seats, "records": records, "hashes": played.hashes}
        header = {"plan": self._mark, "block": index, "job": _job(block, retired)}
        write_arrays(self._path(index), _BLOCK, VERSION, header | {"conduct": conduct}, arrays)

    def read(self, index: int, block: Block, retired: Collection[int]) -> Played | None:
        """None for a block that is missing, damaged or another's: it is played again."""
        job, played = self._read(index)
        if job is None:  # version 1 never changed its schedule
            return played if block in self._blocks[index : index + 1] else None
        return played if job == _job(block, retired) else None

    def began(self, record: Path) -> bool:
        """Does this file hold the games of the first blocks, and nothing else?"""
        with record.open("rb") as file:
            index = 0
            while file.peek(1):
                played, index = self._read(index)[1], index + 1
                if not played or file.read(len(text := played.records.encode())) != text:
                    return False
        return True

    def _read(self, index: int) -> tuple[str | None, Played | None]:
        try:
            header, arrays = read_arrays(self._path(index), _BLOCK, VERSION)
        except (FileNotFoundError, ValueError):
            return None, None
        if (header["plan"], header["block"]) != (self._mark, index):
            return None, None
        conduct = {int(number): Conduct(**each) for number, each in header["conduct"].items()}
        records, hashes = arrays["records"].tobytes().decode(), arrays.get("hashes", np.zeros(0))
        return header.get("job"), Played(arrays["seats"], conduct, records, hashes)

    def _replays(self) -> bool:
        """Play again the first saved block of each agent."""
        checked: set[str | None] = set()
        for index, block in enumerate(self._blocks):
            specs = {entry.spec for entry in block.entries}
            if specs - checked and (saved := self._read(index)[1]):
                checked |= specs
                retired = {entry.number for entry in block.entries if not entry.admitted}
                if not np.array_equal(saved.seats, block.play(self._hosts, retired, False).seats):
                    return False
        return True

    def _path(self, index: int) -> Path:
        return self._folder.path / f"block-{index:06}.npz"


def default_seed(folder: Path | None, seed: int) -> int:
    """A folder of version 1 may have been begun with its release's default, which was 0."""
    stored = _stored(path) if folder and (path := folder / _PLAN_FILE).is_file() else {}
    return 0 if (stored.get("version"), stored.get("seed")) == (1, 0) else seed


def _plan(entries: Sequence[Entry], blocks: Sequence[Block], recording: bool) -> dict[str, Any]:
    schedule = hashlib.sha256()
    for block in blocks:
        schedule.update(json.dumps(_facts(block)).encode())
    return {
        "agents": [entry.name for entry in entries],
        "rules": blocks[0].rules.to_dict(),
        **house_rule(blocks[0].rules),
        "seed": blocks[0].seed,
        **asdict(entries[0].conditions),
        "record": recording,
        "games": sum(block.games for block in blocks),
        "schedule": schedule.hexdigest(),
    }


def _facts(block: Block) -> list[Any]:
    seating = None if block.seating is None else block.seating.tolist()
    numbers = [entry.number for entry in block.entries]
    return [numbers, block.seed, block.first, block.games, block.stream, seating, *block.pools]


def _job(block: Block, retired: Collection[int]) -> str:
    return _digest([_facts(block), sorted(retired)])


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def _stored(path: Path) -> dict[str, Any]:
    return read_json(path, VERSION, "Save the run in a new folder.")
