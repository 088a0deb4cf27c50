"""Reading records back. A batch of games is checked at the tables of one engine, in step."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from nimmt_env.backends import make_engine
from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.records.checking import Game, Header, RulesReader, read_header, rules_reader
from nimmt_env.records.chunks import GameChunk, Line, batches
from nimmt_env.records.lines import Entry, RecordError, Source
from nimmt_env.records.record import Record

T = TypeVar("T")
Found = Record | RecordError
SkipBad = bool | Callable[[RecordError], object]


def read_records(
    path: Source, *, skip_bad: SkipBad = False, variant: Any = None
) -> Iterator[Record]:
    """The games in a file, in order.

    A bad game raises RecordError when it is reached. With `skip_bad` it is a warning instead,
    or if that is a function, it is called with the error.
    A game under a house rule needs that rule: as `variant`, or in a list there, or loaded before.
    """
    with closing(read_batches(path, variant)) as found:  # or an error would keep the file open
        yield from without_errors(chain.from_iterable(found), skip_bad)


def without_errors(found: Iterable[T | RecordError], skip_bad: SkipBad) -> Iterator[T]:
    for each in found:
        if not isinstance(each, RecordError):
            yield each
        elif callable(skip_bad):
            skip_bad(each)
        elif skip_bad:
            warnings.warn(f"Skipped a game. {each}", stacklevel=3)
        else:
            raise each from None


def read_batches(path: Source, variant: Any) -> Generator[list[Found], None, None]:
    """The games and the faults of a file, in order."""
    read_rules = rules_reader(variant)
    for chunks in batches(path):
        readers = [_ChunkReader(path, chunk) for chunk in chunks]
        alike: dict[Rules, list[tuple[_ChunkReader, Header]]] = defaultdict(list)
        for reader in readers:
            if header := reader.header(read_rules):
                alike[header.rules].append((reader, header))
        for rules, group in alike.items():
            engine = make_engine(rules, len(group), "numpy")
            games = [r.moves(Game(header, engine, t)) for t, (r, header) in enumerate(group)]
            _play(engine, games)
        yield [each for reader in readers for each in reader.found]


def _play(engine: Engine, games: list[Iterator[list[int]]]) -> None:
    tables = list(range(len(games)))
    while moves := {table: move for table in tables if (move := next(games[table], None))}:
        tables = list(moves)
        actions = np.zeros((engine.size, engine.rules.players), np.uint8)
        idle = np.ones(engine.size, bool)
        actions[tables], idle[tables] = list(moves.values()), False
        engine.step(actions, idle)


class _ChunkReader:
    """What a chunk holds: a game, a fault, or a game and then a stray line's fault."""

    def __init__(self, path: Source, chunk: GameChunk) -> None:
        self.found: list[Found] = []
        self._path, self._chunk, self._number = path, chunk, 0

    def header(self, read_rules: RulesReader) -> Header | None:
        with self._noting_faults():
            return read_header(self._entry(self._chunk.lines[0]), self._number, read_rules)
        return None

    def moves(self, game: Game) -> Iterator[list[int]]:
        """Each must have been made at the game's table before the next is asked for."""
        with self._noting_faults():
            for line in self._chunk.lines[1:]:
                if actions := game.follow(self._entry(line), line.size):
                    yield actions
                elif game.record:
                    self.found.append(game.record)
            if not game.record:
                self._number = self._chunk.end
                raise ValueError(game.cut_short())

    def _entry(self, line: Line) -> Entry:
        self._number = line.number
        if isinstance(line.entry, str):
            raise ValueError(line.entry)
        return line.entry

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as fault:
            self.found.append(RecordError(self._path, self._number, str(fault)))
