"""Finding the bots in a folder, without running any of them."""

import ast
import warnings
from pathlib import Path

_MODELS = (".npz", ".zip")
_MAIN = ("bot", "agent", "main")


def bots_in(folder: Path) -> list[str]:
    """A spec for each bot or model in it, and for one in each of its subfolders."""
    specs, skipped = [], []
    for path in _visible(folder):
        spec = _main_spec(path) if path.is_dir() else _spec(path)
        if spec:
            specs.append(spec)
        elif path.is_dir() or path.suffix.lower() == ".py":
            skipped.append(path.name)
    wanted = "a function `play`, an object `agent`, or one class with `act`"
    if not specs:
        raise ValueError(f"There is no bot in {folder}. Each needs {wanted}, or is a model file.")
    if skipped:
        message = f"Not entered from {folder}, for want of {wanted}: {', '.join(skipped)}."
        warnings.warn(message, stacklevel=3)
    return specs


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_")))


def _main_spec(folder: Path) -> str | None:
    found = {path: spec for path in _visible(folder) if path.is_file() and (spec := _spec(path))}
    mains = [path for path in found if path.stem.lower() in _MAIN] or list(found)
    if len(mains) > 1:
        raise ValueError(
            f"{folder} holds several bots: {', '.join(path.name for path in mains)}. "
            "Call only the one to enter bot.py, or list the agents one by one."
        )
    return found[mains[0]] if mains else None


def _spec(path: Path) -> str | None:
    if path.suffix.lower() != ".py":
        return str(path) if path.suffix.lower() in _MODELS else None
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return f"{path}:play"  # loading it will say what is wrong
    for name in ("play", "agent"):
        if name in _defined(tree):
            return f"{path}:{name}"
    classes = [c.name for c in tree.body if isinstance(c, ast.ClassDef) and "act" in _defined(c)]
    return f"{path}:{classes[0]}" if len(classes) == 1 else None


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
