"""The folder of `--out`: a run's plan in `arena.json`, and a file for each finished block."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_agents.evaluation.blocks import Block, Played
from nimmt_agents.evaluation.contestant import Conduct
from nimmt_agents.evaluation.entries import Entry
from nimmt_agents.evaluation.fingerprints import fingerprint
from nimmt_agents.neural.npz import read_arrays, write_arrays
from nimmt_env.plumbing import atomic

VERSION = 1
_PLAN, _BLOCK = "nimmt-arena", "nimmt-block"


class Saved:
    """It refuses a folder that holds any other run, so that no table mixes two."""

    def __init__(
        self, folder: Path, entries: Sequence[Entry], blocks: Sequence[Block], recording: bool
    ) -> None:
        self._folder, path = folder, folder / "arena.json"
        plan = json.loads(json.dumps(_plan(entries, blocks, recording)))
        if path.exists():
            _require_same(path, plan)
        elif folder.exists() and not folder.is_dir():
            raise ValueError(f"{folder} is a file. Name a folder to save the run in.")
        else:
            folder.mkdir(parents=True, exist_ok=True)
            with atomic(path) as file:
                stored = {"format": _PLAN, "version": VERSION, **plan}
                file.write(json.dumps(stored, indent=2).encode())
        self._mark = hashlib.sha256(json.dumps(_stored(path), sort_keys=True).encode()).hexdigest()

    def write(self, index: int, played: Played) -> None:
        conduct = {number: asdict(each) for number, each in played.conduct.items()}
        arrays = {"seats": played.seats, "records": np.frombuffer(played.records.encode(), "u1")}
        header = {"plan": self._mark, "block": index, "conduct": conduct}
        write_arrays(self._path(index), _BLOCK, VERSION, header, arrays)

    def read(self, index: int) -> Played | None:
        """None for a block that is missing, damaged or another run's: it is played again."""
        try:
            header, arrays = read_arrays(self._path(index), _BLOCK, VERSION)
        except (FileNotFoundError, ValueError):
            return None
        if (header["plan"], header["block"]) != (self._mark, index):
            return None
        conduct = {int(number): Conduct(**each) for number, each in header["conduct"].items()}
        return Played(arrays["seats"], conduct, arrays["records"].tobytes().decode())

    def began(self, record: Path) -> bool:
        """Does this file hold the games of the first blocks, and nothing else?"""
        with record.open("rb") as file:
            index = 0
            while file.peek(1):
                played, index = self.read(index), index + 1
                if not played or file.read(len(text := played.records.encode())) != text:
                    return False
        return True

    def _path(self, index: int) -> Path:
        return self._folder / f"block-{index:06}.npz"


def _plan(entries: Sequence[Entry], blocks: Sequence[Block], recording: bool) -> dict[str, Any]:
    schedule = hashlib.sha256()
    for block in blocks:
        seating = None if block.seating is None else block.seating.tolist()
        facts = [[entry.number for entry in block.entries], block.seed, block.first, block.games]
        schedule.update(json.dumps([*facts, block.stream, seating]).encode())
    return {
        "agents": [entry.name for entry in entries],
        "agents' files": [fingerprint(entry.digests) for entry in entries],
        "rules": asdict(blocks[0].rules),
        "seed": blocks[0].seed,
        **asdict(entries[0].conditions),
        "record": recording,
        "games": sum(block.games for block in blocks),
        "schedule": schedule.hexdigest(),
    }


def _stored(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        later = stored["format"] == _PLAN and stored["version"] > VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}). Save the run in a new folder.") from error
    if later:
        raise ValueError(f"{path} has the later version {stored['version']}. Upgrade nimmt-env.")
    return stored


def _require_same(path: Path, plan: dict[str, Any]) -> None:
    stored = _stored(path)
    for key, value in plan.items():
        if stored.get(key) != value:
            there, detail = stored.get(key), ""
            if key == "agents' files" and isinstance(there, list):
                rows = zip(plan["agents"], there, value, strict=False)
                detail = f" ({', '.join(name for name, old, new in rows if old != new)})"
            elif key != "schedule":
                detail = f" ({there} there, {value} here)"
            raise ValueError(
                f"{path.parent} holds another run, which differs in its {key}{detail}. "
                "Repeat that run's command to go on with it, or name a new folder."
            )
