"""cloudpickle, with copies of the user's modules that behave as the modules do."""

import dis
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import EnumType
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType, new_class
from typing import Any, BinaryIO

import cloudpickle

Place = Callable[[object], int | None]
CachedFunction: Any = type(lru_cache(print))
_IDENTITY = "__name__", "__package__", "__path__", "__file__"


class Packer(cloudpickle.Pickler):
    """Left alone, cloudpickle parts a module's variables from those that its functions see, leaves
    out what they reach by `globals()` or `eval`, and has all copies share a class or a cache.
    """

    def __init__(self, file: BinaryIO, place: Place | None) -> None:
        super().__init__(file)
        self._place = place
        self._names = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
        self._modules: dict[tuple[int, bool], _Reduced] = {}

    def persistent_id(self, part: object) -> int | None:
        return self._place(part) if self._place else None

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, ModuleType) and part.__name__ != "__main__":
            return (_same, (self._module(vars(part)),)) if self._carries(part) else NotImplemented
        if isinstance(part, CachedFunction) and self._carries(part):
            if part.cache_info().currsize:  # Python gives no way to read it
                raise ValueError(f"a cache is filled, which {part.__name__}.cache_clear() empties")
            return _cached, (part.__wrapped__, part.cache_parameters()), vars(part)
        if (reduced := super().reducer_override(part)) is NotImplemented:
            return reduced
        if isinstance(part, FunctionType):
            make, (code, _, *given), *state = reduced
            whole = not {"globals", "eval", "exec"}.isdisjoint(named(code, "LOAD_GLOBAL"))
            variables = _Reduced((vars, (self._module(part.__globals__, whole),)))
            return make, (code, variables, *given), *state
        if isinstance(part, type) and not isinstance(part, EnumType) and len(reduced) > 2:
            _, (metaclass, name, bases, namespace, *_), *state = reduced
            # A base's `__init_subclass__` may ask which methods it has, before they are filled in.
            methods = [k for k, each in vars(part).items() if isinstance(each, FunctionType)]
            stand_ins = {k: _same for k in methods if not k.startswith("__")}
            return _class, (metaclass, name, bases, namespace | stand_ins), *state
        return reduced

    def _carries(self, part: Any) -> bool:
        name = part.__name__ if isinstance(part, ModuleType) else part.__module__
        return any(f"{name}.".startswith(f"{each}.") for each in self._names)

    def _module(self, variables: dict[str, Any], whole: bool = True) -> "_Reduced":
        """The one module that holds these. Unless it is `whole`, each function adds its own."""
        if (key := (id(variables), whole)) not in self._modules:
            if whole:
                state = {name: each for name, each in variables.items() if name != "__builtins__"}
                self._modules[key] = _Reduced((_same, (self._module(variables, False),), state))
            else:
                state = {name: variables[name] for name in _IDENTITY if name in variables}
                self._modules[key] = _Reduced((ModuleType, ("",), state))
        return self._modules[key]


@dataclass(eq=False)
class _Reduced:
    """It is unpickled as what `reduced` describes."""

    reduced: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reduced


def named(code: CodeType, instruction: str) -> Iterator[str]:
    """The names that this instruction takes in the code, and in the functions inside it."""
    for step in dis.get_instructions(code):
        if step.opname == instruction:
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from named(step.argval, instruction)


def _class(metaclass: type, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> type:
    """A new one each time. cloudpickle would look up the one that it made or was given before."""
    return new_class(name, bases, {"metaclass": metaclass}, lambda empty: empty.update(namespace))


def _same(thing: object) -> object:
    return thing


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)
