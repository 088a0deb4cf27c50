"""Checks of what users pass in. Each error names the cause and the remedy."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


def unknown(what: str, value: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest one suggested."""
    names = list(known)
    near = get_close_matches(str(value).lower(), names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(names)}."


def one_of(what: str, value: object, known: Iterable[str]) -> str:
    names = list(known)
    if not isinstance(value, str) or value not in names:
        raise ValueError(unknown(what, value, names))
    return value


def whole(what: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int from `low` to `high`. Floats and bools are refused."""
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{what} must be a whole number, but got {value!r}.")
    number = int(value)
    if number < low or (high is not None and number > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high:,}"
        raise ValueError(f"{what} must be {allowed}, but got {number}.")
    return number


def seconds(what: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{what} must be a number of seconds, but got {value!r}.")
    if not 0 < float(value) <= 86_400:
        raise ValueError(f"{what} must be above 0 and at most 86,400, but got {value}.")
    return float(value)


def flag(what: str, value: object) -> bool:
    """True or False, also as typed in a spec: 1, 0, true or false."""
    if (text := str(value).lower()) not in ("true", "false", "1", "0"):
        raise TypeError(f"{what} must be True or False, but got {value!r}.")
    return text in ("true", "1")


def require_extra(extra: str, *modules: str) -> None:
    """Refuse to go on unless these modules of an extra are installed. None is imported."""
    for module in modules:
        if not find_spec(module):
            needs = f"This needs {module}, of this project's `{extra}` extra"
            raise ModuleNotFoundError(f"{needs}: pip install '.[{extra}]'.", name=module)


def require_version(what: object, version: int, newest: int) -> None:
    """Refuse `what`, such as a path, if a later release has written it."""
    if version > newest:
        raise ValueError(
            f"{what} has the later version {version}, and this release reads up to {newest}. "
            "Upgrade nimmt-env."
        )


def revised(
    kind: type[T], base: T | None, changes: Mapping[str, Any], options: Iterable[str] = ()
) -> T:
    """The dataclass `base`, or a default one, with `changes`. `options` are other keywords."""
    start: Any = kind() if base is None else base
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if not isinstance(start, kind):
        package, name = kind.__module__.partition(".")[0], kind.__name__
        raise TypeError(f"{name.lower()} must be a {package}.{name}, but got {base!r}.")
    for name in changes:
        if name not in names:
            raise TypeError(unknown("option", name, [*names, *options]))
    return replace(start, **changes) if changes else start  # type: ignore[type-var]


def seed_key(seed: int | None, purpose: str) -> int:
    """A 64-bit key for one use of a seed. Without a seed, the system supplies a fresh one."""
    if seed is None:
        return secrets.randbits(64)
    text = f"{purpose} {whole('seed', seed, 0)}"
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")
