"""Taking a folder for a run, and finding the run's agents from there."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from sys import path as import_path

from nimmt_agents.evaluation.runner import Runner
from nimmt_agents.resuming.folder import ResumableFolder
from nimmt_env import Lineup
from nimmt_env.plumbing import contents
from nimmt_training.league.members import ROLES
from nimmt_training.runs.checkpoint import AGENT, CHECKPOINT, CURVE, MODEL, Run
from nimmt_training.runs.config import Config


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or contents(folder)):
        raise ValueError(
            f"{folder} is already in use. Continue its run with --resume, or name another folder."
        )


def origins(folder: Path) -> list[str]:
    """The current folder: as it is, and as seen from the run's, for when both have moved."""
    found = [str(Path.cwd())]
    with suppress(ValueError):  # they are on two drives
        found.append(os.path.relpath(Path.cwd(), folder.resolve()))
    return found


@contextmanager
def at_origin(folder: Path, run: Run) -> Iterator[None]:
    """Work in the folder that the run's specs are relative to: the first that has its agents."""
    places = dict.fromkeys([*((folder / each).resolve() for each in run.origins), Path.cwd()])
    *others, home = filter(Path.is_dir, places)
    with _inside(next((place for place in others if _has_agents(place, run)), home)):
        yield


def resumable(folder: Path) -> ResumableFolder:
    files = CHECKPOINT, AGENT, MODEL, CURVE, "config.json", "progress.csv"
    return ResumableFolder(folder, "run", "training", files)


def require_same_agents(folder: ResumableFolder, run: Run) -> None:
    with Runner(None, rules=run.config.rules) as runner:
        entries = [runner.enter(spec) for spec in _specs(run.config)]
        folder.require_agents(entries, run.config.rules, begun=run.steps > 0)


def _specs(config: Config) -> list[str]:
    members = (name for name in config.league if name not in ROLES)
    return [*dict.fromkeys(filter(None, (*config.opponents, *members, config.teacher)))]


def _has_agents(place: Path, run: Run) -> bool:
    with suppress(ValueError, OSError), _inside(place), Lineup() as lineup:
        return all(lineup.add(spec, run.config.rules) for spec in _specs(run.config))
    return False


@contextmanager
def _inside(place: Path) -> Iterator[None]:
    import_path.append(str(place))  # for module:attribute
    try:
        with chdir(place):
            yield
    finally:
        import_path.remove(str(place))
