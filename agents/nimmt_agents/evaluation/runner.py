"""What every kind of run shares: entering agents, and getting their blocks played in order."""

import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, chdir, closing
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

from nimmt_agents.evaluation.blocks import Block, Played
from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.contestant import Conduct
from nimmt_agents.evaluation.entries import Entry, Spec
from nimmt_agents.evaluation.progress import Meter
from nimmt_agents.evaluation.saved import Saved
from nimmt_agents.evaluation.workers import Workers
from nimmt_agents.external.isolated import Hosts
from nimmt_env import AgentError, Lineup, Rules
from nimmt_env.plumbing import atomic, check_writable, listed, once_each, revised, whole

File = str | os.PathLike[str]
Part = TypeVar("Part")
Outcome = TypeVar("Outcome")
_CONDITIONS = [field.name for field in fields(Conditions)]
_OPTIONS = ("opponents", "deals", "seed", "rules", "workers", "ray", "record", "out", "progress")


class Runner:
    """One run. Its keywords are those of `evaluate`, and leaving it ends all that it started."""

    def __init__(
        self,
        seed: int,
        *,
        rules: Rules | None = None,
        workers: int = 1,
        ray: str | None = None,
        record: File | None = None,
        out: File | None = None,
        progress: bool = False,
        **more: Any,
    ) -> None:
        self.conditions = Conditions(**{key: more.pop(key) for key in _CONDITIONS if key in more})
        self.rules = revised(Rules, rules, more, [*_OPTIONS, *_CONDITIONS])
        self.seed = whole("seed", seed, 0)
        self.conduct: list[Conduct] = []  # by the entry's number
        self.interrupted = False
        self._entries: list[Entry] = []
        self._workers, self._progress = Workers(workers, ray), progress
        self._record, self._out = (None if p is None else Path(p).absolute() for p in (record, out))
        self._lineup, self._hosts, self._folder = Lineup(), Hosts(), Path.cwd()

    @classmethod
    def unrotated(cls, seed: int, options: dict[str, Any]) -> Self:
        if options.pop("rotate", False):
            raise ValueError("Here every game has a deal of its own. Leave out rotate=True.")
        return cls(seed, rotate=False, **options)

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stack.enter_context(chdir(self._folder))  # a bot may go elsewhere
        self._stack.callback(self._hosts.close)
        self._stack.enter_context(self._lineup)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def enter(self, spec: Spec, opponent: bool = False, found: bool = False) -> Entry:
        """When faults are forfeited, one that cannot start is retired. A user's typo is not."""
        os.chdir(self._folder)
        entry = Entry(len(self._entries), spec, self.conditions, opponent)
        if self._out and entry.spec is None:
            raise ValueError(
                "With out=, name every agent by a spec such as 'bot.py:play': a later run could "
                "not tell whether a live object is still the same."
            )
        self._entries.append(entry)
        self.conduct.append(Conduct())
        try:
            entry.admit(self.rules, self._lineup, self._hosts, self._workers.elsewhere)
        except (ValueError, TypeError) as error:
            if not (self.conditions.forfeits and (found or isinstance(error, AgentError))):
                raise
            self._note(entry.number, Conduct(first_fault=str(error), retired=True))
        return entry

    def enter_each(self, specs: Sequence[Spec], found: Sequence[Spec] = ()) -> list[Entry]:
        """Rivals, under names that differ. Those `found` in a folder were typed by nobody."""
        entries: list[Entry] = []
        for spec in specs:
            entry = self.enter(spec, found=isinstance(spec, str) and spec in found)
            while any(entry.name == other.name for other in entries):
                entry.name += f" ({len(entries) + 1})"
            entries.append(entry)
        return entries

    def opponents(self, specs: Spec | Sequence[Spec], rules: Rules) -> list[Entry]:
        """One entry for each other seat, from one spec for all or a spec for each."""
        specs, others = listed(specs), rules.players - 1
        if len(specs) not in (1, others):
            raise ValueError(
                f"Give one opponent, or {others} for a table of {rules.players}, not {len(specs)}."
            )
        entries = once_each(specs, lambda spec: self.enter(spec, opponent=True))
        return [entries[seat % len(entries)] for seat in range(others)]

    def check(self, entry: Entry, rules: Rules) -> None:
        entry.check(rules, self._lineup)

    def play(
        self,
        blocks: Sequence[Block],
        keep: Callable[[Block, Played], Part],
        conclude: Callable[[list[Part]], Outcome],
    ) -> Outcome:
        """`conclude` what `keep` made of each block. After Ctrl-C, that is the error's `so_far`."""
        saved = Saved(self._out, self._entries, blocks, bool(self._record)) if self._out else None
        record = self._record and check_writable(self._record)
        if record and os.path.lexists(record) and not (saved and saved.began(record)):
            raise ValueError(f"{record} already exists. Record to a new file, or delete that one.")
        recorded = record.stat().st_size if record and record.exists() else 0
        parts: list[tuple[Part, int]] = []  # with the size of the record up to there
        with ExitStack() as stack:
            file = stack.enter_context(atomic(record)) if record else None
            meter = stack.enter_context(Meter(sum(b.games for b in blocks), self._progress))
            try:
                with closing(self._in_order(blocks, saved, meter)) as outcomes:
                    for block, played in zip(blocks, outcomes, strict=True):
                        if file:
                            file.write(played.records.encode())
                        parts.append((keep(block, played), file.tell() if file else 0))
            except KeyboardInterrupt as error:
                if not parts or parts[-1][1] < recorded:
                    raise
                if file:
                    file.truncate(parts[-1][1])
                stack.close()
                self.interrupted = True
                vars(error)["so_far"] = conclude([part for part, _ in parts])
                raise
        return conclude([part for part, _ in parts])

    def _in_order(self, blocks: Sequence[Block], saved: Saved | None, meter: Meter) -> Any:
        """Workers run ahead, so a retirement voids what they have played of later blocks."""
        done = 0
        while done < len(blocks) and saved and (played := saved.read(done)):
            self._absorb(played)
            meter.advance(blocks[done].games, played=False)
            yield played
            done += 1
        if done:
            meter.say(f"Read {done:,} of {len(blocks):,} blocks from {self._out}.")
        while done < len(blocks):
            retired = self._retired()
            with closing(self._outcomes(blocks[done:], retired, meter)) as outcomes:
                for played in outcomes:
                    if saved:
                        saved.write(done, played)
                    self._absorb(played)
                    meter.advance(blocks[done].games, played=True)
                    yield played
                    done += 1
                    if self._retired() != retired:
                        break

    def _outcomes(self, blocks: Sequence[Block], retired: set[int], meter: Meter) -> Any:
        recording = self._record is not None
        if self._workers.elsewhere:
            self._hosts.close()
            jobs = [(block, retired, recording, self._workers.local) for block in blocks]
            yield from self._workers.run(_play_there, jobs)
            return
        for block in blocks:

            def tick(share: float, games: int = block.games) -> None:
                meter.show(share * games)

            yield block.play(self._hosts, retired, recording, tick if self._progress else None)

    def _retired(self) -> set[int]:
        return {number for number, conduct in enumerate(self.conduct) if conduct.retired}

    def _absorb(self, played: Played) -> None:
        for number, conduct in played.conduct.items():
            self._note(number, conduct)

    def _note(self, number: int, conduct: Conduct) -> None:
        if conduct.first_fault and not self.conduct[number].first_fault:
            name = self._entries[number].name
            warnings.warn(f"The first fault of {name}: {conduct.first_fault}", stacklevel=2)
        self.conduct[number].add(conduct)


@cache
def _workers_hosts() -> Hosts:
    return Hosts()


def _play_there(block: Block, retired: set[int], recording: bool, ours: bool) -> Played:
    """A worker that is not `ours` outlives the run, so it keeps no entrant's process."""
    try:
        return block.play(_workers_hosts(), retired, recording)
    finally:
        if not ours:
            _workers_hosts().close()
