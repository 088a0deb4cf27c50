"""Former module names, which pickles and stored agent specs still use."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Forwarder(MetaPathFinder, Loader):
    def __init__(self, moved: dict[str, str]) -> None:
        self._moved = moved

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in self._moved else None

    def exec_module(self, module: ModuleType) -> None:
        if current := self._moved[module.__name__]:
            sys.modules[module.__name__] = import_module(current)


def keep_importable(package: str, moved: dict[str, str]) -> None:
    """Let each former submodule import as the one that now holds its names, or as empty for ""."""
    names = {f"{package}.{old}": new and f"{package}.{new}" for old, new in moved.items()}
    sys.meta_path.insert(0, _Forwarder(names))
