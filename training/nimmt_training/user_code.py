"""A user's own policy, observation, loss and callback: their names, loading them, their faults."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from nimmt_env import AgentError, load_objects
from nimmt_env.plumbing import unknown


class NotFinite(AgentError):
    """A NaN or an infinity in training."""


def check(setting: str, given: Any, ours: Sequence[str]) -> None:
    if isinstance(given, str):
        if given not in ours and not {":", "<"} & set(given):
            raise ValueError(
                f"{unknown(setting, given, ours)} Or name yours, as mine.py:attribute."
            )
    elif setting == "policy" and hasattr(given, "state_dict") and not isinstance(given, type):
        raise TypeError("policy takes a module's class, not an instance: a run builds it anew.")
    elif isinstance(given, Path) or not (callable(given) or hasattr(given, "encode")):
        raise TypeError(f"{setting} must be a name, 'file.py:attribute' or code, not {given!r}.")


def name_of(code: Any) -> str:
    """A spec that loads it again. If there is none, a description in angle brackets."""
    if isinstance(code, str):
        return code
    name = getattr(code, "__name__", type(code).__name__)
    module = getattr(code, "__module__", "")
    return (
        f"{module}:{name}" if getattr(sys.modules.get(module), name, None) is code else f"<{name}>"
    )


def file_of(spec: Any) -> Path | None:
    source = spec.rpartition(":")[0] if isinstance(spec, str) else ""
    return Path(source).expanduser() if source.lower().endswith(".py") else None


class Code(NamedTuple):
    """An object, and the context in which it finds the modules beside its file."""

    value: Any
    imports: AbstractContextManager[None] = nullcontext()

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        """What is raised inside bears this name."""
        try:
            with self.imports:
                yield
        except (AgentError, MemoryError):
            raise
        except Exception as error:
            raise AgentError(f"{name} raised {type(error).__name__}: {error}") from error


def load(given: Mapping[str, Any]) -> dict[str, Code]:
    specs = {setting: each for setting, each in given.items() if isinstance(each, str)}
    for setting, spec in specs.items():
        if spec.startswith("<"):
            raise ValueError(
                f"The {setting} {spec} was given as an object, which no file holds. Give it again, "
                "as in train(run, config, resume=True)."
            )
    loaded = dict(zip(specs, load_objects(*specs.values()), strict=True))
    return {setting: Code(*loaded.get(setting, [each])) for setting, each in given.items()}


def callbacks(given: Any) -> list[Any]:
    """From none, one or a list, each a function or its spec."""
    listed = given if isinstance(given, list | tuple) else [given] * (given is not None)
    found = [
        each.value for each in load({f"callback {n}": f for n, f in enumerate(listed)}).values()
    ]
    if not all(map(callable, found)):
        raise TypeError(f"A callback is a function f(update), but got {given!r}.")
    return found
