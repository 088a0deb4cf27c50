"""A folder that one process at a time works in, and that stays with its plan and its agents."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from nimmt_agents.evaluation.entries import Entry, is_shipped
from nimmt_agents.external.isolated import Hosts
from nimmt_agents.resuming.probes import HOUSE_RULE, differ, probe
from nimmt_env import Rules
from nimmt_env.plumbing import (
    atomic,
    digests,
    locked,
    remove_temp_files,
    require_version,
    watch_files,
    whole,
)

FORMAT, VERSION = "nimmt-fingerprints", 1
FINGERPRINTS = ".fingerprints.json"


class ResumableFolder:
    """Entering it takes the lock, removes stale temporary files, and watches agents' files.

    `holds` names its contents, as in "data set", and `work` what is done in it, as in "training".
    `files` are the patterns of those that it writes: other temporary ones may be in use.
    """

    def __init__(self, path: Path, holds: str, work: str, files: Sequence[str]) -> None:
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file. Name a folder for the {holds}.")
        self.path, self._holds, self._work = path.absolute(), holds, work
        self._files = FINGERPRINTS, *files
        self._agents: dict[Any, Any] = {}  # by spec: the digests of its code, and its probe
        self._code: dict[str, str | None] = {}  # by path
        self._origin, self._saved = Path.cwd(), ""

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.enter_context(locked(self.path, self._work))
            for pattern in self._files:
                remove_temp_files(self.path, pattern)
            self._opened = stack.enter_context(watch_files())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def require_plan(self, stored: Mapping[str, Any], plan: Mapping[str, Any]) -> None:
        same_rules = stored.get("rules") == plan.get("rules")
        if same_rules and stored.get(HOUSE_RULE) != plan.get(HOUSE_RULE):
            raise ValueError(
                f"The house rule has changed since the {self._holds} in {self.path} was begun: "
                "its games go differently. Put the rule back as it was, or name a new folder."
            )
        for key in (key for key in plan if stored.get(key) != plan[key]):
            raise ValueError(
                f"{self.path} holds another {self._holds}, which differs in its {key} "
                f"({_difference(stored.get(key), plan[key])}). Repeat the command that made it, "
                "or name a new folder."
            )

    def require_agents(
        self,
        entries: Sequence[Entry],
        rules: Rules | Mapping[Any, Rules],
        begun: bool,
        replays: Callable[[], bool] | None = None,
        hosts: Hosts | None = None,
    ) -> None:
        """If work was `begun` here, refuse agents that have changed. `rules` may be by spec.

        A folder without fingerprints is asked whether some of its work `replays` as it was saved.
        """
        self._origin = Path.cwd()
        self._opened.read.clear()  # the stored ones are checked first, for a clearer message
        self._opened.updatable.clear()
        if known := begun and self._read(entries):
            self.require_files()
        for spec, entry in {entry.spec: entry for entry in entries if entry.reloads}.items():
            self._code |= {} if entry.program else entry.digests  # a command may name its own log
            self._opened.update(entry.opened)
            old = self._agents.get(spec)
            if old and old["files"] != code_digests(entry):
                raise self._changed(f"the files of {spec} differ")
            games = len(old["probe"][0]) if old else None
            own = rules if isinstance(rules, Rules) else rules[spec]
            moves = probe(entry, own, hosts or Hosts(), games)
            if old and differ(old["probe"], moves):
                raise self._changed(f"{spec} makes other moves")
            self._agents.setdefault(spec, {"files": code_digests(entry), "probe": moves})
        if begun and not known:
            self._require_replay(replays, entries)
        self.save()

    def require_files(self) -> None:
        """Refuse to go on if a file that an agent has read is no longer as it was."""
        inputs = self._code | self._opened.inputs()
        for path, digest in digests(inputs).items():
            if digest != inputs[path]:
                raise self._changed(f"{path} {'differs' if digest else 'is gone'}")

    def save(self) -> None:
        """Call it before saving any work, so that the files behind that work are on record."""
        inputs = {self._relative(path): digest for path, digest in self._opened.inputs().items()}
        data = {"format": FORMAT, "version": VERSION, "agents": self._agents, "inputs": inputs}
        data |= {"origin": str(self._origin)} if inputs else {}
        if self._agents and (text := json.dumps(data, indent=1)) != self._saved:
            with atomic(self.path / FINGERPRINTS) as file:
                file.write(text.encode())
            self._saved = text

    def _require_replay(self, replays: Callable[[], bool] | None, entries: Sequence[Entry]) -> None:
        if replays and not replays():
            raise self._changed("its saved games do not repeat")
        if not replays and (own := [each.name for each in entries if not is_shipped(each.name)]):
            warnings.warn(
                f"The {self._holds} in {self.path} kept no record of {', '.join(own)}, so a change "
                "made until now cannot be noticed. Later ones will be.",
                stacklevel=2,
            )

    def _read(self, entries: Sequence[Entry]) -> bool:
        """A file is sought from the current folder, unless the agents still read the old one."""
        if not (path := self.path / FINGERPRINTS).exists():
            return False
        stored = read_json(path, VERSION, "Delete it.")
        self._agents = stored["agents"]
        loaded = {Path(file) for entry in entries for file, _ in entry.opened.read}
        names = (name for name in stored["inputs"] if not Path(name).is_absolute())
        stayed = any(Path(stored["origin"], name) in loaded for name in names)
        origin = Path(stored["origin"]) if stayed else self._origin
        self._opened.read |= {(str(origin / name), sha) for name, sha in stored["inputs"].items()}
        return True

    def _relative(self, path: str) -> str:
        """So that a project can move, with its bots and its folders."""
        with suppress(ValueError):
            return Path(path).relative_to(self._origin).as_posix()
        return path

    def _changed(self, sign: str) -> ValueError:
        return ValueError(
            f"An agent has changed since the {self._holds} in {self.path} was begun: {sign}. "
            "Put the agent back as it was, or name a new folder."
        )


def code_digests(entry: Entry) -> list[str]:
    """Of its model, its modules and the files in its command. They name no path."""
    return sorted(map(str, entry.digests.values()))


def read_json(path: Path, version: int, remedy: str) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        written = whole("version", stored["version"], 1)
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}). {remedy}") from error
    require_version(path, written, version)
    return stored


def _difference(there: Any, here: Any) -> str:
    if isinstance(there, dict) and isinstance(here, dict):
        key = next(key for key in {**here, **there} if there.get(key) != here.get(key))
        return f"{key}: {_difference(there.get(key), here.get(key))}"
    return f"{there} there, {here} here"
