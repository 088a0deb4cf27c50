"""An agent as entered in a run: what it takes to make the same agent again, in any process."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from nimmt_agents.evaluation.conditions import Conditions
from nimmt_agents.evaluation.fingerprints import digests
from nimmt_agents.external.isolated import Hosts, Isolated
from nimmt_agents.external.program import Program
from nimmt_env import Agent, Entrant, Lineup, Rules, Seat, load_agent
from nimmt_env.plumbing import Home, pack, unpack

Spec = Agent | Callable[[Seat], Any] | str | os.PathLike[str]


class Entry:
    """A spec is loaded again from its files, or from a copy where they have changed or gone.

    A live object is used as it is, and copied only for another process.
    """

    def __init__(self, number: int, spec: Spec, conditions: Conditions, opponent: bool) -> None:
        self.number, self.conditions = number, conditions
        self.spec = os.fspath(spec) if isinstance(spec, str | os.PathLike) else None
        self.name = self.spec or str(getattr(spec, "__name__", type(spec).__name__))
        self._shipped = is_shipped(self.spec or "")
        self._program = (self.spec or "").startswith("cmd:")
        self.isolated = conditions.isolate and not (self._program or (opponent and self._shipped))
        self.stateless = False
        self.digests: dict[str, str | None] = {}
        self._given, self._copy = spec, b""
        self._first: Entrant | None = None
        self._folder, self._path = str(Path.cwd()), sys.path[:]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_given": None, "_first": None}

    @property
    def single(self) -> bool:
        """One instance in a process serves all of its seats, and is never restarted."""
        return not self.isolated and (self.stateless or self.spec is None)

    def admit(self, rules: Rules, lineup: Lineup, hosts: Hosts, travels: bool) -> None:
        """Load it once, so that a bad spec fails at once and later loads can be checked."""
        files: Sequence[str] = ()
        if self.spec is None or not self.isolated:
            self._first = first = self._load(self._given, rules, lineup)
            self.name, self.stateless, files = first.name, first.stateless, first.files
            needed = self.spec is None and (travels or self.isolated)
            if needed or not (self.spec is None or self._shipped or self._program):
                self._keep_copy(first, needed)
            if isinstance(first.agent, Program) and self._program:
                first.agent.close()
        if self.isolated:
            with ExitStack() as stack:
                files = self._host(rules, stack, hosts, None, 0)[1]
        self.digests = digests(files)

    def check(self, rules: Rules, lineup: Lineup) -> None:
        """Let it refuse other rules than those that it was admitted under."""
        if self._first and not self._program:
            lineup.add(self._first, rules)

    def make(
        self, rules: Rules, stack: ExitStack, hosts: Hosts, post: tuple[int, int], key: int
    ) -> Entrant | Isolated:
        """An instance that `stack` closes. A process is used again only at the same `post`."""
        if self.single and self._first:
            return self._first
        if self.isolated:
            player, files = self._host(rules, stack, hosts, post, key)
            if self.spec and digests(files) != self.digests:
                raise self._changed()
            return player
        lineup = stack.enter_context(Lineup())
        made = self._from_files(rules, lineup)
        if made is None and not self._copy:
            raise self._changed()
        return Entrant(self.name, (made or lineup.add(unpack(self._copy), rules)).agent)

    def _from_files(self, rules: Rules, lineup: Lineup) -> Entrant | None:
        if self.spec is None or (self._copy and not self.digests):
            return None
        if not (self._program or self._unchanged()):  # a command may name its own log
            return None
        self._go_home()
        made = self._load(self.spec, rules, lineup)
        return made if self._program or set(made.files) == set(self.digests) else None

    def _load(self, spec: Spec, rules: Rules, lineup: Lineup) -> Entrant:
        if not self._program:
            return lineup.add(spec, rules, fresh=True)
        limits = {key: vars(self.conditions)[key] for key in ("move_seconds", "start_seconds")}
        program: Any = load_agent(spec, **limits)
        return lineup.add(Entrant(program.name, program, program.files), rules)

    def _host(
        self, rules: Rules, stack: ExitStack, hosts: Hosts, post: tuple[int, int] | None, key: int
    ) -> tuple[Isolated, tuple[str, ...]]:
        if self.spec and not self._unchanged():
            raise self._changed()
        self._go_home()
        process = hosts.take((self.number, post), (self.number, None))
        stack.callback(hosts.keep, (self.number, post), process)
        limits = self.conditions.move_seconds, self.conditions.start_seconds
        stack.callback((player := Isolated(self.name, process, *limits, self._shipped)).close)
        return player, player.load(self.spec or self._copy, rules, key)

    def _keep_copy(self, entrant: Entrant, needed: bool) -> None:
        try:
            with Home.of(entrant.agent):
                self._copy = pack(entrant)
        except Exception as error:  # whatever the agent's own pickling raises
            if needed:
                raise ValueError(
                    f"Agent {self.name!r} cannot be sent to another process ({error}). Name it as "
                    "file.py:attribute, or open its files, locks and connections inside act()."
                ) from error

    def _go_home(self) -> None:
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


def is_shipped(spec: str) -> bool:
    return re.sub(r"(,\w+=[^,]*)+$", "", spec) in shipped()


@cache
def shipped() -> set[str]:
    points = entry_points(group="nimmt_env.agents")
    return {point.name for point in points if point.module.startswith("nimmt_agents.")}
