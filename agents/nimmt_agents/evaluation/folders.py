"""Finding the bots in a folder, without running any of them."""

import ast
import os
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path

from nimmt_agents.evaluation.entries import Spec, is_shipped
from nimmt_agents.sharing.bundles import is_bundle

_MODELS = {".npz": "header.npy", ".zip": "policy.pth"}  # what each kind of model holds
_MAIN = ("bot", "agent", "main")


def expanded(given: Sequence[Spec]) -> tuple[list[Spec], list[bool]]:
    """The specs, with each folder's in its place, and whether each was found there, not typed."""
    specs: list[Spec] = []
    found: set[str] = set()
    for spec in given:
        if isinstance(spec, str | os.PathLike) and _is_folder(spec):
            specs += (inside := bots_in(Path(spec).expanduser()))
            found.update(inside)
        elif isinstance(spec, str) and _is_folder((parts := spec.partition(",policy="))[0]):
            specs += ["".join([each, *parts[1:]]) for each in bots_in(Path(parts[0]).expanduser())]
        elif isinstance(spec, str) and _is_missing_folder(spec):
            raise ValueError(f"There is no folder {spec}. Check the path.")
        else:
            specs.append(spec)
    return specs, [isinstance(spec, str) and spec in found for spec in specs]


def _is_missing_folder(spec: str) -> bool:
    named = spec.endswith(("/", os.sep)) and not spec.startswith(("cmd:", "hf:"))
    return named and not Path(spec).expanduser().is_dir()


def _is_folder(spec: str | os.PathLike[str]) -> bool:
    """`runs` is a shipped agent, even beside a folder of that name. `runs/` is the folder."""
    named = isinstance(spec, str) and (not spec or is_shipped(spec))
    path = Path(spec).expanduser()
    return not named and os.path.isdir(path) and not is_bundle(path)  # noqa: PTH112  # any length


def bots_in(folder: Path) -> list[str]:
    """A spec for each bot or model in it, and for one in each of its subfolders."""
    found = {path: _main_spec(path) if path.is_dir() else _spec(path) for path in _visible(folder)}
    wanted = "a function `play`, an object `agent`, one class with `act`, or a model file"
    if not any(found.values()):
        raise ValueError(f"There is no bot in {folder}. Each needs {wanted}.")
    if skipped := ", ".join(path.name for path, spec in found.items() if not spec):
        warnings.warn(f"Not entered from {folder}, for want of {wanted}: {skipped}.", stacklevel=3)
    return [spec for spec in found.values() if spec]


def _visible(folder: Path) -> list[Path]:
    """Sorted as text: Windows would sort paths regardless of case, and so seat them otherwise."""
    paths = (path for path in folder.iterdir() if not path.name.startswith((".", "_")))
    return sorted(paths, key=str)


def _main_spec(folder: Path) -> str | None:
    """Where there is a main file, no other is entered: that may be a template or a helper.

    Nor is a model beside a Python bot, whose weights it would be.
    """
    if is_bundle(folder):
        return str(folder)
    files = [path for path in _visible(folder) if path.is_file()]
    mains = [p for p in files if p.stem.lower() in _MAIN and (_is_python(p) or _is_model(p))]
    found = {path.name: spec for path in mains or files if (spec := _spec(path))}
    code = {name: spec for name, spec in found.items() if _is_python(Path(name))}
    found = code or found
    if len(found) > 1:
        raise ValueError(
            f"{folder} holds several bots: {', '.join(found)}. "
            "Call only the one to enter bot.py, or list the agents one by one."
        )
    return next(iter(found.values()), None)


def _is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def _is_model(path: Path) -> bool:
    """Other archives are some bot's data. Of a damaged one, loading it will say what is wrong."""
    if not (member := _MODELS.get(path.suffix.lower())):
        return path.suffix.lower() == ".onnx"
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith(member) for name in archive.namelist())
    except (zipfile.BadZipFile, OSError):
        return True


def _spec(path: Path) -> str | None:
    if not _is_python(path):
        return str(path) if _is_model(path) else None
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return f"{path}:play"  # loading it will say what is wrong
    for name in ("play", "agent"):
        if name in _defined(tree):
            return f"{path}:{name}"
    classes = _agent_classes(tree)
    return f"{path}:{classes.pop()}" if len(classes) == 1 else None


def _agent_classes(tree: ast.Module) -> set[str]:
    """Those that have or inherit `act`, and that no other builds on."""
    acting: set[str] = set()
    bases: set[str] = set()
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            inherited = acting & set(map(ast.unparse, node.bases))
            if inherited or "act" in _defined(node):
                acting.add(node.name)
                bases |= inherited
    return acting - bases


def _defined(scope: ast.AST) -> set[str]:
    """The names that a module or a class binds, also under an `if` or a `try`."""
    names = set()
    for node in ast.iter_child_nodes(scope):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
            case ast.alias() if isinstance(scope, ast.ImportFrom):
                names.add(node.asname or node.name)
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
                pass
            case _:
                names |= _defined(node)
    return names
