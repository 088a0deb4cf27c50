"""The lines of a record file: the format's version and limits, and each line as a JSON object."""

import json
import os
from collections.abc import Iterator
from typing import Any

from nimmt_env.plumbing import open_text, printable

VERSION = 1
MAX_LINE = 64 * 1024  # characters
MAX_RECORD = 16 * 1024 * 1024  # characters, without line ends and blank lines

Entry = dict[str, Any]
Source = str | os.PathLike[str]


class RecordError(ValueError):
    """A record is cut short, malformed or against the rules. `line` counts from 1."""

    def __init__(self, path: Source, line: int, fault: str) -> None:
        super().__init__(path, line, fault)
        self.path, self.line, self.fault = path, line, fault

    def __str__(self) -> str:
        fault = self.fault  # it may quote a long value, between the cause and the remedy
        fault = fault if len(fault) <= 600 else f"{fault[:200]} ... {fault[-300:]}"
        return printable(f"{os.fspath(self.path)}, line {self.line}: {fault}")


def numbered_lines(path: Source) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. Of one that is too long, only enough to tell is kept."""
    with open_text(path, errors="replace") as file:
        number = 0
        while text := file.readline(MAX_LINE + 1):
            number += 1
            if len(text.removesuffix("\n")) > MAX_LINE:
                yield number, text
                while text and not text.endswith("\n"):
                    text = file.readline(MAX_LINE)
            elif text := text.lstrip("\ufeff").strip():  # joined files have a mark in the middle
                yield number, text


def parse(text: str) -> Entry:
    if "\ufffd" in text or "\0" in text:
        raise ValueError("This is not UTF-8 text. Unpack the file, or save it as UTF-8.")
    if len(text) > MAX_LINE:
        raise ValueError(f"The line has over {MAX_LINE:,} characters. Write one move per line.")
    try:
        entry = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"The line is cut short or is not JSON ({error.msg}: column {error.colno}). "
            "Write one whole object per line, with double quotes, or remove this game."
        ) from None
    except RecursionError:
        entry = None
    if not isinstance(entry, dict):
        raise ValueError('Each line must be one plain JSON object, such as {"play": [14, 61]}.')
    return entry


def _number(text: str) -> float:
    """Tables and data frames write 14 as 14.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _each_key_once(pairs: list[tuple[str, Any]]) -> Entry:
    entry: Entry = {}
    for key, value in pairs:
        if key in entry:
            raise ValueError(f"The key {key!r} appears twice. Keep one.")
        entry[key] = value
    return entry


_DECODER = json.JSONDecoder(object_pairs_hook=_each_key_once, parse_float=_number)
