"""Writing down the games of an engine as they are played."""

import json
import os
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase, State, fields_of
from nimmt_env.play.moves import meanings, word
from nimmt_env.play.tables import Tables
from nimmt_env.plumbing import Array, append_lines, check_writable, exclusive
from nimmt_env.records.lines import MAX_RECORD, VERSION, Entry, Source

Names = Callable[[int], Sequence[str]]
Sink = Callable[[int, str], object]
_LONGEST_NAME = 200  # so that the first line keeps within the limit


class Recorder:
    """An engine's Observer that calls `sink(table, text)` with each finished game's record.

    `names(table)` gives the players' names by seat. A game that is abandoned leaves no record.
    """

    def __init__(self, sink: Sink, names: Names | None = None) -> None:
        self._sink, self._names = sink, names
        self._games: dict[int, list[str]] = {}  # by table: the lines so far

    def dealt(self, engine: Engine, tables: Array) -> None:
        for table in np.flatnonzero(tables).tolist():
            deal = engine.position(table)
            opening = engine.state.round[table] == 0
            if opening and engine.rules.is_house_rule:
                _require_whole(engine, table, deal)
            if opening:
                self._games[table] = [json.dumps(self._header(engine.rules, table))]
            if not opening or not any(deal["scores"]):
                del deal["scores"]
            self._write(table, deal)

    def _header(self, rules: Rules, table: int) -> Entry:
        header: Entry = {"nimmt": VERSION, "rules": rules.to_dict(brief=True)}
        if self._names:
            header["names"] = [str(name)[-_LONGEST_NAME:] for name in self._names(table)]
        return header

    def moving(self, engine: Engine, actions: Array) -> None:
        state, wait = engine.state, engine.game.wait
        moving, meaning = actions != wait, meanings(engine.rules)
        of_a_card = np.array([place is not None for _, place in meaning])[actions]
        playing = of_a_card.all(axis=0) & (state.phase == Phase.PLAY)  # or each seat gets a line
        tables = np.flatnonzero(playing)
        places = np.array([place or 0 for _, place in meaning])[actions[:, tables]]
        cards = state.hands[np.arange(len(actions))[:, None], places, tables].T.tolist()
        for table, play, slots in zip(
            tables.tolist(), cards, actions.T[tables].tolist(), strict=True
        ):
            entry: Entry = {"play": play}
            for seat, slot in enumerate(slots):
                if slot > wait:
                    entry.setdefault(meaning[slot][0].kind, []).append(seat)
            self._write(table, entry)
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


def _require_whole(engine: Engine, table: int, deal: Entry) -> None:
    """A house rule may deal more than its position tells, and the record would be another game."""
    laid, state = engine.parse(deal), engine.state
    for name in sorted(fields_of(type(state)).keys() - fields_of(State).keys()):
        if not np.array_equal(getattr(laid, name)[..., 0], getattr(state, name)[..., table]):
            raise ValueError(
                f"Games of {engine.rules.variant} cannot be recorded: it deals {name!r}, which "
                "its positions leave out. Add that to its position_keys, read() and lay()."
            )


def recording_to(path: Source, names: Names | None = None) -> Recorder:
    """A Recorder that appends to a file. It holds no open file, so it can be copied or pickled."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"record must be a file's path, such as 'games.jsonl', but got {path!r}.")
    target = check_writable(path).absolute()
    start = _start_of(target)
    encoding = json.detect_encoding(start)
    if "utf-8" not in encoding or start.decode(encoding, "replace").lstrip()[:1] not in ("", "{"):
        raise ValueError(f"Cannot add to {target}: it holds no UTF-8 records. Name a new file.")
    return Recorder(partial(_append, target), names)


def _start_of(target: Path) -> bytes:
    """Also tries writing and locking: on a stand-in, if the file is yet to be made."""
    folder = target.resolve().parent
    try:
        with (
            target.open("r+b") if target.exists() else TemporaryFile(dir=folder) as file,
            exclusive(file),
        ):
            return file.read(4096)
    except OSError as error:
        advice = f"Cannot add to {target}: {error.strerror}. Choose another file or folder."
        raise OSError(error.errno, advice) from error


def record_games(tables: Tables, to: Source | Sink, names: Names | None = None) -> None:
    """Record the games at `tables`, which nobody has moved at yet, as each of them ends.

    `to` is a file to add them to, or a function of a table's index and its record's text.
    `names(table)` gives the players' names. Copies by `copy()` or by index are not recorded.
    """
    engine, state = tables._engine, tables._state
    if state.round.any() | state.played.any() | state.hands[..., state.phase == Phase.DRAFT].any():
        raise ValueError("These games have begun. Call record_games before the first step.")
    engine.observer = Recorder(to, names) if callable(to) else recording_to(to, names)
    engine.observer.dealt(engine, np.ones(len(tables), bool))


def _append(path: Path, table: int, text: str) -> None:
    """A Sink. It is no lambda, so that an env that records can be pickled."""
    append_lines(path, text.encode())
