"""Cutting a record file into passages, one for each game, and those into batches."""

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
class Passage:
    """The lines from one header to the next, less those that follow a certain fault."""

    lines: list[Line] = field(default_factory=list)
    size: int = 0
    end: int = 0  # the number of the next header, or else of the file's last line


def batches(path: Source) -> Iterator[list[Passage]]:
    batch: list[Passage] = []
    size = 0
    for passage in _passages(path):
        batch.append(passage)
        if (size := size + passage.size) >= _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _passages(path: Source) -> Iterator[Passage]:
    passage, skipping = Passage(), False
    for number, text in lines.numbered_lines(path):
        try:
            entry: Entry | str = lines.parse(text)
        except ValueError as fault:
            entry = str(fault)
        passage.end, header = number, not isinstance(entry, str) and "nimmt" in entry
        if header:
            if passage.lines:
                yield passage
            passage, skipping = Passage(end=number), False
        if skipping:
            continue
        stray = not (header or passage.lines)
        passage.lines.append(Line(number, len(text), entry))
        passage.size += len(text)
        if stray or isinstance(entry, str) or passage.size - passage.lines[0].size > MAX_RECORD:
            passage.size = _BATCH  # so that the fault is told without reading on
            yield passage
            passage, skipping = Passage(), True
    if passage.lines:
        yield passage
