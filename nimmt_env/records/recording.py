"""Writing down the games of an engine as they are played."""

import codecs
import json
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from nimmt_env.engine.branchless import Array
from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase
from nimmt_env.play.moves import word
from nimmt_env.plumbing.files import check_writable
from nimmt_env.records.lines import MAX_RECORD, VERSION, Entry, Source

Names = Callable[[int], Sequence[str]]
_DEFAULTS = asdict(Rules())
_LONGEST_NAME = 200  # so that the first line keeps within the limit


class Recorder:
    """An engine's Observer that calls `sink(table, text)` with each finished game's record.

    `names(table)` gives the players' names by seat. A game that is abandoned leaves no record.
    """

    def __init__(self, sink: Callable[[int, str], object], names: Names | None = None) -> None:
        self._sink, self._names = sink, names
        self._games: dict[int, list[str]] = {}  # by table: the lines so far

    def dealt(self, engine: Engine, tables: Array) -> None:
        for table in np.flatnonzero(tables).tolist():
            deal = engine.position(table)
            opening = engine.state.round[table] == 0
            if opening:
                self._games[table] = [json.dumps(self._header(engine.rules, table))]
            if not opening or not any(deal["scores"]):
                del deal["scores"]
            self._write(table, deal)

    def _header(self, rules: Rules, table: int) -> Entry:
        changed = {key: value for key, value in asdict(rules).items() if value != _DEFAULTS[key]}
        header: Entry = {"nimmt": VERSION, "rules": {"players": rules.players} | changed}
        if self._names:
            header["names"] = [str(name)[-_LONGEST_NAME:] for name in self._names(table)]
        return header

    def moving(self, engine: Engine, actions: Array) -> None:
        state, wait = engine.state, engine.game.wait
        moving = actions != wait
        playing = moving[0] & (state.phase == Phase.PLAY)
        tables = np.flatnonzero(playing)
        flips = actions[:, tables] > wait
        slots = actions[:, tables] % (wait + 1)
        cards = state.hands[np.arange(len(actions))[:, None], slots, tables]
        for table, play, flip in zip(
            tables.tolist(), cards.T.tolist(), flips.T.tolist(), strict=True
        ):
            flipping = [seat for seat, flipped in enumerate(flip) if flipped]
            self._write(table, {"play": play} | ({"flip": flipping} if flipping else {}))
        for seat, table in np.argwhere(moving & ~playing).tolist():
            kind, value = word(state, table, seat, actions[seat, table])
            self._write(table, {"seat": seat, kind: value})

    def finished(self, engine: Engine, tables: Array) -> None:
        for table in np.flatnonzero(tables).tolist():
            self._write(table, {"final": engine.state.scores[:, table].tolist()})
            lines = self._games.pop(table, [])
            if sum(map(len, lines)) > MAX_RECORD:
                warnings.warn(
                    f"A game was not recorded: it takes over {MAX_RECORD:,} characters. "
                    "Play fewer rounds per game.",
                    stacklevel=2,
                )
            elif lines:
                self._sink(table, "\n".join(lines) + "\n")

    def _write(self, table: int, entry: Entry) -> None:
        if table in self._games:  # and not a game that began before the recording did
            self._games[table].append(json.dumps(entry))


def recording_to(path: Source, names: Names | None = None) -> Recorder:
    """A Recorder that appends to a file. It holds no open file, so it can be copied or pickled."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"record must be a file's path, such as 'games.jsonl', but got {path!r}.")
    target = check_writable(path).absolute()
    with target.open("a+b") as file:
        file.seek(0)
        if file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()[:1] not in (b"", b"{"):
            raise ValueError(f"Cannot add to {target}: it holds no UTF-8 records. Name a new file.")
    return Recorder(partial(_append, target), names)


def _append(path: Path, table: int, text: str) -> None:
    """One write per game, so that processes can share a file. A cut last line is closed first."""
    with path.open("a+b") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        cut = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * cut + text.encode())
