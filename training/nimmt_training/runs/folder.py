"""Taking a folder for a run, and finding the run's agents from there."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from sys import path as import_path

from nimmt_agents.experiments import ResumableFolder
from nimmt_env import Lineup
from nimmt_env.plumbing import contents
from nimmt_training.config import Config
from nimmt_training.league import rules_by_spec
from nimmt_training.runs.checkpoint import AGENT, CHECKPOINT, CURVE, MODEL, Run
from nimmt_training.user_code import file_of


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
    """Work in the folder that the run's specs are relative to: the first that has its agents.

    A house rule that is not loaded is loaded from there, into the run's config.
    """
    places = dict.fromkeys([*((folder / each).resolve() for each in run.origins), Path.cwd()])
    *others, home = filter(Path.is_dir, places)
    with _inside(next((place for place in others if _has_agents(place, run)), home)):
        run.config = _with_its_rule(run.config)
        yield


def resumable(folder: Path) -> ResumableFolder:
    files = CHECKPOINT, AGENT, MODEL, CURVE, "config.json", "progress.csv"
    return ResumableFolder(folder, "run", "training", files)


def _has_agents(place: Path, run: Run) -> bool:
    with suppress(ValueError, OSError), _inside(place), Lineup() as lineup:
        files = filter(None, map(file_of, run.config.code.values()))
        agents = (lineup.add(*each) for each in rules_by_spec(_with_its_rule(run.config)).items())
        return all(file.is_file() for file in files) and all(agents)
    return False


def _with_its_rule(config: Config) -> Config:
    return config if config.rules.loaded else config.updated({"variant": str(config.rules.variant)})


@contextmanager
def _inside(place: Path) -> Iterator[None]:
    import_path.append(str(place))  # for module:attribute
    try:
        with chdir(place):
            yield
    finally:
        import_path.remove(str(place))
