"""Any number of copies of a live object, which share no memory with it or with each other."""

import random
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from nimmt_env.plumbing.copies import pack, unpack
from nimmt_env.plumbing.import_isolation import ImportIsolation, is_shared, loaded, own_names


class Snapshot:
    """`thing` as it is now, with the code of `module` and of the user's own modules.

    It raises whatever the pickling of `thing` does, and MemoryError past `limit` bytes.
    """

    def __init__(self, thing: object, module: str | None = None, limit: int | None = None) -> None:
        self._imports: set[str] = set()  # the user's modules that its functions import when called
        generators: dict[int, object] = {}

        def inspect(part: object) -> None:
            if isinstance(part, CodeType | FunctionType | ModuleType):
                self._imports |= _imported(part, own) & own
                if "__main__" in self._imports:  # there is only one, which all copies would share
                    raise ValueError("it may use the running script as a module")
            elif isinstance(part, random.Random | np.random.BitGenerator) or _is_torchs(part):
                generators[id(part)] = part

        with ImportIsolation.of(thing):
            own, known = own_names(sys.path) | {"__main__"}, -1
            more = _python_modules(module) if module and not is_shared(module) else []
            while known != (known := len(self._imports) + len(generators)):  # each may hold more
                parts = thing, loaded(self._imports), [*generators.values()]
                self._packed = pack(parts, inspect, more, limit)

    def restore(self, key: int | None = None) -> Any:
        """With a `key`, its generators are seeded anew, or all copies would draw alike."""
        thing, modules, generators = unpack(self._packed)
        if self._imports:
            folder = getattr(ImportIsolation.of(thing), "folder", None)
            isolation = ImportIsolation(folder, fresh=True)
            isolation.modules = modules
            isolation.attach(thing)
        if key is not None:
            for generator in generators:
                _reseed(generator, key)
        return thing


def _imported(part: object, own: set[str]) -> set[str]:
    """The top-level modules that it may get by an import or, if it is of `own`, by a string."""
    from nimmt_env.plumbing.packer import named

    names: list[object] = []
    if isinstance(part, CodeType):
        names += named(part, "IMPORT_NAME")
    elif isinstance(part, FunctionType) and _top(part.__module__) in own:
        used = set(part.__code__.co_names)
        if used & {"import_module", "__import__"} or used >= {"sys", "modules"}:
            names += part.__module__, *part.__code__.co_consts
    elif part is sys.modules["__main__"]:
        names.append("__main__")
    return {*map(_top, names)}


def _top(name: object) -> str:
    return str(name).partition(".")[0]


def _python_modules(name: str) -> list[ModuleType]:
    module: Any = sys.modules.get(name)
    return [module] if str(getattr(module, "__file__", "")).endswith(".py") else []


def _is_torchs(part: object) -> bool:
    return type(part) is getattr(sys.modules.get("torch"), "Generator", None)


def _reseed(generator: Any, key: int) -> None:
    if isinstance(generator, random.Random):
        generator.seed(generator.getrandbits(64) ^ key)
    elif isinstance(generator, np.random.BitGenerator):
        generator.state = type(generator)([int(generator.random_raw()), key]).state
    else:
        generator.manual_seed(generator.initial_seed() ^ key)
