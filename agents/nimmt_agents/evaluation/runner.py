"""What every kind of run shares: entering agents, and getting their blocks played in order."""

import os
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, chdir, closing
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

from nimmt_agents.evaluation.blocks import Block, Played
from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.entries import Entry, Field, Spec
from nimmt_agents.evaluation.record_file import record_file
from nimmt_agents.evaluation.saved import Saved, default_seed, resumable
from nimmt_agents.evaluation.supervisor import Conduct
from nimmt_agents.evaluation.time_left import BlockMeter
from nimmt_agents.evaluation.uncopyable import note_deals, require_new_deals
from nimmt_agents.evaluation.workers import Workers
from nimmt_agents.external.isolated import Hosts
from nimmt_env import AgentError, Lineup, Rules
from nimmt_env.plumbing import listed, once_each, revised, watch_files, weighted, whole

File = str | os.PathLike[str]
Part = TypeVar("Part")
Outcome = TypeVar("Outcome")
Pool = Sequence[tuple[Entry, float]]  # with probabilities
Plan = Callable[[Sequence[Block]], Sequence[Block]]  # the blocks to play, after those given
SEED = 6_104_000_066  # the default: above 2**32, where few seeds of training are
_CONDITIONS = [field.name for field in fields(Conditions)]
_OPTIONS = ("opponents", "deals", "seed", "rules", "workers", "ray", "record", "out", "progress")


class Runner:
    """One run. Its keywords are those of `evaluate`, and leaving it ends all that it started."""

    def __init__(
        self,
        seed: int | None,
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
        self.conduct: list[Conduct] = []  # by the entry's number
        self.interrupted = False
        self._entries: list[Entry] = []
        self._workers, self._progress = Workers(workers, ray), progress
        self._record, self._out = (None if p is None else Path(p).absolute() for p in (record, out))
        self.seed = default_seed(self._out, SEED) if seed is None else whole("seed", seed, 0)
        self._any_seed = seed is None
        self._lineup, self._hosts, self._folder = Lineup(), Hosts(), Path.cwd()

    @classmethod
    def unrotated(cls, seed: int | None, options: dict[str, Any]) -> Self:
        if options.pop("rotate", False):
            raise ValueError("Here every game has a deal of its own. Leave out rotate=True.")
        return cls(seed, rotate=False, **options)

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stack.enter_context(chdir(self._folder))  # a bot may go elsewhere
        self._stack.callback(self._hosts.close)
        self._opened = self._stack.enter_context(watch_files())
        self._stack.enter_context(self._lineup)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def enter(self, spec: Spec, opponent: bool = False, found: bool = False) -> Entry:
        """When faults are forfeited, one that cannot start is retired. A user's typo is not."""
        os.chdir(self._folder)
        entry = Entry(len(self._entries), spec, self.conditions, opponent)
        self._entries.append(entry)
        self.conduct.append(Conduct())
        try:
            entry.admit(self.rules, self._lineup, self._hosts, self._workers.elsewhere)
        except (ValueError, TypeError) as error:
            if not (self.conditions.forfeits and (found or isinstance(error, AgentError))):
                raise
            self._note(entry.number, Conduct(first_fault=str(error), retired=True))
        if self._out and not entry.reloads:
            raise ValueError(
                "With out=, name every agent by a spec such as 'bot.py:play': a later run could "
                "not tell whether a live object is still the same."
            )
        uncopyable = [each.uncopyable for each in self._entries if each.uncopyable]
        while self._any_seed and any(self.seed in each.seeds for each in uncopyable):
            self.seed += 1
        return entry

    def stop_rotating(self) -> None:
        self.conditions = replace(self.conditions, rotate=False)
        for entry in self._entries:
            entry.conditions = self.conditions

    def enter_rival(self, spec: Spec, found: bool = False) -> Entry:
        """Under a name of its own. One that was `found` in a folder was typed by nobody."""
        entry = self.enter(spec, found=found)
        while any(entry.name == other.name for other in self._entries[:-1]):
            entry.name += f" ({len(self._entries)})"
        return entry

    def opponents(self, field: Field, rules: Rules) -> list[Pool]:
        """One pool for all the other seats, or one for each. A spec is a pool of one."""
        pools, others = [*map(weighted, listed(field))], rules.players - 1
        if len(pools) not in (1, others):
            raise ValueError(
                f"Give one opponent, or {others} for a table of {rules.players}, not {len(pools)}."
            )
        specs = [spec for pool in pools for spec, prob in pool if prob]
        entries = iter(once_each(specs, lambda spec: self.enter(spec, opponent=True)))
        return [[(next(entries), prob) for _, prob in pool if prob] for pool in pools]

    def check(self, entry: Entry, rules: Rules) -> None:
        entry.check(rules, self._lineup)

    def play(
        self,
        blocks: Sequence[Block],
        keep: Callable[[Block, Played], Part],
        conclude: Callable[[list[Part]], Outcome],
        replan: Plan | None = None,
    ) -> Outcome:
        """`conclude` what `keep` made of each block. After Ctrl-C, that is the error's `so_far`.

        `replan` is asked for the rest of the run whenever an agent has been retired.
        """

        def plan(done: Sequence[Block]) -> Sequence[Block]:
            return replan(done) if replan and self.retired else blocks[len(done) :]

        parts: list[tuple[Part, int]] = []  # with the size of the record up to there
        with ExitStack() as stack:
            saved = self._saved(stack, blocks)
            file, recorded = stack.enter_context(record_file(self._record, saved))
            meter = stack.enter_context(BlockMeter(len(self._entries), self._progress))
            try:
                with closing(self._in_order(plan, saved, meter)) as outcomes:
                    for block, played in outcomes:
                        file.write(played.records.encode())
                        parts.append((keep(block, played), file.tell()))
            except KeyboardInterrupt as error:
                if not parts or parts[-1][1] < recorded:
                    raise
                file.truncate(parts[-1][1])
                stack.close()
                self.interrupted = True
                vars(error)["so_far"] = conclude([part for part, _ in parts])
                raise
        return conclude([part for part, _ in parts])

    def _saved(self, stack: ExitStack, blocks: Sequence[Block]) -> Saved | None:
        if not self._out:
            return None
        folder = stack.enter_context(resumable(self._out))
        return Saved(folder, self._entries, blocks, bool(self._record), self._hosts)

    def _in_order(
        self, plan: Plan, saved: Saved | None, meter: BlockMeter
    ) -> Generator[tuple[Block, Played], None, None]:
        """Workers run ahead, so a retirement voids what they have played of later blocks."""
        done: list[Block] = []
        retired = None
        while retired != self.retired:
            retired, blocks = self.retired, plan(done)
            require_new_deals(seats for block in blocks for seats in block.uncopyable_seats())
            meter.plan(blocks)
            with closing(self._outcomes(blocks, len(done), saved, meter)) as outcomes:
                for block, played in zip(blocks, outcomes, strict=True):
                    self._absorb(played)
                    done.append(block)
                    yield block, played
                    if self.retired != retired:
                        break

    def _outcomes(
        self, blocks: Sequence[Block], first: int, saved: Saved | None, meter: BlockMeter
    ) -> Generator[Played, None, None]:
        """Read back as far as they were saved, and played from there. `first` is their index."""
        retired, read = self.retired, 0
        for block in blocks:
            if not (saved and (played := saved.read(first + read, block, retired))):
                break
            meter.advance(block.games, played=False)
            read += 1
            yield played
        if read:
            meter.say(f"Read {first + read:,} of {first + len(blocks):,} blocks from {self._out}.")
        with closing(self._played(blocks[read:], retired, meter)) as outcomes:
            for index, played in enumerate(outcomes, read):
                played.opened.report()
                self._opened.inputs()  # it refuses a file that has changed
                if saved:
                    saved.write(first + index, blocks[index], retired, played)
                meter.advance(blocks[index].games, played=True)
                yield played

    def _played(
        self, blocks: Sequence[Block], retired: set[int], meter: BlockMeter
    ) -> Generator[Played, None, None]:
        recording = self._record is not None
        if blocks and self._workers.elsewhere:
            self._hosts.close()
            jobs = [(block, retired, recording, self._workers.local) for block in blocks]
            yield from self._workers.run(_play_there, jobs)
            return
        for block in blocks:

            def tick(share: float, games: int = block.games) -> None:
                meter.show(share * games)

            note_deals(block.uncopyable_seats())
            yield block.play(self._hosts, retired, recording, tick if self._progress else None)

    @property
    def retired(self) -> set[int]:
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
