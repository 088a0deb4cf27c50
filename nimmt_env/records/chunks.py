"""Cutting a record file into a chunk for each game, and those into batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nimmt_env.records import lines
from nimmt_env.records.lines import MAX_RECORD, Entry, Source

_BATCH = 256 * 1024  # characters: some hundred rounds


class Line(NamedTuple):
    number: int
    size: int
    entry: Entry | str  # or why it is none


@dataclass
class GameChunk:
    """The lines from one header to the next, less those that follow a certain fault."""

    lines: list[Line] = field(default_factory=list)
    size: int = 0
    end: int = 0  # the number of the next header, or else of the file's last line


def batches(path: Source) -> Iterator[list[GameChunk]]:
    batch: list[GameChunk] = []
    size = 0
    for chunk in _chunks(path):
        batch.append(chunk)
        if (size := size + chunk.size) >= _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _chunks(path: Source) -> Iterator[GameChunk]:
    chunk, skipping = GameChunk(), False
    for number, text in lines.numbered_lines(path):
        try:
            entry: Entry | str = lines.parse(text)
        except ValueError as fault:
            entry = str(fault)
        chunk.end, header = number, not isinstance(entry, str) and "nimmt" in entry
        if header:
            if chunk.lines:
                yield chunk
            chunk, skipping = GameChunk(end=number), False
        if skipping:
            continue
        stray = not (header or chunk.lines)
        chunk.lines.append(Line(number, len(text), entry))
        chunk.size += len(text)
        if stray or isinstance(entry, str) or chunk.size - chunk.lines[0].size > MAX_RECORD:
            chunk.size = _BATCH  # so that the fault is told without reading on
            yield chunk
            chunk, skipping = GameChunk(), True
    if chunk.lines:
        yield chunk
