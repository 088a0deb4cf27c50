"""The `data` extra, whose libraries are imported only when they are needed."""

from importlib.util import find_spec


def require(*modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise ModuleNotFoundError(
                f"Data sets need {module}, of this project's `data` extra: pip install '.[data]'.",
                name=module,
            )
