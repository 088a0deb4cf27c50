"""The record files that the page has opened. They stay in memory until the server stops.

A file is only cut into games at first, since checking them all could take minutes. Each page of
its list is checked when it is asked for.
"""

import hashlib
import threading
from collections import OrderedDict
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from werkzeug.exceptions import NotFound

from nimmt_agents.defaults import best_reviewer
from nimmt_agents.evaluation.wording import describe
from nimmt_agents.web.frames import Json
from nimmt_env import Record, RecordError, read_records, seat_names
from nimmt_env.plumbing import open_text, plural

MAX_UPLOAD = 50 * 2**20  # bytes
TOO_LARGE = (
    "is over the page's limit of 50 MB. Cut out the games that you want, or use nimmt review."
)
MAX_FILES = 8
PAGE = 100  # games


class Upload:
    """Its games count from 1."""

    def __init__(self, name: str, data: bytes, variants: list[str]) -> None:
        self.name, self._variants = name, variants
        with TemporaryDirectory() as folder:
            (path := Path(folder, "upload")).write_bytes(data)
            with open_text(path, errors="replace") as file:
                self._games = _cut(file.readlines())
        self._checked = lru_cache(4)(self._check)
        if not self._games:
            raise ValueError(
                f"{name} holds no game. Choose a record, as a finished game downloads."
            )

    def first_good(self) -> int:
        page = self._page(1)
        for number, game in page.items():
            if isinstance(game, Record):
                return number
        raise ValueError(page[1])

    def record(self, number: int) -> Record:
        if isinstance(game := self._page(number)[number], str):
            raise ValueError(game)
        return game

    def listing(self, number: int) -> Json:
        """The page of this game. Its notice also tells of the file's end, where cuts are."""
        games, count = self._page(number), len(self._games)
        ranges = self._range(number), range(count, count + 1)
        faults = [fault for each in ranges for fault in self._checked(each)[1]]
        return {
            "name": self.name,
            "count": count,
            "games": [{"number": each} | _summary(game) for each, game in games.items()],
            "notice": f"{faults[0]} The good games are open." if faults else "",
        }

    def _range(self, number: int) -> range:
        count = len(self._games)
        if not 1 <= number <= count:
            raise ValueError(f"{self.name} holds {plural(count, 'game')}. Choose one of them.")
        first = number - (number - 1) % PAGE
        return range(first, min(first + PAGE, count + 1))

    def _page(self, number: int) -> dict[int, Record | str]:
        return self._checked(self._range(number))[0]

    def _check(self, numbers: range) -> tuple[dict[int, Record | str], list[RecordError]]:
        """Each game or why it is none, and all the faults, which may also lie between games."""
        lines, texts = zip(*(self._games[number - 1] for number in numbers), strict=True)
        faults: list[RecordError] = []

        def note(error: RecordError) -> None:
            faults.append(RecordError(self.name, error.line, error.fault))

        with TemporaryDirectory() as folder:  # blank lines stand in for the earlier games
            path, blank = Path(folder, "page"), "\n" * (lines[0] - 1)
            path.write_bytes("".join([blank, *texts]).encode())
            records = [*read_records(path, skip_bad=note, variant=self._variants)]
        games: dict[int, Record | str] = {}
        for number, first, text in zip(numbers, lines, texts, strict=True):
            end = first + text.removesuffix("\n").count("\n") + 1
            if record := next((each for each in records if first <= each.line < end), None):
                games[number] = self._on_offer(record)
            else:  # a game that is cut short is found out at the next one's first line
                within = (each for each in faults if first < each.line <= end)
                before = (each for each in reversed(faults) if each.line <= first)
                games[number] = str(next(within, None) or next(before))
        return games, faults

    def _on_offer(self, record: Record) -> Record | str:
        if (name := record.rules.variant) in self._variants:
            return record
        return f"{self.name} needs a house rule. Start nimmt web with --variant {name}."


def _cut(lines: list[str]) -> list[tuple[int, str]]:
    """The number of each game's first line, and its text."""
    headers = [index for index, line in enumerate(lines) if '"nimmt"' in line]
    edges = pairwise([0, *headers[1:], len(lines)])
    games = ((first + 1, "".join(lines[first:end])) for first, end in edges)
    return [(first, text) for first, text in games if text.replace("\ufeff", "").strip()]


def _summary(game: Record | str) -> Json:
    if isinstance(game, str):
        return {"fault": game}
    shown = seat_names(game.rules, game.names)[: game.rules.players]
    return {
        "outcome": game.outcome,
        "title": describe(game.rules),
        "names": shown,
        "players": game.names or shown,  # in full, and without a seat's number
        "variant": game.rules.variant,
        "reviewer": best_reviewer(game.rules),
    }


class Uploads:
    """By a digest, so that a file that is opened again has the address that it had."""

    def __init__(self, variants: list[str]) -> None:
        self._variants, self._lock = variants, threading.Lock()
        self._files: OrderedDict[str, Upload] = OrderedDict()

    def add(self, name: str, data: bytes) -> Json:
        key, upload = hashlib.sha256(data).hexdigest()[:24], Upload(name, data, self._variants)
        game = upload.first_good()
        with self._lock:
            self._files[key] = upload
            self._files.move_to_end(key)
            if len(self._files) > MAX_FILES:
                self._files.popitem(last=False)
        return {"file": key, "game": game}

    def __getitem__(self, key: str) -> Upload:
        with self._lock:
            if key in self._files:
                self._files.move_to_end(key)
                return self._files[key]
        raise NotFound(
            f"The server keeps the {MAX_FILES} latest files, until it stops, and no longer has "
            "this one. Open it again to come back to this place."
        )
