"""Finding the agent that a spec names.

Names resolve through the entry-point group `nimmt_env.agents`, and saved models through
`nimmt_env.models` by file suffix, so this package imports no agent itself.
"""

import hashlib
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from nimmt_env.play.agent import Agent, FunctionAgent
from nimmt_env.play.seat import Seat
from nimmt_env.plumbing import unknown

AgentSpec = Agent | Callable[[Seat], Any] | str | os.PathLike[str]
_SPENT = "__nimmt_spent__"


def load_agent(spec: AgentSpec, **options: Any) -> Agent:
    """The agent for a name, `module:attribute`, `file.py:attribute`, a model file or a function.

    `options` go to the agent's class or loader. A string may carry them too: "search,samples=200".
    An Agent is returned as it is.
    """
    if not isinstance(spec, str | os.PathLike):
        return _adapt(spec, name_of(spec), options)
    text = name = os.fspath(spec)
    while (setting := re.search(r",(\w+)=([^,/\\]*)$", text)) and not Path(text).is_file():
        options.setdefault(setting[1], _literal(setting[2]))
        text = text[: setting.start()]
    if text in _registered("agents"):
        return _build(_registered("agents")[text].load(), name, options)
    source, _, attribute = text.rpartition(":")
    if source and attribute.isidentifier():
        module = _import_file(Path(source)) if source.endswith(".py") else _import(source)
        if not hasattr(module, attribute):
            public = [key for key in vars(module) if not key.startswith("_")]
            raise ValueError(unknown(f"attribute of {source}", attribute, public))
        found = getattr(module, attribute)
        remembers = hasattr(found, "observe") or hasattr(found, "close")
        if remembers and source.endswith(".py") and not isinstance(found, type):
            vars(module)[_SPENT] = True  # one object cannot serve a run and its evaluations
        return _adapt(found, name, options)
    return _load_model(Path(text).expanduser(), options)


def name_of(spec: AgentSpec) -> str:
    """What to call an agent in tables and messages."""
    if isinstance(spec, str | os.PathLike):
        return os.fspath(spec)
    return str(getattr(spec, "name", None) or getattr(spec, "__name__", type(spec).__name__))


@cache
def _registered(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"nimmt_env.{group}")}


def _literal(text: str) -> int | float | str:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text


def _adapt(found: Any, name: str, options: dict[str, Any]) -> Agent:
    if isinstance(found, type):
        return _build(found, name, options)
    if options:
        raise TypeError(f"Agent {name!r} takes no options, but got {', '.join(options)}.")
    if isinstance(found, Agent):
        return found
    if callable(found):
        return FunctionAgent(found, name)
    raise TypeError(
        f"{name!r} is not an agent. Give a name, a model file, a function play(seat), "
        "or an object with act(view, rng)."
    )


def _build(factory: Callable[..., Any], name: str, options: dict[str, Any], *given: Any) -> Agent:
    parameters = list(inspect.signature(factory).parameters.values())[len(given) :]
    known = [parameter.name for parameter in parameters]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        for option in options.keys() - set(known):
            raise TypeError(unknown(f"option of {name}", option, known or ["(it has none)"]))
    try:
        built = factory(*given, **options)
    except (ValueError, TypeError):
        raise
    except Exception as error:
        raise ValueError(f"Cannot make {name!r}: {type(error).__name__}: {error}") from error
    return _adapt(built, name, {})


def _load_model(path: Path, options: dict[str, Any]) -> Agent:
    loader = _registered("models").get(path.suffix[1:].lower())
    if loader and path.is_file():
        return _build(loader.load(), str(path), options, path)
    if loader:
        raise ValueError(f"There is no model file {path}. Check the path.")
    if path.suffix == ".py":
        raise ValueError(f"Name the function or class in the file too, as in {path}:play.")
    if path.is_dir() and (models := sorted(path.glob("*.npz"))):
        raise ValueError(f"{path} is a folder. Name the model in it, as in {models[0]}.")
    raise ValueError(
        unknown("agent", str(path), _registered("agents"))
        + " Or give file.py:function, module:attribute, or a saved .npz or .zip model."
    )


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise ValueError(f"Cannot import {name}: {type(error).__name__}: {error}") from error


class _Uncached(SourceFileLoader):
    """Python's bytecode cache would miss an edit that keeps the size, within one second."""

    def path_stats(self, path: str) -> dict[str, Any]:
        raise OSError


def _import_file(path: Path) -> ModuleType:
    """Run the file afresh if it has changed or is spent. It can import the files beside it."""
    path = path.expanduser().resolve()
    if not path.is_file():
        raise ValueError(f"There is no file {path}. Check the path.")
    name = "nimmt_bot_" + hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]
    if name not in sys.modules or _SPENT in vars(sys.modules[name]):
        loader = _Uncached(name, str(path))
        module = sys.modules[name] = module_from_spec(spec_from_loader(name, loader))  # type: ignore[arg-type]
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        try:
            loader.exec_module(module)
        except Exception as error:
            del sys.modules[name]
            raise ValueError(f"Cannot run {path}: {type(error).__name__}: {error}") from error
    return sys.modules[name]
