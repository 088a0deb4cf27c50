"""Running a measurement, and printing its outcome, whole or interrupted, in the chosen form."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO

from nimmt_agents import Comparison, Ladder, Population, Result, Tournament
from nimmt_agents.cli import common
from nimmt_agents.evaluation import report, spreadsheets
from nimmt_agents.evaluation.results import stamp
from nimmt_env.plumbing import atomic, check_writable


@dataclass
class Output:
    as_json: bool
    markdown: bool
    plot: Path | None
    csv: Path | None = None

    def __post_init__(self) -> None:
        self._csv_only = self.csv == Path("-")
        if self.as_json + self.markdown + self._csv_only > 1:
            raise ValueError("Print one of --json, --markdown and --csv. --csv FILE.csv is free.")
        if self.plot and self.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError(f"Cannot tell the format of {self.plot}: use .png, .svg or .pdf.")
        self.plot = self.plot and check_writable(self.plot)
        self.csv = None if self._csv_only else self.csv and check_writable(self.csv)

    def show(self, measure: Callable[[], Any]) -> None:
        with reserved_stdout() as out:
            try:
                outcome = measure()
            except KeyboardInterrupt as error:
                if known := getattr(error, "so_far", None):
                    self._print(known, out, interrupted=True)
                when = ": these figures are of the games so far" if known else " before any result"
                print(f"Interrupted{when}.", file=sys.stderr)
                raise
            self._print(outcome, out, interrupted=False)
        if self.csv:
            with atomic(self.csv) as file:
                _write_csv(outcome, text := io.TextIOWrapper(file, "utf-8", newline=""))
                text.detach()
        if self.plot:
            with atomic(self.plot) as file:
                outcome.plot().savefig(file, format=self.plot.suffix[1:].lower())

    def _print(self, outcome: Any, out: TextIO, interrupted: bool) -> None:
        if self.as_json:
            data = _as_dict(outcome) | ({"interrupted": True} if interrupted else {})
            print(json.dumps(data, indent=2), file=out)
        elif self._csv_only:
            _write_csv(outcome, out)
        elif self.markdown:
            print("\n\n".join(sheet.markdown() for sheet in report.sheets(outcome)), file=out)
        else:
            console = common.console(file=out)
            console.width = console.width if console.is_terminal else 200  # so that no name folds
            console.print(*report.sheets(outcome))


def with_csv_target(words: Sequence[str]) -> list[str]:
    """`--csv` alone means standard output. Typer has no option whose value may be left out."""
    for word, after in pairwise(words):
        if word == "--csv" and after.lower().endswith((".txt", ".tsv", ".xlsx")):
            raise ValueError(f"Give --csv a file that ends in .csv, not {after}.")
    return [
        "--csv=-"
        if word == "--csv" and not (after == "-" or after.lower().endswith(".csv"))
        else word
        for word, after in zip(words, [*words[1:], ""], strict=False)
    ]


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """From now on all else goes to standard error: also what C code, or a bot at exit, prints."""
    out: Any = sys.stdout
    if sys.stdout is sys.__stdout__:
        out.flush()
        out = os.fdopen(os.dup(1), "w", encoding=out.encoding, errors="backslashreplace")
        os.dup2(2, 1)
    with redirect_stdout(sys.stderr):
        try:
            yield out
        finally:
            out.flush()


def _as_dict(outcome: Any) -> dict[str, Any]:
    if isinstance(outcome, tuple):
        return {**stamp("nimmt-partial"), "results": [result.to_dict() for result in outcome]}
    return outcome.to_dict()


def _write_csv(outcome: Any, file: TextIO) -> None:
    match outcome:
        case Ladder():
            return spreadsheets.write_standings(outcome, file)
        case Population():
            return spreadsheets.write_payoffs(outcome, file)
        case Result():
            outcome = [outcome]
        case Tournament():
            outcome = [result for row in outcome.matchups for result in row]
        case Comparison():
            outcome = [*outcome.a, *outcome.b]
    spreadsheets.write_games(outcome, file)
