"""Pickles that carry the user's own code, since whoever opens them may not have those files."""

import io
import pickle
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from nimmt_env.plumbing.import_isolation import own_modules


def pack(
    thing: object,
    place: Callable[[object], int | None] | None = None,
    also: Sequence[ModuleType] = (),
    limit: int | None = None,
) -> bytes:
    """A part that is given a `place` is left out, to be found there among `unpack`'s `parts`.

    It carries the code of the modules in `also` too, and gives up past `limit` bytes.
    """
    import cloudpickle

    from nimmt_env.plumbing.packer import Packer

    class Buffer(io.BytesIO):
        def write(self, data: Any) -> int:
            if limit and self.tell() + memoryview(data).nbytes > limit:
                raise MemoryError(f"it holds over {limit // 10**6:,} MB")
            return super().write(data)

    packed = Buffer()
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = {each for each in (*own_modules(), *also) if each.__name__ not in registered}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        Packer(packed, place).dump(thing)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return packed.getvalue()


def unpack(packed: bytes, parts: Sequence[object] = ()) -> Any:
    """A copy that shares none of the user's classes or module state with any other."""
    return _Unpacker(packed, parts).load()


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, parts: Sequence[object]) -> None:
        super().__init__(io.BytesIO(packed))
        self._parts = parts

    def persistent_load(self, place: int) -> object:
        return self._parts[place]
