"""Finding the agent that a spec names.

Names resolve through the entry-point group `nimmt_env.agents`, saved models through
`nimmt_env.models` by suffix or as "folder", and `cmd:` and `hf:` through `nimmt_env.schemes`, so
this package imports no agent itself.
"""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any

from nimmt_env.play.agent import Agent, AgentError, FunctionAgent
from nimmt_env.play.seat import Seat
from nimmt_env.plumbing import ImportIsolation, unknown
from nimmt_env.plumbing.user_code import (
    FAULTS,
    FILE_MODULE,
    attribute_of,
    isolation_for,
    load_module,
    module_name,
    raised,
    registered,
    run_file,
)

AgentSpec = Agent | Callable[[Seat], Any] | str | os.PathLike[str]
Loaded = tuple[Agent, tuple[str, ...]]  # an agent, and the user's files that it came from


def load_agent(spec: AgentSpec, **options: Any) -> Agent:
    """The agent for a name, `module:attribute`, `file.py:attribute`, a model file or a function.

    `options` go to the agent's class or loader. A string may carry them too: "search,samples=200".
    An Agent is returned as it is.
    """
    return load(spec, False, options)[0]


def load(spec: AgentSpec, fresh: bool, options: dict[str, Any] | None = None) -> Loaded:
    """With `fresh`, the agent shares none of the user's modules with anything else."""
    options = options or {}
    if not isinstance(spec, str | os.PathLike):
        return _adapt(spec, name_of(spec), options), ()
    text = name = os.fspath(spec)
    scheme, colon, rest = text.partition(":")
    if colon and scheme in registered("schemes"):
        return _build(registered("schemes")[scheme].load(), name, options, rest), ()
    text, written = _without_options(text)
    options = written | options
    if point := registered("agents").get(text):
        isolation = isolation_for(point.module) if fresh else None
        with isolation or nullcontext():
            agent = _build(point.load(), name, options)
        return _attached(agent, isolation)
    source, _, attribute = text.rpartition(":")
    if not (source and attribute.isidentifier()):
        path = Path(text).expanduser()
        beside = [_file_in(each) for each in written.values() if isinstance(each, str)]
        if text and os.path.isdir(path):  # noqa: PTH112  # any length
            agent = _build(registered("models")["folder"].load(), str(path), options, path)
            kinds = "json", *registered("models")
            files = sorted(each for each in path.iterdir() if each.suffix[1:] in kinds)
        else:
            agent, files = _load_model(path, options), [path, *filter(Path.is_file, beside)]
        return agent, tuple(str(each.resolve()) for each in files)
    module, isolation = load_module(source, fresh, AgentError)
    found = attribute_of(module, source, attribute)
    with isolation or nullcontext():
        agent = _adapt(found, name, options)
    if isolation and not fresh:
        isolation.publish()
    return _attached(agent, isolation)


def load_objects(*specs: str) -> list[tuple[Any, AbstractContextManager[None]]]:
    """What each `file.py:attribute` or `module:attribute` names. A file is run once for all.

    With each comes a context in which to call it, so that it imports the modules beside its file.
    """
    modules: dict[str, tuple[ModuleType, ImportIsolation | None]] = {}
    found: list[Any] = []
    for spec in specs:
        source, _, attribute = spec.rpartition(":")
        if not (source and attribute.isidentifier()):
            raise ValueError(f"Name the code as file.py:attribute or module:attribute, not {spec}.")
        if source not in modules:
            modules[source] = load_module(source, False, AgentError)
        module, isolation = modules[source]
        sys.modules.setdefault(module.__name__, module)  # for pickle. Each run has its own name
        found.append((attribute_of(module, source, attribute), isolation or nullcontext()))
    return found


def _without_options(spec: str) -> tuple[str, dict[str, Any]]:
    """A value may be a path only after a file, since a folder can have a name like `a,lr=1`."""
    options: dict[str, Any] = {}
    while (setting := re.search(r",(\w+)=([^,]*)$", spec)) and not _names_a_file(spec):
        if re.search(r"[/\\]", setting[2]):
            stems = (spec[: each.start()] for each in re.finditer(r",\w+=", spec))
            if not any(Path(stem).expanduser().is_file() for stem in stems):
                break
        options.setdefault(setting[1], _literal(setting[2]))
        spec = spec[: setting.start()]
    return spec, options


def _names_a_file(spec: str) -> bool:
    return os.path.isfile(_file_in(spec))  # noqa: PTH113  # any length


def _file_in(spec: str) -> Path:
    return Path(re.sub(r":\w+$", "", spec)).expanduser()


def _attached(agent: Agent, isolation: ImportIsolation | None) -> Loaded:
    if isolation:
        isolation.attach(agent)
    return agent, tuple(isolation.files if isolation else ())


def name_of(spec: AgentSpec) -> str:
    """What to call an agent in tables and messages."""
    if isinstance(spec, str | os.PathLike):
        return os.fspath(spec)
    return str(getattr(spec, "name", None) or getattr(spec, "__name__", type(spec).__name__))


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
    if any(kind.__module__.startswith(("pyspiel", "open_spiel.")) for kind in type(found).__mro__):
        raise TypeError(f"{name!r} is OpenSpiel's. Wrap it in nimmt_env.openspiel.to_agent.")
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
    except FAULTS as error:
        if isinstance(error, TypeError) or (isinstance(error, ValueError) and (given or options)):
            raise  # it refuses what it was given
        raise AgentError(f"Cannot make {name!r}: it {raised(error)}") from error
    return _adapt(built, name, {})


def _load_model(path: Path, options: dict[str, Any]) -> Agent:
    loader = registered("models").get(path.suffix[1:].lower())
    if loader and path.is_file():
        return _build(loader.load(), str(path), options, path)
    if loader:
        raise ValueError(f"There is no model file {path}. Check the path.")
    if path.suffix.lower() == ".py":
        raise ValueError(f"Name the function or class in the file too, as in {path}:play.")
    if "," in str(path) and str(path).partition(",")[0] in registered("agents"):
        raise ValueError(f"Cannot read the options in {path}. Write each as ,name=value.")
    raise ValueError(
        unknown("agent", str(path), registered("agents"))
        + " Or give file.py:function, module:attribute, cmd:COMMAND, a saved .npz, .onnx or .zip "
        "model, a bundle's folder, or hf://owner/name."
    )


class BotFiles:
    """Put it ahead of agents in a pickle: their files are run where it opens, for their names."""

    def __init__(self, agents: Iterable[Agent]) -> None:
        code = (each.play if isinstance(each, FunctionAgent) else each for each in agents)
        names = {str(getattr(each, "__module__", "")) for each in code} & sys.modules.keys()
        self._files = {n: sys.modules[n].__file__ for n in names if n.startswith(FILE_MODULE)}

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_again, (self._files,)


def _run_again(files: dict[str, str]) -> None:
    for name, file in files.items():
        if name in sys.modules:
            continue
        if not Path(file).is_file() or not name.startswith(module_name(Path(file))):
            raise ValueError(
                f"This pickle needs {file} as it was when the pickle was made, but it has changed "
                "or gone. Put it back."
            )
        run_file(Path(file), False, AgentError, name)[1].publish()
