"""Keeping apart the modules of programs that share one process."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder, all_suffixes
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType
from typing import Any

_OURS = {"nimmt_env", "nimmt_agents", "nimmt_training"}
_SHARED = sys.stdlib_module_names | {"__main__", *_OURS}
_MARK = "__nimmt_isolation__"
_published: set[str] = set()


class ImportIsolation:
    """One program's own modules, which are in `sys.modules` only inside its `with` blocks.

    Its own are those in `folder` and on paths that it adds, unless a library has the same name.
    A `fresh` one also gets new copies of the user's other modules, and of those `claimed`, and
    keeps to itself any change of the working folder.
    """

    def __init__(self, folder: Path | None, fresh: bool = False, claimed: Iterable[str] = ()):
        self.folder, self._siblings = folder, own_names([str(folder)] if folder else [])
        self._claimed = set(claimed)
        self._names = self._siblings | self._claimed | (own_names(sys.path) if fresh else set())
        self._path: list[str] = []
        self._depth, self._fresh = 0, fresh
        self._moved_to: Path | None = None
        present = loaded(self._siblings)
        beside = {name for name in self._siblings if _lies_in(present.get(name), folder)}
        for name in _compiled(present) - beside:
            raise ValueError(
                f"Another compiled package named {name} is loaded, and one process cannot hold "
                f"two. Rename the one in {folder}, or isolate the entrants."
            )
        self.modules = {} if fresh else loaded(beside - _published)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImportIsolation, (self.folder,)

    def attach(self, thing: object) -> None:
        """Mark an object as this program's."""
        if hasattr(thing, "__dict__"):
            vars(thing)[_MARK] = self
        else:
            with suppress(TypeError):  # a compiled class takes no mark, and imports nothing late
                setattr(type(thing), _MARK, self)

    @staticmethod
    def of(thing: object) -> AbstractContextManager[None]:
        """Inside, an object from a file imports the modules beside it, and not another's."""
        isolation = getattr(thing, _MARK, None)
        return isolation if isinstance(isolation, ImportIsolation) else nullcontext()

    @staticmethod
    def entered() -> bool:
        return any(isinstance(finder, ImportIsolation) for finder in sys.meta_path)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        """A file beside the program comes before any of the same name on `sys.path`."""
        return PathFinder.find_spec(name, [str(self.folder)]) if name in self._siblings else None

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth == 1:
            self._outside = self._take(), sys.path[:], sys.dont_write_bytecode
            self._came_from = Path.cwd() if self._fresh else None
            if self._moved_to:
                os.chdir(self._moved_to)
            sys.modules.update(self.modules)
            sys.meta_path.insert(0, self)
            sys.path[:0] = self._path
            sys.dont_write_bytecode = True  # that cache misses a quick edit of the same size

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            modules, path, sys.dont_write_bytecode = self._outside
            added = [root for root in sys.path if root not in path]
            for root in added:
                if root not in self._path and not _is_library(root):
                    self._path.append(root)
                    self._names |= {
                        name
                        for name in own_names([root])
                        if name not in sys.modules or _lies_in(sys.modules[name], Path(root))
                    }
            sys.path[:] = path + [root for root in added if root not in self._path]
            sys.meta_path.remove(self)
            self.modules = self._take()
            sys.modules.update(modules)
            if self._came_from and (here := Path.cwd()) != self._came_from:
                self._moved_to = here
                os.chdir(self._came_from)

    def _take(self) -> dict[str, ModuleType]:
        """Remove the modules of our names. A compiled package stays: few can be loaded twice."""
        modules = loaded(self._names | _published)
        staying = _compiled(modules)
        return {name: sys.modules.pop(name) for name in modules if _top(name) not in staying}

    def publish(self) -> None:
        """Let pickle, and calls from outside a `with` block, find what no other program has."""
        free = {_top(name) for name in self.modules} - sys.modules.keys()
        sys.modules.update({k: module for k, module in self.modules.items() if _top(k) in free})
        _published.update(free)
        if self.folder and str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))

    def withdraw(self) -> None:
        """Undo `publish` for the modules that it claimed, so that they can be freed."""
        for name in self._claimed & _published:
            _published.remove(name)
            sys.modules.pop(name, None)

    @property
    def files(self) -> list[str]:
        return [file for module in self.modules.values() if (file := _file(module))]


def own_modules() -> list[ModuleType]:
    """The loaded top-level modules that the user wrote, as opposed to installed."""
    names = {name for name in sys.modules if "." not in name} - _libraries()
    return [
        module
        for name in sorted(names - _compiled(loaded(names)))
        if (file := _file(module := sys.modules[name]) or _bare_folder(module))
        and module.__name__ == name
        and not _is_library(file)
    ]


def is_shared(module: str) -> bool:
    """Python's own modules, the running script and this project are never loaded twice."""
    return _top(module) in _SHARED


def is_users(file: str) -> bool:
    """It belongs to no library, nor to this project or the system."""
    system = file.startswith(("/proc/", "/sys/", "/dev/"))
    return not (system or _is_library(file)) and not file.startswith(_our_folders())


@cache
def _our_folders() -> tuple[str, ...]:
    specs = filter(None, map(PathFinder.find_spec, _OURS))
    return tuple(root + os.sep for spec in specs for root in spec.submodule_search_locations or ())


def _top(name: str) -> str:
    return name.partition(".")[0]


def _file(module: object) -> str | None:
    return vars(module).get("__file__") if isinstance(module, ModuleType) else None


def _bare_folder(module: object) -> str | None:
    """Where a package without an `__init__.py` lies."""
    folders = vars(module).get("__path__") if isinstance(module, ModuleType) else None
    return next(iter(folders or ()), None)


def _lies_in(module: object, folder: Path | None) -> bool:
    places = [_file(module), *getattr(module, "__path__", ())]
    return any(
        place and folder and Path(place).resolve().parent == folder.resolve() for place in places
    )


def loaded(names: set[str]) -> dict[str, ModuleType]:
    """The loaded modules of these top-level names, with their submodules."""
    found = {name: sys.modules[name] for name in names if name in sys.modules}
    if packages := tuple(f"{k}." for k, module in found.items() if hasattr(module, "__path__")):
        found |= {
            name: sys.modules[name] for name in list(sys.modules) if name.startswith(packages)
        }
    return found


def _compiled(modules: dict[str, ModuleType]) -> set[str]:
    """The packages among them that have loaded an extension module."""
    return {
        _top(name)
        for name, module in modules.items()
        if "." in name and isinstance(getattr(module, "__loader__", None), ExtensionFileLoader)
    }


@cache
def _is_library(path: str) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)
    return installed or Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def _listing(root: str) -> set[str]:
    """The names that might be imported from a folder."""
    if not os.path.isdir(root := root or "."):  # noqa: PTH112  # pathlib is slow for this
        return set()
    suffixes = tuple(all_suffixes())
    with os.scandir(root) as files:
        names = {_top(file.name) for file in files if file.name.endswith(suffixes) or file.is_dir()}
    return set(filter(str.isidentifier, names))


@cache
def _installed(root: str) -> set[str]:
    """pip may install into any folder, but always leaves a record of it."""
    if _is_library(root):
        return _listing(root)
    records = (each.read_text("RECORD") or "" for each in distributions(path=[root]))
    return {_top(line.partition("/")[0]) for record in records for line in record.splitlines()}


def _libraries() -> set[str]:
    return set(_SHARED).union(*map(_installed, sys.path))


def own_names(roots: Iterable[str]) -> set[str]:
    listed = (_listing(root) for root in roots if not _is_library(root))
    return set().union(*listed) - _libraries()
