"""Pickles that carry the user's own code, since whoever opens them may not have those files."""

import io
import pickle
from typing import Any

from nimmt_env.plumbing.homes import own_modules


def pack(thing: object) -> bytes:
    import cloudpickle

    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in own_modules() if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(thing)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def unpack(packed: bytes) -> Any:
    """A copy that shares none of the user's classes or module state with any other."""
    return _Apart(io.BytesIO(packed)).load()


class _Apart(pickle.Unpickler):
    """cloudpickle gives all copies one class, by a tracking number, which this withholds."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if module.startswith("cloudpickle") and name == "_make_skeleton_class":
            return lambda *given: found(*given[:4], None, *given[5:])
        return found
