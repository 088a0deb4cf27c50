"""Finding where a house rule outgrows a byte: by taking each step again in wider numbers.

A difference below 0 that is masked out, as in `(ends < value) & (value - ends < 30)`, changes
nothing, and so is no fault.
"""

import linecache
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_env.engine import steps
from nimmt_env.engine.branchless import count, some
from nimmt_env.engine.state import State, fields_of
from nimmt_env.plumbing import Array
from nimmt_env.tracing import Traced, tree_map

PACKAGE = str(Path(__file__).parents[1])


class _Wide(np.ndarray):
    """All that is made from it has int16 in place of bytes, as with an exact `Traced`."""

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        if options.get("dtype") is np.uint8:
            options["dtype"] = np.int16
        given = [_plain(each) for each in args]
        result = getattr(ufunc, method)(*given, **tree_map(_plain, options))
        if isinstance(self, _Telling) and result.dtype == np.int16 and (result >> 8).any():
            warnings.warn("", stacklevel=2)  # which names the line
        return options["out"][0] if "out" in options else self._like(result)

    def __array_function__(self, *call: Any) -> Any:
        return self._like(super().__array_function__(*call))

    def astype(self, dtype: Any, *args: Any, **options: Any) -> Any:
        return super().astype(np.int16 if np.dtype(dtype) == np.uint8 else dtype, *args, **options)

    def _like(self, result: Any) -> Any:
        return _plain(result).view(type(self)) if isinstance(result, np.ndarray) else result


class _Telling(_Wide):
    """It warns of each result that no byte can hold."""


def _plain(array: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return array
    return np.asarray(array, np.int16 if array.dtype == np.uint8 else array.dtype)


def _outcome(state: State, moves: Array, kind: type[_Wide] | None) -> dict[str, Array]:
    def widened(field: Any) -> Any:
        if isinstance(field, Traced):
            return field.exactly()
        return _plain(field.copy()).view(kind)

    copy = state.mapped(widened) if kind else state.copy()
    steps.advance(copy, widened(moves) if kind else moves)
    outcome = {f"state.{name}": getattr(copy, name) for name in fields_of(type(state))}
    outcome["the legal moves"] = copy.variant.legal(copy, state.rules.players)
    return outcome | {name: fact.values for name, fact in copy.variant.facts(copy).items()}


def _faults(state: State, moves: Array, kind: type[_Wide]) -> dict[str, Array]:
    """By what is wrong, in words, the (any, tables) mask of where."""
    narrow, wide = _outcome(state, moves, None), _outcome(state, moves, kind)
    ends, lengths, width = narrow["state.ends"], narrow["state.lengths"], state.rules.row_width
    faults = {
        f"a number leaves the range of a byte, 0 to 255, which makes {name} wrong. Keep it in "
        "range, mask it out, or work it out in wider numbers, after astype(int)": each != wide[name]
        for name, each in narrow.items()
    }
    faults |= {
        f"a row outgrows its {width} slots. room() must come down to exactly 0, and never pass it. "
        "For longer rows, add `setup = Setup(spare_slots=n)`": lengths > width,
        "a card goes to two rows. destination() and forced_row() must give one, so break ties "
        "with first(mask)": (count(ends[:, None] == ends) > 1) & (ends > 0),
        "a row has lost a card, or has been given none. Each seat must reveal one in every turn, "
        "and cards leave a row through take()": count(narrow["state.rows"] > 0) != lengths,
    }
    return {fault: each.reshape(-1, state.size) for fault, each in faults.items()}


def overflows(state: State, moves: Array) -> Array:
    """Where these admitted `moves` would outgrow a byte, or spoil a row."""
    return some(np.concatenate([*_faults(state, moves, _Wide).values()]))


def overflow_error(state: State, moves: Array) -> ValueError:
    """For one table that `overflows`."""
    with warnings.catch_warnings(record=True, action="always") as heard:
        fault = next(fault for fault, at in _faults(state, moves, _Telling).items() if at.any())
    places = dict.fromkeys((each.filename, each.lineno) for each in heard)
    lines = [line_of(*place) for place in places if not place[0].startswith(PACKAGE)]
    return ValueError(f"In {state.rules.variant} {fault}.{''.join(lines)}")


def line_of(file: str, number: int) -> str:
    return f"\n  {file}, line {number}: {linecache.getline(file, number).strip()}"
