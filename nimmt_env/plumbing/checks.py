"""Checks of what users pass in. Each error names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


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
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{what} must be a whole number, but got {value!r}.")
    number = int(value)
    if number < low or (high is not None and number > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high:,}"
        raise ValueError(f"{what} must be {allowed}, but got {number}.")
    return number
