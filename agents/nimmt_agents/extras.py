"""The extras, whose libraries are imported only when they are needed."""

from importlib.util import find_spec


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise ModuleNotFoundError(
                f"This needs {module}, of this project's `{extra}` extra: "
                f"pip install '.[{extra}]'.",
                name=module,
            )
