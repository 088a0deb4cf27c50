"""Former module names, which pickles and stored agent specs still use."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Forwarder(MetaPathFinder, Loader):
    def __init__(self, homes: dict[str, str]) -> None:
        self._homes = homes

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._homes else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._homes[module.__name__])


def keep_importable(package: str, homes: dict[str, str]) -> None:
    """Let each former submodule of `package` import as the one that now holds its names."""
    moved = {f"{package}.{old}": f"{package}.{new}" for old, new in homes.items()}
    sys.meta_path.insert(0, _Forwarder(moved))
