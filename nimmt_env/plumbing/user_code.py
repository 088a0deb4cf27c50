"""Running the code that a user names: a file, a module or an entry point."""

import hashlib
import importlib
import secrets
import sys
import traceback
from contextlib import nullcontext
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from nimmt_env.plumbing.checks import unknown
from nimmt_env.plumbing.import_isolation import ImportIsolation

FAULTS = (Exception, SystemExit)  # what a user's code may raise, and be blamed for
FILE_MODULE = "nimmt_bot_"  # begins the name of the module of a file that was run
_NOT_OWN = {*sys.stdlib_module_names, "nimmt_env", "nimmt_agents", "nimmt_training"}
Blame = type[ValueError]  # the error to raise when the code itself fails


def raised(error: BaseException) -> str:
    """What the user's code did, and the last line of that code on the way."""
    frames = traceback.walk_tb(error.__traceback__)
    own = [(Path(each.f_code.co_filename).name, line) for each, line in frames if _is_own(each)]
    where = " ({}, line {})".format(*own[-1]) if own else ""
    if isinstance(error, SystemExit):
        return f"called exit({'' if error.code is None else repr(error.code)}){where}."
    return f"raised {type(error).__name__}: {error}{where}"


def _is_own(frame: FrameType) -> bool:
    """It is neither Python's, nor ours, nor an installed library's."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package not in _NOT_OWN and "site-packages" not in frame.f_code.co_filename


@cache
def registered(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"nimmt_env.{group}")}


def is_file(source: str) -> bool:
    return source.lower().endswith(".py")


def load_module(
    source: str, fresh: bool, blame: Blame
) -> tuple[ModuleType, ImportIsolation | None]:
    """Run a file or import a module. A `fresh` one shares none of the user's modules."""
    if is_file(source):
        return run_file(Path(source), fresh, blame)
    isolation = isolation_for(source) if fresh else None
    try:
        with isolation or nullcontext():
            return importlib.import_module(source), isolation
    except FAULTS as error:
        absent = isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(
            f"{error.name}."
        )
        kind = ValueError if absent else blame
        raise kind(f"Cannot import {source}: it {raised(error)}") from error


def attribute_of(module: ModuleType, source: str, attribute: str) -> Any:
    if not hasattr(module, attribute):
        public = [key for key in vars(module) if not key.startswith("_")]
        raise ValueError(unknown(f"attribute of {source}", attribute, public))
    return getattr(module, attribute)


def isolation_for(module: str) -> ImportIsolation | None:
    """A fresh isolation for a module, unless it is one of ours or cannot be imported again."""
    top = module.partition(".")[0]
    made_in_memory = top in sys.modules and not getattr(sys.modules[top], "__spec__", None)
    if top in ("__main__", __name__.partition(".")[0], "nimmt_agents") or made_in_memory:
        return None
    return ImportIsolation(None, True, [top])


class _Uncached(SourceFileLoader):
    """Python's bytecode cache would miss an edit that keeps the size, within one second."""

    def path_stats(self, path: str) -> dict[str, Any]:
        raise OSError


def module_name(path: Path) -> str:
    return FILE_MODULE + hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]


def run_file(
    path: Path, fresh: bool, blame: Blame, name: str = ""
) -> tuple[ModuleType, ImportIsolation]:
    """Each run is a module of its own. Its name tells the file's path and text, and the run."""
    path = path.expanduser().resolve()
    if not path.is_file():
        raise ValueError(f"There is no file {path}. Check the path.")
    name = name or f"{module_name(path)}_{secrets.token_hex(6)}"
    loader, isolation = _Uncached(name, str(path)), ImportIsolation(path.parent, fresh, [name])
    module = module_from_spec(spec_from_loader(name, loader))  # type: ignore[arg-type]
    try:
        with isolation:
            sys.modules[name] = module
            loader.exec_module(module)
    except FAULTS as error:
        raise blame(f"Cannot run {path}: it {raised(error)}") from error
    return module, isolation
