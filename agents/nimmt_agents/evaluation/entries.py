"""An agent as entered in a run: what it takes to make the same agent again, in any process."""

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import entry_points
from inspect import isfunction
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.uncopyable import Uncopyable, code_of, uncopyable_parts
from nimmt_agents.external.isolated import Hosts, Isolated
from nimmt_agents.external.program import Program
from nimmt_agents.sharing.hub import downloaded, on_the_hub
from nimmt_env import Agent, Entrant, Lineup, Rules, Seat, load_agent
from nimmt_env.plumbing import Array, OpenedFiles, Snapshot, digests, watch_files

Spec = Agent | Callable[[Seat], Any] | str | os.PathLike[str]
Field = Spec | Mapping[Any, float] | Sequence[Spec | Mapping[Any, float]]  # specs, or pools
ReuseKey = tuple[int, int] | None  # a match, and a place in it
_MAX_COPY = 250_000_000  # bytes, unless it must travel


class Entry:
    """A spec is loaded again from its files, or from a copy where they have changed or gone.

    A live object is copied. One that cannot be plays itself, on deals that are new to it.
    """

    def __init__(self, number: int, spec: Spec, conditions: Conditions, opponent: bool) -> None:
        self.number, self.conditions = number, conditions
        self.spec = os.fspath(spec) if isinstance(spec, str | os.PathLike) else None
        self.name = self.spec or str(getattr(spec, "__name__", type(spec).__name__))
        self._shipped = is_shipped(self.spec or "")
        self.program = (self.spec or "").startswith("cmd:")
        self.isolated = conditions.isolate and not (self.program or (opponent and self._shipped))
        self.stateless = self.admitted = False
        self.digests: dict[str, str | None] = {}
        self.opened = OpenedFiles()  # as it was first loaded
        self.uncopyable: Uncopyable | None = None  # set if there can be no other instance
        self._given = spec
        self._copy: Snapshot | None = None
        self._first: Entrant | None = None
        self._folder, self._path = str(Path.cwd()), sys.path[:]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_given": None, "_first": None}

    @property
    def single(self) -> bool:
        """One instance in a process serves all of its seats, and is never restarted."""
        return not self.isolated and (self.stateless or self.uncopyable is not None)

    @property
    def reloads(self) -> bool:
        """A later run can make the same agent again, and check that it is."""
        return self.spec is not None and self.uncopyable is None

    def admit(self, rules: Rules, lineup: Lineup, hosts: Hosts, travels: bool) -> None:
        """Load it once, so that a bad spec fails at once and later loads can be checked."""
        with watch_files() as self.opened:
            self._admit(rules, lineup, hosts, travels)

    def _admit(self, rules: Rules, lineup: Lineup, hosts: Hosts, travels: bool) -> None:
        files: Sequence[str] = ()
        if moved := self.spec is not None and on_the_hub(self.spec):  # all must be of one commit
            self.spec = self._given = downloaded(str(self.spec))
        if self.spec is None or not self.isolated:
            first = self._load(self._given, rules, lineup)
            self._first = first = replace(first, name=self.name) if moved else first
            self.name, self.stateless, files = first.name, first.stateless, first.files
            travels |= self.isolated
            if not (self._shipped or self.program) and (travels or not self.stateless):
                self._keep_copy(first, travels)
            if isinstance(first.agent, Program) and self.program:
                first.agent.close()
        if self.isolated:
            with ExitStack() as stack:
                files = self._host(rules, stack, hosts, None, 0)[1]
        self.digests, self.admitted = digests(files), True

    def check(self, rules: Rules, lineup: Lineup) -> None:
        """Let it refuse other rules than those that it was admitted under."""
        if self._first and not self.program:
            lineup.add(self._first, rules)

    def make(
        self, rules: Rules, stack: ExitStack, hosts: Hosts, reuse: ReuseKey, key: int
    ) -> Entrant | Isolated:
        """An instance that `stack` closes. Only the same `reuse` key shares a process."""
        if self.single and self._first:
            return self._first
        if self.isolated:
            player, files = self._host(rules, stack, hosts, reuse, key)
            if self.spec and digests(files) != self.digests:
                raise self._changed()
            return player
        lineup = stack.enter_context(Lineup())
        made = self._from_files(rules, lineup)
        made = made or lineup.add(Entrant(self.name, self._copier(key)()), rules)
        return Entrant(self.name, made.agent)

    def _copier(self, key: int) -> Callable[[], Any]:
        """The copy of a spec draws as a fresh load would."""
        if self._copy is None:
            raise self._changed()
        return partial(self._copy.restore, None if self.digests else key)

    def _from_files(self, rules: Rules, lineup: Lineup) -> Entrant | None:
        if self.spec is None or (self._copy and not self.digests):
            return None
        if not (self.program or self._unchanged()):  # a command may name its own log
            return None
        self._restore_paths()
        made = self._load(self.spec, rules, lineup)
        return made if self.program or set(made.files) == set(self.digests) else None

    def _load(self, spec: Spec, rules: Rules, lineup: Lineup) -> Entrant:
        if not self.program:
            return lineup.add(spec, rules, fresh=True)
        limits = {key: vars(self.conditions)[key] for key in ("move_seconds", "start_seconds")}
        program: Any = load_agent(spec, **limits)
        return lineup.add(Entrant(program.name, program, program.files), rules)

    def _host(
        self, rules: Rules, stack: ExitStack, hosts: Hosts, reuse: ReuseKey, key: int
    ) -> tuple[Isolated, tuple[str, ...]]:
        if self.spec and not self._unchanged():
            raise self._changed()
        self._restore_paths()
        process = hosts.take((self.number, reuse), (self.number, None))
        stack.callback(hosts.keep, (self.number, reuse), process)
        limits = self.conditions.move_seconds, self.conditions.start_seconds
        stack.callback((player := Isolated(self.name, process, *limits, self._shipped)).close)
        return player, player.load(self.spec or self._copier(key), rules, key)

    def _keep_copy(self, first: Entrant, travels: bool) -> None:
        code = code_of(first.agent)
        try:
            module = code.__module__ if isfunction(code) or code is first.agent else None
            copy = Snapshot(first.agent, module, None if travels else _MAX_COPY)
            if not (first.files or self.stateless) and code_of(copy.restore()) is code:
                raise ValueError("its copy is the same object")
            self._copy = copy
        except Exception as error:  # whatever the agent's own pickling raises
            if self.spec and (first.files or code_of(load_agent(self.spec)) is not code):
                return
            if travels:
                raise ValueError(
                    f"Agent {self.name!r} cannot be sent to another process ({error}). Name it as "
                    "file.py:attribute, or open its files, locks and connections inside act()."
                ) from error
            self.uncopyable = Uncopyable(self.name, uncopyable_parts(code, _MAX_COPY), str(error))

    def _restore_paths(self) -> None:
        """A spec is read from where the run began, wherever a bot or a worker has gone since."""
        with suppress(OSError):
            os.chdir(self._folder)
        sys.path.extend(root for root in self._path if root not in sys.path)

    def _unchanged(self) -> bool:
        return None not in self.digests.values() and digests(self.digests) == self.digests

    def _changed(self) -> OSError:
        return OSError(
            f"The files of agent {self.name!r} have changed since the run began, or a worker "
            "cannot see them. Leave them alone during a run, and put them on every Ray node."
        )


def relayed(player: Entrant | Isolated, act: Callable[..., Array]) -> Entrant:
    """`player` for a Driver, with `act` in place of its own, as to write down its moves."""
    return Entrant(player.name, SimpleNamespace(act=act, observe=partial(player.ask, "observe")))


def without_options(spec: str) -> str:
    return re.sub(r"(,\w+=[^,]*)+$", "", spec)


def is_shipped(spec: str) -> bool:
    return without_options(spec) in shipped()


@cache
def shipped() -> set[str]:
    points = entry_points(group="nimmt_env.agents")
    return {point.name for point in points if point.module.startswith("nimmt_agents.")}
